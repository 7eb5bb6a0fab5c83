"""The records of the spares feature: stock positions as input, and shortage risks as output."""

from typing import Annotated

import msgspec

from flarewatch.records.base import Record
from flarewatch.records.inputs import InputSchema, Name, UnixSeconds, convert, read_object
from flarewatch_models.spares.names import FIELDS, substitute_for

STOCK_TOPIC = "parts.stock"

_Number = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]
Cell = bool | int | float | str


class Stock(msgspec.Struct, frozen=True, omit_defaults=True):
    """The stock of one part at one station, as of `t`."""

    part: Name
    station: Name
    t: UnixSeconds
    on_hand: _Number | None = None
    """Below zero when parts are owed."""
    in_transit: _Amount | None = None
    lead_time_days: _Amount | None = None
    demand_per_month: _Amount | None = None
    further: Annotated[dict[Name, Cell], msgspec.Meta(max_length=200)] = {}
    """Every other field that holds a single value. In JSON they stand beside those above."""
    schema: InputSchema = 1


class Shortage(Record, tag="shortage", kw_only=True, frozen=True):
    """The risk that a station runs out of a part. Each position has one id."""

    part: str
    station: str
    risk: float
    threshold: float
    reasons: list[str]
    on_hand: float | None = None
    in_transit: float | None = None
    lead_time_days: float | None = None
    demand_per_month: float | None = None
    further: dict[str, Cell] = {}
    model_version: str


_OWN_FIELDS = frozenset(Stock.__struct_fields__) - {"further"}


def read_stock(data: bytes) -> Stock:
    """Decode a stock position, or raise `BadRecordError`. An empty string counts as absent.

    A figure may come under another name, such as `demand`. It then stays among the further fields
    too, for a model that was trained on that name.
    """
    given = {name: value for name, value in read_object(data).items() if value not in ("", None)}
    fields = {name: given.pop(name) for name in _OWN_FIELDS & given.keys()}
    for name in ("part", "station"):
        if type(fields.get(name)) is int:
            fields[name] = str(fields[name])
    further = {name: value for name, value in sorted(given.items()) if _is_cell(value)}
    numbers = {n: value for n, value in further.items() if _is_amount(value)}
    for name in FIELDS:
        if name not in fields and (source := substitute_for(name, numbers)):
            fields[name] = numbers[source.name] * source.factor
    return convert(dict(sorted(fields.items()), further=further), Stock, "stock position")


def _is_amount(value: object) -> bool:
    """Whether it is a number of 0 or more. A negative may be a code for no data."""
    return isinstance(value, int | float) and not isinstance(value, bool) and value >= 0


def _is_cell(value: object) -> bool:
    """Whether it is text or a usable number: JSON can spell one that no float can hold."""
    return isinstance(value, str) or (isinstance(value, int | float) and abs(value) < 1e300)
