"""A scope's window of readings, as a record for the dashboard."""

from collections.abc import Iterable

from flarewatch.features.drift.scope import Scope
from flarewatch.records.drift import SignalSeries
from flarewatch.records.outputs import record_id

_EVERY_READINGS = 32
_LEAST_GAP_S = 24 * 3600


def series_of(scope: Scope, columns: Iterable[int], id_: str, revision: int) -> SignalSeries:
    order = scope.times[: scope.readings].argsort(kind="stable")
    times = scope.times[order].astype(float).tolist()
    points, units = {}, {}
    for column in columns:
        signal = scope.source.signals[column]
        values = scope.values[order, column].astype(float).round(signal.digits) + 0.0
        pairs = zip(times, values.tolist(), strict=True)
        if known := [(t, value) for t, value in pairs if value == value]:
            points[signal.name], units[signal.name] = known, signal.unit
    about = scope.subject._asdict()
    return SignalSeries(id=id_, revision=revision, t=times[-1], points=points, units=units, **about)


def series_due(scope: Scope, t: float) -> list[SignalSeries]:
    """Kafka keeps each for ever, so even a busy scope sends one a day at most."""
    if scope.readings % _EVERY_READINGS or abs(t - scope.series_t) < _LEAST_GAP_S:
        return []
    scope.series_revision, scope.series_t = scope.series_revision + 1, t
    columns = range(len(scope.source.signals))
    id_ = record_id("signal_series", scope.key, scope.serial)
    return [series_of(scope, columns, id_, scope.series_revision)]
