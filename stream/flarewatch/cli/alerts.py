"""The `flarewatch alerts` command."""

import signal
from contextlib import ExitStack, suppress
from datetime import datetime
from typing import Annotated

from typer import Option

from flarewatch.cli.options import Broker, Config, Json, Prefix, UnusedRedis
from flarewatch.cli.terminal import err, print_json
from flarewatch.errors import FlarewatchError

_SEVERAL = "Several may be given, or joined by commas."


def alerts(
    follow: Annotated[
        bool, Option("--follow", "-f", help="Then print new alerts until interrupted.")
    ] = False,
    last: Annotated[int | None, Option(min=0, help="Only this many of the past ones.")] = None,
    group: Annotated[
        str | None, Option(help="Print each revision that this group has not had, and remember.")
    ] = None,
    level: Annotated[int, Option(min=1, max=3, help="Only this level and above.")] = 1,
    code: Annotated[list[str] | None, Option(help=f"Only this code. {_SEVERAL}")] = None,
    tail: Annotated[list[str] | None, Option(help="Only this aircraft.")] = None,
    type_: Annotated[list[str] | None, Option("--type", help="Only this aircraft type.")] = None,
    airport: Annotated[list[str] | None, Option(help="Only at, from or to this airport.")] = None,
    since: Annotated[
        datetime | None,
        Option(
            parser=datetime.fromisoformat,
            metavar="TIME",
            help="Only events from this time on, as 2026-03-01 or 2026-03-01T14:05 (UTC).",
        ),
    ] = None,
    unacknowledged: Annotated[
        bool, Option("--unacknowledged", help="Only those that nobody has answered.")
    ] = False,
    json: Json = False,
    broker: Broker = None,
    redis: UnusedRedis = None,
    prefix: Prefix = None,
    config: Config = None,
) -> None:
    """Print the alerts on Kafka, each in its latest revision."""
    from flarewatch.cli.display import AlertLog
    from flarewatch.consumers.background import wait_for
    from flarewatch.consumers.filters import RecordFilter, read_reviewed_ids
    from flarewatch.consumers.offsets import Start
    from flarewatch.consumers.subscription import Subscription
    from flarewatch.records.base import Record
    from flarewatch.records.outputs import encode, final_revisions
    from flarewatch.settings import load_settings
    from flarewatch.topics import names

    if group is not None and last is not None:
        raise FlarewatchError("--last would make the group skip alerts: give one or the other")
    settings = load_settings(config, broker=broker, prefix=prefix)
    wanted = RecordFilter(
        level=level,
        code=code,
        tail=tail,
        type=type_,
        airport=airport,
        since=since,
        unless_reviewed=read_reviewed_ids(settings) if unacknowledged else None,
    )
    log = AlertLog()

    def show(records: list[Record]) -> int:
        passed = list(filter(wanted.passes, records))
        print_json(map(encode, passed)) if json else log.show(passed)
        return len(passed)

    def show_next() -> int:
        messages = wait_for(subscription.poll())
        shown = show([message.record for message in messages])
        if messages:
            wait_for(subscription.acknowledge(*messages))
        return shown

    def show_past() -> int:
        records: list[Record] = []
        while not wait_for(subscription.is_caught_up()):
            records += (message.record for message in wait_for(subscription.poll()))
        past = list(filter(wanted.matches, final_revisions(records)))
        return show(past if last is None else past[max(len(past) - last, 0) :])

    start: Start = "now" if last == 0 else "beginning"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    subscription = Subscription(settings, names.ALERTS, group, start)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.callback(lambda: wait_for(subscription.close()))
        wait_for(subscription.open())
        shown = show_past() if group is None else 0
        while not wait_for(subscription.is_caught_up()):
            shown += show_next()
        if not shown and last != 0:
            err.print("No alerts so far." if group is None else "No new alerts.")
        while follow:
            show_next()
