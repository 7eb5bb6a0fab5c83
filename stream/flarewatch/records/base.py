"""The base classes of the output records."""

import msgspec

OUTPUT_SCHEMA = 1


class Record(msgspec.Struct, tag_field="kind", kw_only=True, frozen=True):
    """An output record. If it changes, it is published again with a higher `revision`."""

    schema: int = OUTPUT_SCHEMA
    id: str
    revision: int = 1
    t: float
    withdrawn: bool = False
    """True in a revision made when better data no longer supports the record."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class RecordWithFlight(Record, kw_only=True, frozen=True):
    """A record with the identity of a flight, as far as that is known."""

    flight: str | None = None
    type: str | None = None
    origin: str | None = None
    destination: str | None = None
    flight_id: str | None = None
    """The id of its `flight` record."""


class FlightRecord(RecordWithFlight, kw_only=True, frozen=True):
    """A record about one flight of one aircraft."""

    tail: str
