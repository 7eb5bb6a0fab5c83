"""Fuel and CO2 by period and airport pair, and the share of flights with gaps."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from flarewatch.tables.formulas import escape_formula

Period = Literal["month", "quarter", "year"]
GAP_LIMIT_PCT = 5.0
"""CORSIA and the EU ETS act when more than this share of a year's flights have gaps."""
RECENT_DAYS = 30
_KNOWN, _FILLED = ("measured", "operator"), ("partly_filled", "estimated")
_PAGE_ROWS = 500


class YearGaps(NamedTuple):
    """A year's flights with gaps, and their projection to its end at the last 30 days' rate."""

    year: int
    flights: int
    gaps: int
    days_left: int
    projected_flights: int
    projected_gaps: int

    @property
    def gap_pct(self) -> float:
        return 100 * self.gaps / self.flights

    @property
    def projected_pct(self) -> float:
        return 100 * self.projected_gaps / self.projected_flights

    @property
    def gaps_to_spare(self) -> int:
        return int(self.projected_flights * GAP_LIMIT_PCT / 100) - self.gaps

    @property
    def is_at_risk(self) -> bool:
        return max(self.gap_pct, self.projected_pct) > GAP_LIMIT_PCT

    def __str__(self) -> str:
        side = "over" if self.gap_pct > GAP_LIMIT_PCT else "within"
        text = (
            f"{self.year}: {self.gaps:,} of {self.flights:,} flights have gaps "
            f"({self.gap_pct:.2f}%), {side} the {GAP_LIMIT_PCT:.0f}% limit."
        )
        if not self.days_left:
            return text
        text = f"{text} At this rate the year ends at {self.projected_pct:.2f}%"
        if self.gaps_to_spare < 0:
            return f"{text}, and it can no longer end within the limit."
        return (
            f"{text}. To end within the limit, at most {self.gaps_to_spare:,} more may have gaps."
        )


@dataclass(frozen=True)
class FuelReport:
    """The tables of a fuel report, made from one row for each flight."""

    flights: pd.DataFrame
    period: Period
    co2_factor: float

    @cached_property
    def by_pair(self) -> pd.DataFrame:
        return self._totals("period", "origin", "destination")

    @cached_property
    def by_period(self) -> pd.DataFrame:
        return self._totals("period")

    @cached_property
    def years(self) -> list[YearGaps]:
        last = self.flights["date"].max()
        by_year = self.flights.groupby(self.flights["date"].dt.year)
        return [_year(flights, last) for _, flights in by_year]

    @property
    def gaps(self) -> pd.DataFrame:
        """The flights to put through the scheme's own tool."""
        names = {"fuel_kg": "advisory_fuel_kg"}
        return _listed(self.flights[self.flights["is_gap"]]).rename(columns=names)

    @property
    def suspects(self) -> pd.DataFrame:
        """Doubted figures, which are counted as they stand."""
        return _listed(self.flights[~self.flights["is_gap"] & (self.flights["problem"] != "")])

    def write(self, path: Path) -> list[Path]:
        """Write one HTML file, or CSV files: the pairs to `path` and the other tables beside it."""
        if path.suffix.lower() != ".csv":
            from flarewatch.reports.page import write_page

            write_page("fuel.html", path, report=self, limit_pct=GAP_LIMIT_PCT, most=_PAGE_ROWS)
            return [path]
        years = pd.DataFrame(self.years)
        for name in ("gap_pct", "projected_pct", "gaps_to_spare"):
            years[name] = [getattr(year, name) for year in self.years]
        beside = {
            "periods": self.by_period,
            "years": years,
            "gaps": self.gaps,
            "suspects": self.suspects,
        }
        tables = {path.with_suffix(f".{name}{path.suffix}"): each for name, each in beside.items()}
        for file, table in ({path: self.by_pair} | tables).items():
            # The byte-order mark is how Excel knows UTF-8.
            table.round(2).map(escape_formula).to_csv(file, index=False, encoding="utf-8-sig")
        return [path, *tables]

    @cached_property
    def _amounts(self) -> pd.DataFrame:
        flights = self.flights
        amounts = flights[["origin", "destination"]].assign(
            period=flights["date"].dt.to_period(self.period[0].upper()),
            flights=1,
            gap_flights=flights["is_gap"].astype(int),
            flights_without_fuel=flights["fuel_kg"].isna().astype(int),
        )
        for source in (*_KNOWN, *_FILLED):
            amounts[f"{source}_kg"] = flights["fuel_kg"].where(flights["source"] == source, 0)
        return amounts

    def _totals(self, *by: str) -> pd.DataFrame:
        totals = self._amounts.groupby([*by]).sum(numeric_only=True).reset_index()
        totals["period"] = totals["period"].astype(str)
        known_kg, filled_kg = (sum(totals[f"{s}_kg"] for s in each) for each in (_KNOWN, _FILLED))
        return totals.assign(
            gap_pct=100 * totals["gap_flights"] / totals["flights"],
            fuel_kg=known_kg + filled_kg,
            co2_factor=self.co2_factor,
            co2_measured_kg=known_kg * self.co2_factor,
            co2_estimated_kg=filled_kg * self.co2_factor,
            co2_kg=(known_kg + filled_kg) * self.co2_factor,
        )


def _year(flights: pd.DataFrame, last: pd.Timestamp) -> YearGaps:
    """Count and project a year's gaps. `last` is the ledger's last date: earlier years are over."""
    year, count, gaps = flights["date"].iloc[0].year, len(flights), int(flights["is_gap"].sum())
    days_left = max((pd.Timestamp(year, 12, 31) - last).days, 0)
    ages_days = (last - flights["date"]).dt.days
    recent = flights["is_gap"][ages_days < RECENT_DAYS]
    scale = days_left / min(ages_days.max() + 1, RECENT_DAYS)
    more, more_gaps = round(scale * len(recent)), round(scale * recent.sum())
    return YearGaps(year, count, gaps, days_left, count + more, gaps + more_gaps)


def _listed(flights: pd.DataFrame) -> pd.DataFrame:
    listed = flights.sort_values("date", kind="stable").drop(columns="is_gap")
    listed.insert(0, "date", listed.pop("date").dt.strftime("%Y-%m-%d"))
    return listed
