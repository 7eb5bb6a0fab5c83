"""The table of flights that a report is made from, from a ledger or from the stream's records."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from flarewatch.engine.registry import read_output
from flarewatch.errors import FlarewatchError
from flarewatch.features.fuel.ledger_files.filling import fill
from flarewatch.features.fuel.ledger_files.reading import open_ledger
from flarewatch.recordings.clock import DAY_S
from flarewatch.records.ledger import FlightFuel
from flarewatch.records.outputs import final_revisions
from flarewatch.settings import Settings
from flarewatch.tables import file_formats
from flarewatch.tables import messages as notices
from flarewatch.tables.archives import unpacked

_NAMES = ["flight", "tail", "type", "origin", "destination"]
_FIGURES = ["source", "fuel_kg", "fuel_low_kg", "fuel_high_kg", "is_gap", "problem"]


def from_file(path: Path, date_format: str | None, decimal: str | None) -> pd.DataFrame:
    """Read a CSV ledger, estimating its gaps, or JSON Lines of output records."""
    with notices.errors_about(path), unpacked(path) as plain:
        if file_formats.identify(plain) == file_formats.JSON_LINES:
            with plain.open("rb") as file:
                return _from_records(file, "line")
    with open_ledger(path, date_format, decimal) as ledger:
        filling = fill(ledger)
        low_kg, high_kg = filling.interval()
    table = ledger.table.rename(columns={"number": "flight"})
    is_replaced = ledger.is_empty | (filling.flags == "impossible")
    fuel_kg = np.where(is_replaced, filling.estimates.fuel_kg, ledger.fuel_kg)
    sources = np.where(is_replaced, np.where(np.isnan(fuel_kg), "", "estimated"), filling.sources)
    is_gap = is_replaced | np.isin(sources, ("estimated", "partly_filled"))
    problems = np.where(is_gap & (filling.flags == ""), "there is no figure", "").astype(object)
    flagged = filling.flags != ""
    problems[flagged] = filling.flags[flagged] + ": " + filling.notes[flagged]
    set_aside = (filling.flags == "impossible") & np.isfinite(ledger.fuel_kg)
    problems[set_aside] += [f"; the ledger has {kg:,.0f}" for kg in ledger.fuel_kg[set_aside]]
    figures = (sources, fuel_kg, low_kg, high_kg, is_gap, problems)
    table = table[[*_NAMES, "distance_km", "airborne_min"]].assign(
        date=pd.to_datetime(table["day"], unit="D"), **dict(zip(_FIGURES, figures, strict=True))
    )
    return table[ledger.counts]


def from_topics(settings: Settings) -> pd.DataFrame:
    from flarewatch.topics import names
    from flarewatch.topics.reading import read_history

    messages = read_history(settings, [names.RESULTS])
    return _from_records((message.value() or b"" for message in messages), "record")


def _from_records(lines: Iterable[bytes], noun: str) -> pd.DataFrame:
    records = final_revisions(_flight_fuels(lines, noun))
    if not records:
        raise FlarewatchError("there is no flight_fuel record to report on")
    fields = ["t", *_NAMES, *_FIGURES]
    table = pd.DataFrame([[getattr(r, name) for name in fields] for r in records], columns=fields)
    table["date"] = pd.to_datetime(table.pop("t") // DAY_S, unit="D")
    texts = dict.fromkeys([*_NAMES, "source", "problem"], "")
    return table.fillna(texts).astype({name: float for name in _FIGURES if name.endswith("kg")})


def _flight_fuels(lines: Iterable[bytes], noun: str) -> Iterator[FlightFuel]:
    for number, line in enumerate(lines, 1):
        # Most results are far larger, and need not be decoded.
        if b'"flight_fuel"' in line:
            try:
                record = read_output(line.removeprefix(BOM_UTF8))
            except (ValueError, RecursionError) as error:
                raise FlarewatchError(f"{noun} {number} cannot be read: {error}") from None
            if isinstance(record, FlightFuel):
                yield record
