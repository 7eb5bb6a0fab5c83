"""The `flarewatch replay` command."""

import time
from collections.abc import Iterator
from typing import Annotated

import typer

from flarewatch.cli.options import (
    Broker,
    Config,
    Files,
    Layout,
    Prefix,
    Start,
    Tail,
    UnusedRedis,
    Year,
)


def replay(
    files: Files,
    speed: Annotated[
        float, typer.Option(min=0, help="Times real time. At 0, as fast as Kafka takes them.")
    ] = 0,
    fleet: Annotated[
        int | None,
        typer.Option(
            min=1, max=100_000, help="Fly the recordings as this many aircraft, from now."
        ),
    ] = None,
    upload: Annotated[
        str | None, typer.Option(help="Mark them as a post-flight upload with this id.")
    ] = None,
    layout: Layout = None,
    tail: Tail = None,
    year: Year = None,
    start: Start = None,
    broker: Broker = None,
    redis: UnusedRedis = None,
    prefix: Prefix = None,
    config: Config = None,
) -> None:
    """Send recordings to Kafka as frames, one file after another."""
    from flarewatch.cli.recording_files import RecordingFiles
    from flarewatch.cli.terminal import out, progress_bar
    from flarewatch.recordings import ReadOptions
    from flarewatch.settings import load_settings
    from flarewatch.topics import replay as replaying
    from flarewatch.topics.admin import prepare_topics
    from flarewatch.topics.sending import Sender

    settings = load_settings(config, broker=broker, prefix=prefix)
    sources = RecordingFiles(files, ReadOptions(layout, tail, year, start))
    prepare_topics(settings)
    with progress_bar() as progress:
        task = progress.add_task("Sending", total=None)
        cues: Iterator[replaying.ReplayRecord]
        if fleet:
            plans = [plan for lines in sources.files() for plan in replaying.templates_of(lines)]
            cues = replaying.as_fleet(plans, fleet, int(time.time()))
            progress.update(task, total=sum(len(plans[n % len(plans)]) for n in range(fleet)))
        else:
            cues = replaying.as_recorded(sources.lines())
        if upload is not None:
            cues = replaying.as_upload(cues, upload)

        def on_progress(sent: int) -> None:
            progress.update(task, completed=sent, total=None if fleet else sources.estimate_total())

        sent = replaying.play(cues, Sender(settings), speed, on_progress)
    out.print(f"Sent {sent:,} records to {settings.broker}", markup=False)
    sources.exit_if_any_unread()
