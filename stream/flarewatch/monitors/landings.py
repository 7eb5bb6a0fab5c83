"""Scores and judges landings, and words their alerts."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from msgspec.structs import replace

from flarewatch.flight.arrival import Arrival
from flarewatch.flight.identity import Identity
from flarewatch.flight.inspection import RULE_VERSION, assess
from flarewatch.flight.signals import Floats
from flarewatch.records.outputs import Alert, Landing, Trace, record_id


class Scorer(Protocol):
    """A landing model."""

    @property
    def version(self) -> str: ...

    @property
    def threshold(self) -> float: ...

    def score(self, windows: Sequence[Mapping[str, Floats]]) -> Floats: ...


def score_arrivals(arrivals: Sequence[Arrival], scorer: Scorer | None) -> list[float | None]:
    """Score in one batch: a thousand rows cost the model little more than ten single ones."""
    windows = [arrival.window for arrival in arrivals if arrival.can_be_scored]
    if scorer is None or not windows:
        return [None] * len(arrivals)
    scores = iter(scorer.score(windows).tolist())
    return [round(next(scores), 4) if arrival.can_be_scored else None for arrival in arrivals]


def describe(arrival: Arrival, score: float | None, scorer: Scorer | None) -> Landing:
    """The landing as its frames show it. `judge` adds what depends on the flight's identity."""
    clip, t = arrival.clip, arrival.touchdown.t
    return Landing(
        # The second in which the clip opened, unlike `t`, stays put as more frames arrive.
        id=record_id("landing", clip.tail, clip.opened_t),
        t=t,
        tail=clip.tail,
        flight=clip.flight,
        type=clip.type,
        outcome="touch_and_go" if arrival.contacts.lift_off_t else "full_stop",
        bounces=len(arrival.contacts.times) - 1,
        peak_g=arrival.measurements["peak_g"],
        score=score,
        anomalous=bool(scorer and score is not None and score >= scorer.threshold),
        threshold=round(scorer.threshold, 4) if scorer else None,
        inspection="cannot_assess",
        measurements=arrival.measurements,
        reasons=[],
        degraded=arrival.degraded,
        cues={name: round(cue_t - t, 2) for name, cue_t in arrival.touchdown.cues.items()},
        model_version=scorer.version if scorer else None,
    )


def trace_of(arrival: Arrival, landing_id: str) -> Trace:
    steps = {name: np.where(np.isnan(v), None, v).tolist() for name, v in arrival.window.items()}  # type: ignore[call-overload]
    return Trace(
        id=record_id("trace", landing_id),
        t=arrival.touchdown.t,
        tail=arrival.clip.tail,
        result_id=landing_id,
        steps=steps,
    )


def judge(landing: Landing, identity: Identity) -> tuple[Landing, list[Alert]]:
    """Give a landing its identity and its verdict, and raise its alerts."""
    verdict = assess(landing.measurements)
    reasons = [verdict.reason] if verdict.reason else []
    alerts = []

    def alert(code: str, **fields: Any) -> None:
        about: dict[str, Any] = {"t": landing.t, "tail": landing.tail, "result_id": landing.id}
        alert_id = record_id("alert", landing.id, code)
        alerts.append(Alert(id=alert_id, code=code, **about, **identity, **fields))

    if verdict.inspection == "required":
        alert(
            "inspection_required",
            level=3,
            value=landing.peak_g,
            limit=verdict.limit_g,
            unit="g",
            message=f"Hard landing: {verdict.reason}",
            rule_version=RULE_VERSION,
        )
    if landing.anomalous:
        reasons.append(f"the model scores it {landing.score:.2f}, over {landing.threshold:.2f}")
        alert(
            "abnormal_landing",
            level=2,
            value=landing.score,
            limit=landing.threshold,
            unit="score",
            message=f"Abnormal landing: {reasons[-1]}",
            model_version=landing.model_version,
        )
    return replace(landing, **identity, inspection=verdict.inspection, reasons=reasons), alerts
