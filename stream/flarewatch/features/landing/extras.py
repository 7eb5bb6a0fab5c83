"""Resamples an operator's own parameters, which are decoded only for a model that reads them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

import numpy as np

from flarewatch.errors import BadRecordError
from flarewatch.features.landing.window import Window, resample
from flarewatch.flight.series import Series
from flarewatch.records.frames import Frame, read_header, second_of
from flarewatch.records.inputs import read_object


def resample_extras(
    frames: Iterable[bytes], contact_t: float, names: Collection[str] | None
) -> Window:
    """The history of each named parameter, or of all. Numbers and flags count; text does not."""
    samples: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for data in frames:
        with suppress(BadRecordError):
            fields, second = read_object(data), second_of(read_header(data))
            for name in fields.keys() - Frame.__struct_fields__ if names is None else names:
                samples[name] += _samples(fields.get(name), second)
    # What such a parameter means is unknown, and its peaks are the safest thing to keep.
    found = {
        name: resample(Series(*np.array(pairs, float).T), contact_t, "largest")
        for name, pairs in sorted(samples.items())
        if pairs
    }
    return {name: steps for name, steps in found.items() if steps is not None}


def _samples(cell: object, second: int) -> Iterator[tuple[float, float]]:
    values = cell if isinstance(cell, list) else [cell]
    for place, value in enumerate(values):
        if isinstance(value, int | float) and abs(value) < 1e30:
            yield second + place / len(values), value
