"""The default model from past flights alone: a Kalman filter with one variance for each effect.

The stream and `fuel fill --past-only` both use `OnlineEstimator`.
"""

import math
from collections.abc import MutableMapping, Sequence
from typing import NamedTuple

import msgspec

from flarewatch_models.arrays import Array
from flarewatch_models.fuel import terms
from flarewatch_models.fuel.flights import (
    COVERAGE,
    NEW_TYPE,
    NO_SIZE,
    SIGMAS,
    LedgerEstimate,
    LedgerEstimates,
    LedgerFlight,
    is_possible,
)

_DRIFT = 3e-4
"""The share of its prior variance that an effect regains with each flight, as fleets change."""
_MOST_DRIFT_SD = 0.03
_FULL_WEIGHT_SIGMAS = 1.3
"""A figure that is further out pulls no harder than one this far out."""
_WIDTH_STEP = 0.03
_MOST_WIDTH = 0.8
_USUAL_FLIGHTS, _USUAL_STEP = 200, 0.3
_LOST_SIGMAS, _LOST_FLIGHTS = 4.0, 3


class GroupEffects(msgspec.Struct, array_like=True, gc=False):
    """What has been learnt about one group of flights."""

    means: list[float]
    variances: list[float]
    day: int
    """Of its latest flight."""
    count: int = 0
    width: float = 0.0
    """Its share of the logarithm of the noise."""
    usual: float = 0.0
    usual_count: int = 0
    """A route's running `log_hours`, its day's `lateness`, or a type's `log_payload`."""
    misses: int = 0
    """A type's run of figures far above the estimate, or below if negative."""

    @property
    def known_usual(self) -> float:
        return self.usual if self.usual_count else math.nan

    def note_usual(self, value: float) -> None:
        if not math.isnan(value):
            self.usual_count = min(self.usual_count + 1, _USUAL_FLIGHTS)
            reach = _USUAL_STEP if self.usual_count > 3 else math.inf
            self.usual += _clip(value - self.usual, reach) / self.usual_count


class _Kind(NamedTuple):
    key_form: str
    period_days: int
    """0 for a group that lasts."""
    places: list[int]
    means: list[float]
    variances: list[float]
    drifts: list[float]


def _kind(fields: tuple[str, ...], priors: tuple[terms.Prior, ...]) -> _Kind:
    """The group of a period is kept under one key, and starts afresh when the period changes."""
    periods = terms.PERIODS_DAYS
    return _Kind(
        "|".join(name if name in periods else f"{name}={{0.{name}}}" for name in fields) or "all",
        sum(periods.get(name, 0) for name in fields),
        [terms.Covariates._fields.index(prior.covariate) for prior in priors],
        [prior.mean for prior in priors],
        [prior.sd**2 for prior in priors],
        [_DRIFT * min(prior.sd, _MOST_DRIFT_SD) ** 2 for prior in priors],
    )


_KINDS = [_kind(*item) for item in terms.GROUPS.items()]
_ALL, _AIRFRAME, _OPERATOR, _ROUTE, _ROUTE_DAY = map(
    [*terms.GROUPS].index, ((), ("airframe",), ("operator",), ("route",), ("route", "day"))
)


class _View(NamedTuple):
    """A flight as the filter sees it before learning from it."""

    keys: list[str]
    groups: list[GroupEffects]
    covariates: terms.Covariates
    mean: float
    variance: float
    noise: float
    refusal: str

    @property
    def sd(self) -> float:
        return math.sqrt(self.variance + self.noise**2)

    @property
    def estimate(self) -> LedgerEstimate:
        if self.refusal:
            return LedgerEstimate(refusal=self.refusal)
        fuel_kg, ratio = math.exp(self.mean), math.exp(SIGMAS * self.sd)
        return LedgerEstimate(fuel_kg, fuel_kg / ratio, fuel_kg * ratio)


class OnlineEstimator:
    """Its whole state is `groups`. It adds the key of each one that it alters to `changed`.

    >>> estimator = OnlineEstimator()
    >>> hop = LedgerFlight(day=0, type="A320", origin="CGH", destination="SDU", airborne_min=35)
    >>> estimator.learn(hop, 2000).refusal
    'no flight of this type has a figure yet'
    >>> round(estimator.estimate(hop).fuel_kg, -2)
    2000.0
    """

    def __init__(self, groups: MutableMapping[str, GroupEffects] | None = None) -> None:
        self.groups = {} if groups is None else groups
        self.changed: set[str] = set()

    def estimate(self, flight: LedgerFlight) -> LedgerEstimate:
        return self._view(flight).estimate

    def training_count(self, flight: LedgerFlight) -> int:
        """How many figures of this type have been learnt from."""
        group = self.groups.get(_KINDS[_AIRFRAME].key_form.format(flight))
        return group.count if group else 0

    def tail_ratio(self, flight: LedgerFlight) -> float:
        """Its estimate over that of an ordinary tail."""
        view = self._view(flight)
        effects = (
            view.covariates[place] * mean
            for fields, kind, group in zip(terms.GROUPS, _KINDS, view.groups, strict=True)
            for place, mean in zip(kind.places, group.means, strict=True)
            if "tail" in fields
        )
        return math.exp(sum(effects))

    def learn(self, flight: LedgerFlight, fuel_kg: float) -> LedgerEstimate:
        """Take a flight's figure, and give the estimate from before that. NaN teaches nothing."""
        view = self._view(flight)
        if is_possible(fuel_kg):
            error = math.log(fuel_kg) - view.mean
            _correct(view, error, flight.day)
            _calibrate(view, error)
            view.groups[_AIRFRAME].note_usual(terms.log_payload(flight))
            route = view.groups[_ROUTE]
            view.groups[_ROUTE_DAY].note_usual(terms.lateness(flight, route.known_usual))
            if flight.route and (view.covariates.unsized or not view.covariates.untimed):
                route.note_usual(terms.log_hours(flight))
            self.groups.update(zip(view.keys, view.groups, strict=True))
            self.changed.update(view.keys)
        return view.estimate

    def _view(self, flight: LedgerFlight) -> _View:
        keys = [kind.key_form.format(flight) for kind in _KINDS]
        groups, day = [], flight.day
        for kind, key in zip(_KINDS, keys, strict=True):
            group, days = self.groups.get(key), kind.period_days
            if group is None or (days and group.day // days != day // days):
                group = GroupEffects(kind.means[:], kind.variances[:], day)
            groups.append(group)
        route, airframe, today = groups[_ROUTE], groups[_AIRFRAME], groups[_ROUTE_DAY]
        wind = today.usual * today.usual_count / (today.usual_count + terms.CALM_FLIGHTS)
        covariates = terms.covariates(flight, route.known_usual, airframe.known_usual, wind)
        mean = variance = 0.0
        for kind, group in zip(_KINDS, groups, strict=True):
            for at, place in enumerate(kind.places):
                if value := covariates[place]:
                    mean += value * group.means[at]
                    variance += value * value * group.variances[at]
        noise = terms.NOISE * math.exp(sum(groups[at].width for at in (_ALL, _OPERATOR, _ROUTE)))
        noise *= covariates.noise
        refusal = ""
        if keys[_AIRFRAME] not in self.groups:
            refusal = NEW_TYPE
        elif covariates.unsized and not (flight.route and keys[_ROUTE] in self.groups):
            refusal = NO_SIZE
        return _View(keys, groups, covariates, mean, variance, noise, refusal)


def _correct(view: _View, error: float, day: int) -> None:
    """The Kalman update, with Huber's weights: a wild figure counts as a noisy one."""
    sd = view.sd
    weight = 1 / (sd * max(sd, abs(error) / _FULL_WEIGHT_SIGMAS))
    for kind, group in zip(_KINDS, view.groups, strict=True):
        group.day = day
        group.count += 1
        for at, place in enumerate(kind.places):
            if value := view.covariates[place]:
                variance = group.variances[at]
                gain = variance * value * weight
                group.means[at] += gain * error
                variance += kind.drifts[at] - gain * value * variance
                group.variances[at] = min(variance, kind.variances[at])


def _calibrate(view: _View, error: float) -> None:
    """Widen after a miss and narrow after a hit, in the ratio that settles at 90% hits."""
    sigmas = error / view.sd
    step = _WIDTH_STEP * ((abs(sigmas) > SIGMAS) - (1 - COVERAGE))
    for at in (_ALL, _OPERATOR, _ROUTE):
        view.groups[at].width = _clip(view.groups[at].width + step, _MOST_WIDTH)
    # If a type's first figures were the wrong ones, the right ones would all look wild for ever.
    airframe, side = view.groups[_AIRFRAME], 1 if error > 0 else -1
    airframe.misses = (max(airframe.misses * side, 0) + 1) * side * (abs(sigmas) > _LOST_SIGMAS)
    if abs(airframe.misses) >= _LOST_FLIGHTS:
        airframe.variances[0], airframe.misses = error**2, 0


def _clip(value: float, reach: float) -> float:
    return max(-reach, min(value, reach))


def estimate_online(
    flights: Sequence[LedgerFlight], fuel_kg: Array, estimator: OnlineEstimator | None = None
) -> LedgerEstimates:
    """Each flight's estimate from earlier days, and from the earlier rows of its own day."""
    estimator, estimates = estimator or OnlineEstimator(), LedgerEstimates.blank(len(flights))
    for row in sorted(range(len(flights)), key=lambda row: flights[row].day):
        estimates.put(row, estimator.learn(flights[row], fuel_kg.item(row)))
        estimator.changed.clear()
    return estimates
