"""Landings and verdicts for the tests of the monitors that learn."""

from random import Random

from msgspec.structs import replace

from flarewatch.records.outputs import Alert, final_revisions
from flarewatch.records.reviews import Review
from flarewatch.settings import Settings
from flarewatch.simulation.operations.reviews import simulated_landing

START_T = 1_800_000_123.0


def landing(number, minutes=None, fields=None, **values):
    t = START_T + 60 * (number * 5 if minutes is None else minutes)
    return replace(simulated_landing(Random(number), number, t, **values), **fields or {})


def alert_on(result, code="abnormal_landing"):
    fields = {"level": 2, "value": None, "limit": None, "unit": "", "message": ""}
    id_ = f"alert-{code}-{result.id}"
    return Alert(id=id_, t=result.t, tail=result.tail, code=code, result_id=result.id, **fields)


def verdict(record, is_confirmed, days=1):
    action = "confirmed" if is_confirmed else "dismissed"
    return Review(tail=record.tail, t=record.t + days * 86_400, alert_id=record.id, action=action)


def outputs_of(kind, records, settings=None):
    """Every revision of what a new monitor emits."""
    monitor = kind(settings or Settings())
    for record in records:
        monitor.take(record)
    return monitor.drain()


def final_records(outputs, kind):
    return [record for record in final_revisions(outputs) if record.kind == kind]
