"""The report of `analyze --report`: one HTML file that needs no network."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from flarewatch.analysis.rates import Rates
from flarewatch.analysis.results import Results
from flarewatch.dashboard.plots import landing_figure
from flarewatch.records.outputs import Alert, Landing, Rejected, Trace


def page_environment() -> Environment:
    """Templates escape whatever they are given, so users' text stays text."""
    environment = Environment(
        loader=PackageLoader("flarewatch.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"moment": _moment, "figure": _figure, "words": _words}
    return environment


def write_report(results: Results, unread: Sequence[str], path: Path) -> None:
    """`unread` says why each file that was left out could not be read."""
    verdicts, landing_ids = Counter[str](), set()
    for landing in results.of(Landing):
        verdicts[landing.inspection] += 1
        landing_ids.add(landing.id)
    page = (
        page_environment()
        .get_template("report.html")
        .generate(
            rates=Rates(results.records()),
            verdicts=verdicts,
            landings=_landings(results),
            other_alerts=[
                alert for alert in results.of(Alert) if alert.result_id not in landing_ids
            ],
            rejected=sum(1 for _ in results.of(Rejected)),
            unread=unread,
            plotly=get_plotlyjs(),
        )
    )
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(page)


def _landings(results: Results) -> Iterator[dict[str, Any]]:
    for landing in results.of(Landing):
        trace = next(results.of(Trace, landing.id), None)
        alerts = sorted(results.of(Alert, landing.id), key=lambda alert: (-alert.level, alert.t))
        yield {
            "landing": landing,
            "alerts": alerts,
            "plot": trace and landing_figure(landing, trace),
        }


def _moment(t: float) -> str:
    return f"{datetime.fromtimestamp(t, UTC):%Y-%m-%d %H:%M:%S}"


def _figure(value: float | None, form: str | None = None) -> str:
    if value is None:
        return "\N{EN DASH}"
    return format(value, form or (",.0f" if abs(value) >= 100 else ".3g"))


def _words(code: str) -> str:
    return code.replace("_", " ")
