"""Studies a batch of clips and shows it to the model. A defect costs only the clip that hit it."""

from dataclasses import dataclass

from flarewatch.aircraft.scoring import Scorer, score_arrivals, warn_early
from flarewatch.aircraft.segment_analysis import Findings, study
from flarewatch.flight.measuring import NormalRanges
from flarewatch.flight.segments import Segment


@dataclass(slots=True)
class Study:
    cut: Segment
    findings: Findings | None = None
    failure: Exception | None = None
    """Raising it would stop each worker in turn at this clip, and hiding it would be a pass."""

    @property
    def is_for_warning(self) -> bool:
        return self.cut.parts == ("warning",)


def study_all(
    cuts: list[Segment], normal_ranges: NormalRanges, scorer: Scorer | None
) -> list[Study]:
    studies = [Study(cut) for cut in cuts]
    for each in studies:
        try:
            each.findings = None if each.is_for_warning else study(each.cut, normal_ranges)
        except Exception as error:
            each.failure = error
    if studies and scorer is not None:
        _consult(scorer, studies)
    return studies


def _consult(scorer: Scorer, studies: list[Study]) -> None:
    landings = [(s.cut, s.findings.arrival) for s in studies if s.findings and s.findings.arrival]
    gates = [each for each in studies if each.is_for_warning]
    try:
        score_arrivals(landings, scorer)
        for gate, findings in zip(gates, warn_early([g.cut for g in gates], scorer), strict=True):
            gate.findings = findings
    except Exception as error:
        if len(studies) == 1:
            studies[0].failure = error
            return
        for each in studies:
            _consult(scorer, [each])
