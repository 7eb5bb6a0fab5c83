"""The `flarewatch simulate` command."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from typer import Option

from flarewatch.cli.terminal import progress_bar
from flarewatch.errors import FlarewatchError
from flarewatch.simulation.airframes import AIRFRAMES
from flarewatch.simulation.kinds import Ending, Kind

if TYPE_CHECKING:
    from flarewatch.simulation.flights import SimulatedFlight


def simulate(
    flights: Annotated[int, Option(min=1, help="How many approaches to fly.")] = 10,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same flights.")] = 0,
    out: Annotated[Path | None, Option(help="A .jsonl file. Default: standard output.")] = None,
    truth: Annotated[
        Path | None, Option(help="Also write what really happened, one line a flight.")
    ] = None,
    fault_share: Annotated[
        float, Option(min=0, max=1, help="The share flown with a fault; some stay within limits.")
    ] = 0.1,
    kind: Annotated[Kind | None, Option(help="Fly them all this way.")] = None,
    ending: Annotated[Ending, Option(help="How they all end.")] = Ending.FULL_STOP,
    airframe: Annotated[
        str | None, Option(help=f"One of {', '.join(AIRFRAMES)}. Default: a mix.")
    ] = None,
    aircraft: Annotated[int, Option(min=1, help="How many tails share the flights.")] = 100,
) -> None:
    """Fly simulated approaches, and write their frames and flight events in time order."""
    from flarewatch.simulation.flights import in_time_order, simulate_fleet

    if airframe is not None and airframe not in AIRFRAMES:
        raise FlarewatchError(f"unknown airframe {airframe!r}: choose from {', '.join(AIRFRAMES)}")
    if out and truth and out.resolve() == truth.resolve():
        raise FlarewatchError("--out and --truth must be different files")
    fleet = simulate_fleet(
        flights,
        seed,
        fault_share=fault_share,
        kind=kind,
        ending=ending,
        airframe=AIRFRAMES[airframe] if airframe else None,
        aircraft=aircraft,
    )
    with ExitStack() as files, progress_bar(out is None and sys.stdout.isatty()) as progress:
        if truth:
            fleet = _writing_truth(fleet, files.enter_context(_create(truth)))
        lines = files.enter_context(_create(out)) if out else sys.stdout.buffer
        lines.writelines(in_time_order(progress.track(fleet, flights, description="Flying")))


def _create(path: Path) -> BinaryIO:
    try:
        return path.open("wb")
    except OSError as error:
        raise FlarewatchError(f"cannot write {path}: {error.strerror}") from None


def _writing_truth(
    fleet: Iterable["SimulatedFlight"], file: BinaryIO
) -> Iterator["SimulatedFlight"]:
    import msgspec

    for flight in fleet:
        file.write(msgspec.json.encode(flight.truth) + b"\n")
        yield flight
