"""Shows landings, and approaches at 100 ft, to the model, and notes what it says.

Both go in batches: a thousand rows cost the model little more than ten single ones.
"""

from collections.abc import Sequence
from typing import Protocol

from flarewatch.aircraft.segment_analysis import Findings
from flarewatch.features.landing.accelerometer import remove_spikes
from flarewatch.features.landing.arrival import MeasuredLanding
from flarewatch.features.landing.extras import resample_extras
from flarewatch.features.landing.window import resample_history
from flarewatch.flight.sections import EarlyWarning, Section
from flarewatch.flight.segments import Segment
from flarewatch.flight.signals import Signals
from flarewatch.records.parameters import PARAMETERS
from flarewatch_models.landing.assessment import Assessment
from flarewatch_models.landing.history import APPROACH_CHANNELS, TimeHistory


class Scorer(Protocol):
    """A landing model."""

    @property
    def version(self) -> str: ...

    @property
    def threshold(self) -> float: ...

    @property
    def early_threshold(self) -> float | None:
        """None if it gives no early warning."""

    @property
    def parameters(self) -> Sequence[str] | None:
        """Those that it reads. None is all that the frames carry."""

    def assess(self, histories: Sequence[TimeHistory]) -> list[Assessment]: ...

    def assess_approaches(self, approaches: Sequence[TimeHistory]) -> list[Assessment]: ...


def extras_of(scorer: Scorer) -> list[str] | None:
    """The parameters that it reads and the catalogue lacks. None is all of them."""
    wanted = scorer.parameters
    return None if wanted is None else [name for name in wanted if name not in PARAMETERS]


def score_arrivals(arrivals: Sequence[tuple[Segment, MeasuredLanding]], scorer: Scorer) -> None:
    extras = extras_of(scorer)
    histories = [_history(cut, each, extras) for cut, each in arrivals if each.can_be_scored]
    assessments = iter(scorer.assess(histories))
    for _, arrival in arrivals:
        if touch := arrival.section.touchdown:
            touch.threshold, touch.model_version = scorer.threshold, scorer.version
            if arrival.can_be_scored:
                said = next(assessments)
                touch.score, touch.score_by_second = said.score, [*said.by_second]
                touch.likely_kind, touch.reasons = said.kind, [*said.reasons]


def warn_early(cuts: Sequence[Segment], scorer: Scorer) -> list[Findings | None]:
    """None for each approach that needs no warning, which then costs its logbook nothing."""
    found: list[Findings | None] = [None] * len(cuts)
    if (threshold := scorer.early_threshold) is None:
        return found
    approaches, heights_ft = [], []
    for cut in cuts:
        signals, end_t = Signals(cut.frames), cut.lowest_t + 1
        remove_spikes(signals)
        # The model takes an approach so far to end with the step before contact.
        approaches.append(TimeHistory(resample_history(signals, end_t + 0.5, APPROACH_CHANNELS)))
        heights_ft.append(signals["radio_alt_ft"].at(end_t))
    for place, said in enumerate(scorer.assess_approaches(approaches)):
        if said.score >= threshold:
            t, height_ft, reasons = float(cuts[place].lowest_t), heights_ft[place], [*said.reasons]
            warning = EarlyWarning(t, height_ft, said.score, threshold, scorer.version, reasons)
            found[place] = Findings({"warning": Section(t, warning=warning)})
    return found


def _history(cut: Segment, arrival: MeasuredLanding, extras: list[str] | None) -> TimeHistory:
    own = {} if extras == [] else resample_extras(cut.frames, arrival.section.t, extras)
    return TimeHistory(own | arrival.history, arrival.section.values)
