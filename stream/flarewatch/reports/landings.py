"""The report of `analyze --report`: one HTML file that needs no network."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from flarewatch.analysis.rates import Rates
from flarewatch.analysis.results import ResultStore
from flarewatch.records.outputs import Alert, FlightSummary, Landing, Rejected, Trace
from flarewatch.reports.page import write_page
from flarewatch.reports.plots import landing_figure


def write_report(results: ResultStore, unread: Sequence[str], path: Path) -> None:
    """Write the report. `unread` has the error of each file that could not be read."""
    verdicts, landing_ids = Counter[str](), set()
    for landing in results.of(Landing):
        verdicts[landing.inspection] += 1
        landing_ids.add(landing.id)
    write_page(
        "report.html",
        path,
        rates=Rates(results.records()),
        verdicts=verdicts,
        landings=_landings(results),
        other_alerts=[alert for alert in results.of(Alert) if alert.result_id not in landing_ids],
        partial=[flight for flight in results.of(FlightSummary) if flight.missing_ends],
        rejected=sum(1 for _ in results.of(Rejected)),
        unread=unread,
    )


def _landings(results: ResultStore) -> Iterator[dict[str, Any]]:
    for landing in results.of(Landing):
        trace = next(results.of(Trace, landing.id), None)
        alerts = sorted(results.of(Alert, landing.id), key=lambda alert: (-alert.level, alert.t))
        yield {
            "landing": landing,
            "alerts": alerts,
            "plot": trace and landing_figure(landing, trace),
        }
