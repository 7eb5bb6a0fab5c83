"""`flarewatch alerts`."""

from contextlib import closing, suppress
from typing import Annotated

import typer

from flarewatch.cli.options import Broker, Config, Json, Prefix, UnusedRedis


def alerts(
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Then print new alerts until interrupted.")
    ] = False,
    last: Annotated[
        int | None, typer.Option(min=0, help="Only this many of the past ones.")
    ] = None,
    json: Json = False,
    broker: Broker = None,
    redis: UnusedRedis = None,
    prefix: Prefix = None,
    config: Config = None,
) -> None:
    """Print the alerts on Kafka, each in its latest revision."""
    from flarewatch.cli.display import AlertLog
    from flarewatch.cli.terminal import err, print_json
    from flarewatch.records.outputs import Output, encode, final_revisions
    from flarewatch.settings import load_settings
    from flarewatch.topics import names
    from flarewatch.topics.reading import Follower

    def show_json(records: list[Output]) -> None:
        print_json(map(encode, records))

    show = show_json if json else AlertLog().show
    settings = load_settings(config, broker=broker, prefix=prefix)
    with closing(Follower(settings, [names.ALERTS])) as follower, suppress(KeyboardInterrupt):
        past = final_revisions(follower.catch_up())
        show(past if last is None else past[max(len(past) - last, 0) :])
        if not past:
            err.print("No alerts so far.")
        while follow:
            show(follower.poll(0.1))
