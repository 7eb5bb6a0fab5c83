"""How often a runway notice is chance: `python -m benchmarks.runways landing_measurements.csv`."""

from collections import Counter
from pathlib import Path
from random import Random

import typer
from msgspec.structs import replace

from benchmarks.landing_table import as_landings, read_rows, shuffled
from flarewatch.features.runways.monitor import RunwayMonitor
from flarewatch.records.drift import RunwayNotice
from flarewatch.records.outputs import Landing, final_revisions
from flarewatch.settings import Settings

_STRONG_WIND_KT = 15


def main(table: Path, shuffles: int = 20) -> None:
    """The table has no flare distance and no runway. The time from 500 ft stands in for the first,
    and any strong wind for a tailwind: in a shuffle only their shares matter."""
    rows = read_rows(table)
    real = as_landings(rows)
    for long_s in (50, 48, 46):
        landings = [marked(each, row, long_s) for each, row in zip(real, rows, strict=True)]
        false = Counter(
            notice.condition
            for seed in range(shuffles)
            for notice in notices(shuffled(landings, Random(seed)))
        )
        codes = Counter(code for each in landings for code in each.alerts)
        print(f"long from {long_s} s; {shuffles * len(rows):,} landings, each shuffle a cold start")
        for code in ("long_landing", "tailwind", "unstable_at_500"):
            print(f"  {code}: {codes[code] / len(rows):.1%} of landings")
        print(
            "  notices per 10,000:",
            {k: round(n / shuffles / len(rows) * 1e4, 1) for k, n in false.items()},
        )
        print("  long landings in a row before a notice:", _run_needed(landings))


def marked(landing: Landing, row: dict[str, float], long_s: float) -> Landing:
    met = {
        "long_landing": row.get("Time_G1toTD", 0) >= long_s,
        "tailwind": row.get("TD_WS", 0) >= _STRONG_WIND_KT,
    }
    alerts = landing.alerts | {code: 1 for code, is_met in met.items() if is_met}
    return replace(landing, alerts=alerts, limits=landing.limits | {code: [] for code in met})


def notices(landings: list[Landing]) -> list[RunwayNotice]:
    monitor = RunwayMonitor(Settings())
    for landing in landings:
        monitor.take(landing)
    return [each for each in final_revisions(monitor.drain()) if isinstance(each, RunwayNotice)]


def _run_needed(landings: list[Landing]) -> int:
    monitor, usual = RunwayMonitor(Settings()), shuffled(landings, Random(0))
    for landing in (*usual[:1000], *(replace(each, alerts={}) for each in usual[1000:1020])):
        monitor.take(landing)
    monitor.drain()
    for count, landing in enumerate(usual[1020:], 1):
        monitor.take(replace(landing, alerts={"long_landing": 1}))
        if monitor.drain():
            return count
    return 0


if __name__ == "__main__":
    typer.run(main)
