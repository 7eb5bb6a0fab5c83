"""What became of each trial, judged against the truth and against the same flight with no fault."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmarks.sensor_faults.flights import SoundFlight
from benchmarks.sensor_faults.trials import Fault, Trial
from flarewatch.records.base import Record

_INSPECTION_CODES = {"inspection_required", "inspection_undecided"}


class Outcome(NamedTuple):
    tail: str
    flight: SoundFlight
    faults: tuple[Fault, ...]
    verdicts: list[str]
    """One for each landing found."""
    alerts: dict[str, int]
    """The highest level of each code."""

    @property
    def is_cleared(self) -> bool:
        return set(self.verdicts) == {"not_indicated"}

    @property
    def has_inspection_alert(self) -> bool:
        return not _INSPECTION_CODES.isdisjoint(self.alerts)

    @property
    def has_one_faulty_sensor(self) -> bool:
        return len(self.faults) == 1 and self.faults[0].parameter is not None

    def __str__(self) -> str:
        faults = " and ".join(map(str, self.faults)) or "no fault"
        severe = [code for code, level in self.alerts.items() if level == 3]
        return f"{self.tail}: {self.flight.name}, {faults}: {self.verdicts} {severe or ''}"


def outcomes_of(trials: Iterable[Trial], records: Iterable[Record]) -> list[Outcome]:
    verdicts, alerts = defaultdict(list), defaultdict(dict)
    for record in records:
        if record.kind == "landing":
            verdicts[record.tail].append(record.inspection)
        elif record.kind == "alert":
            levels = alerts[record.tail]
            levels[record.code] = max(record.level, levels.get(record.code, 0))
    return [Outcome(t.tail, t.flight, t.faults, verdicts[t.tail], alerts[t.tail]) for t in trials]


class Tally(NamedTuple):
    failed: list[Outcome]
    total: int

    @property
    def share(self) -> float:
        return len(self.failed) / max(self.total, 1)


def tally(outcomes: Sequence[Outcome]) -> dict[str, Tally]:
    """The trials that went wrong, by the way in which they did. Each flight needs a sound trial."""
    sound = {each.flight.name: each for each in outcomes if not each.faults}
    faulty = [each for each in outcomes if each.faults]
    hard = [each for each in outcomes if each.flight.is_over_limit]
    ordinary = [each for each in faulty if not each.flight.is_over_limit]

    def is_invented(each: Outcome) -> bool:
        true = sound[each.flight.name].alerts
        return any(level == 3 > true.get(code, 0) for code, level in each.alerts.items())

    def count(trials: Iterable[Outcome], has_failed) -> Tally:
        trials = list(trials)
        return Tally([each for each in trials if has_failed(each)], len(trials))

    return {
        "hard, but cleared": count(hard, lambda each: each.is_cleared),
        "hard, with no inspection alert": count(hard, lambda each: not each.has_inspection_alert),
        "level 3 invented by one sensor": count(
            (each for each in ordinary if each.has_one_faulty_sensor), is_invented
        ),
        "level 3 invented by a link or two faults": count(
            (each for each in ordinary if not each.has_one_faulty_sensor), is_invented
        ),
        "not exactly one landing": count(faulty, lambda each: len(each.verdicts) != 1),
        "sound and ordinary, but not cleared": count(
            (each for each in sound.values() if not each.flight.is_over_limit),
            lambda each: not each.is_cleared,
        ),
    }
