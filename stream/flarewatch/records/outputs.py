"""Results and alerts. Apart from `Rejected`, none depends on the wall clock or on an offset."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Literal

import msgspec

from flarewatch.records.inputs import MAX_RECORD_BYTES

OUTPUT_SCHEMA = 1

Outcome = Literal["full_stop", "touch_and_go"]
Inspection = Literal["required", "not_indicated", "cannot_assess"]


class Record(msgspec.Struct, tag_field="kind", kw_only=True, frozen=True):
    """A record that grows or is corrected comes again with its `id` and a higher `revision`."""

    schema: int = OUTPUT_SCHEMA
    id: str
    revision: int = 1
    t: float

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class FlightRecord(Record, kw_only=True, frozen=True):
    """A record about one flight of one aircraft."""

    tail: str
    flight: str | None = None
    type: str | None = None
    origin: str | None = None
    destination: str | None = None


class Landing(FlightRecord, tag="landing", kw_only=True, frozen=True):
    """One landing, with all its bounces. `t` is the first contact."""

    outcome: Outcome
    bounces: int
    peak_g: float | None
    score: float | None
    """From 0 to 1; None when too little of the landing was recorded to score it."""
    threshold: float | None
    anomalous: bool
    inspection: Inspection
    measurements: dict[str, float | None]
    reasons: list[str]
    """Why it is anomalous, needs inspection or cannot be assessed."""
    degraded: list[str]
    """What the recording lacked."""
    cues: dict[str, float]
    """When each sign of contact appeared, in seconds after `t`."""
    model_version: str | None


class Trace(Record, tag="trace", kw_only=True, frozen=True):
    """A landing's window: 40 one-second steps of each parameter, from 29 s before `t`."""

    tail: str
    result_id: str
    steps: dict[str, list[float | None]]


class Alert(FlightRecord, tag="alert", kw_only=True, frozen=True):
    """Something that needs a person."""

    code: str
    level: Literal[1, 2, 3]
    value: float | None
    limit: float | None
    unit: str
    message: str
    result_id: str
    rule_version: str | None = None
    model_version: str | None = None
    withdrawn: bool = False
    """True in a revision made when better data no longer supports the alert."""


class Rejected(Record, tag="rejected", kw_only=True, frozen=True):
    """An input record that was not used. `t` is its Kafka timestamp, or 0 for a file."""

    reason: str
    source: str
    """The topic or the file."""
    partition: int | None
    position: int
    """The offset in the partition, or the line in the file."""
    size: int
    data: bytes
    """Its first 64 KiB; base64 in JSON."""


Output = Landing | Trace | Alert | Rejected

encode = msgspec.json.Encoder().encode
_decoder: msgspec.json.Decoder[Output] = msgspec.json.Decoder(Output)
read_output = _decoder.decode


def record_id(kind: str, *parts: object) -> str:
    """An id that is the same on every run, and does not spell out the tail."""
    return f"{kind}-{blake2b(encode(parts), digest_size=10).hexdigest()}"


def reject(
    reason: str, source: str, partition: int | None, position: int, data: bytes, t: float = 0.0
) -> Rejected:
    """The record of an input that was not used."""
    return Rejected(
        id=record_id("rejected", source, partition, position),
        t=t,
        reason=reason[:500].encode(errors="backslashreplace").decode(),
        source=source,
        partition=partition,
        position=position,
        size=len(data),
        data=data[:MAX_RECORD_BYTES],
    )


def final_revisions(records: Iterable[Output]) -> list[Output]:
    """The highest revision of each record, in order of event time."""
    final: dict[str, Output] = {}
    for record in records:
        if record.id not in final or record.revision > final[record.id].revision:
            final[record.id] = record
    return sorted(final.values(), key=lambda record: (record.t, _RANK[record.kind], record.id))


_RANK = {"rejected": 0, "landing": 1, "alert": 2, "trace": 3}
