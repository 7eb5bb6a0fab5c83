"""A scope's window of readings, as a record for the dashboard."""

from collections.abc import Iterable

from flarewatch.engine.publisher import next_revision
from flarewatch.features.drift.scope import Scope
from flarewatch.records.drift import SignalSeries
from flarewatch.records.outputs import record_id

_EVERY_READINGS = 32
_LEAST_GAP_S = 24 * 3600


def series_of(scope: Scope, columns: Iterable[int], id_: str) -> SignalSeries:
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
    return SignalSeries(id=id_, t=times[-1], points=points, units=units, **about)


def series_due(scope: Scope, t: float) -> list[SignalSeries]:
    """The scope's series if one is due: once a day at most, as Kafka keeps each for ever."""
    if scope.readings % _EVERY_READINGS or abs(t - scope.series_t) < _LEAST_GAP_S:
        return []
    columns = range(len(scope.source.signals))
    id_ = record_id("signal_series", scope.key, scope.serial)
    series = next_revision(series_of(scope, columns, id_), scope.series_revision)
    scope.series_revision, scope.series_t = series.revision, t
    return [series]
