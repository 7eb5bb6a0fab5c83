"""A table and its layout to frames."""

import heapq
from collections.abc import Iterator
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np

from flarewatch.errors import FlarewatchError
from flarewatch.recordings import defaults
from flarewatch.recordings.channels import read_parameters
from flarewatch.recordings.clock import DAY_S, Readings, read_clock
from flarewatch.recordings.encoding import Field, encode_frames, number_field
from flarewatch.recordings.extras import read_extras
from flarewatch.recordings.formats import open_source
from flarewatch.recordings.labels import check_tail, read_label, split_by_tail
from flarewatch.recordings.layout import Layout
from flarewatch.recordings.matching import choose_layout, wanted_positions
from flarewatch.recordings.options import ReadOptions
from flarewatch.recordings.physics import check_units
from flarewatch.recordings.table import Ints, Table
from flarewatch.recordings.timeline import Timeline, make_timeline
from flarewatch.records.inputs import Line


def decode(path: Path, kind: str, options: ReadOptions) -> Iterator[Line]:
    """Read and check the whole file now. Only the encoding of frames is left to the iterator."""
    source = open_source(path, kind)
    layout, header = choose_layout(source, options)
    table = source.load(header, wanted_positions(header, layout), layout)
    if not len(table):
        raise FlarewatchError("it has a header but no data")
    with np.errstate(all="ignore"):
        aircraft = [
            _decode_aircraft(path, table, rows, options.tail or tail, layout, options)
            for tail, rows in split_by_tail(table, layout.tail)
        ]
    if len(aircraft) == 1:
        return aircraft[0][1]
    if options.tail:
        raise FlarewatchError(f"it holds {len(aircraft)} tails, so one tail cannot replace them")
    timed = (zip(seconds.tolist(), lines, strict=True) for seconds, lines in aircraft)
    return map(itemgetter(1), heapq.merge(*timed, key=itemgetter(0)))


def _decode_aircraft(
    path: Path,
    table: Table,
    rows: Ints | None,
    tail: str | None,
    layout: Layout,
    options: ReadOptions,
) -> tuple[Ints, Iterator[Line]]:
    table = table if rows is None else table.select(rows)
    readings = read_clock(table, layout.clock, defaults.check_year(options.year), path.name)
    timeline = make_timeline(table, readings.seconds if readings else None, layout)
    parameters = read_parameters(table, timeline, layout)
    if layout.check_units:
        check_units(parameters, timeline.seconds)
    fields = {name: number_field(name, samples) for name, samples in parameters.items()}
    checksum = cache(lambda: defaults.fingerprint(field.samples for field in fields.values()))

    tail = tail or defaults.tail_in_name(path, layout) or defaults.made_up_tail(path, checksum())
    seconds = timeline.seconds
    if readings is None or readings.since != "epoch":
        start_s = _given_start_s(path, layout, options)
        start_s = defaults.made_up_start_s(checksum()) if start_s is None else start_s
        seconds = seconds + _origin_s(readings, int(seconds[0]), start_s)

    carried = read_extras(table, timeline, layout) if layout.extras else {}
    numbers = timeline.numbers
    if rows is not None:
        numbers = rows[(numbers - 1) * timeline.rows_per_second] + 1
    everything = _labels(table, timeline, layout) | fields | carried
    return seconds, encode_frames(check_tail(tail), seconds, numbers, everything)


def _given_start_s(path: Path, layout: Layout, options: ReadOptions) -> int | None:
    if options.start is not None:
        return defaults.unix_seconds(options.start)
    return defaults.start_in_name(path, layout)


def _origin_s(readings: Readings | None, first_s: int, start_s: int) -> int:
    """What the clock counts from. A time of day is kept, and takes only its date from the start."""
    if readings and readings.since == "midnight":
        return start_s // DAY_S * DAY_S - first_s // DAY_S * DAY_S
    return start_s - first_s


def _labels(table: Table, timeline: Timeline, layout: Layout) -> dict[str, Field]:
    fields = {}
    for name in ("type", "flight"):
        if column := read_label(table, layout.labels[name]):
            indices = np.fmax.reduce(timeline.fold(column.values), axis=1, keepdims=True)
            fields[name] = Field(indices, str, column.words or ())
    return fields
