"""Joins verdicts to landings, and has a challenger to the landing model learn from them.

A landing, its alerts and their reviews travel on three topics, so any of them may come first. Each
waits on a shelf for the others. The challenger only advises: it never changes a score.
"""

import msgspec

from flarewatch.engine.bucketed_store import BucketedStore, Retention, hash_id, pack, store_for
from flarewatch.engine.fleet_monitor import FleetInput, FleetMonitor
from flarewatch.engine.publisher import withdraw
from flarewatch.engine.spill import NewStore
from flarewatch.errors import BadRecordError
from flarewatch.features.challenger.champion_challenger import Contest
from flarewatch.features.challenger.learner import Learner, condense, features_of
from flarewatch.features.challenger.verdicts import (
    AnalystVerdict,
    is_abnormal,
    is_landing_id,
    judges_landing,
    verdict_of,
)
from flarewatch.features.learning_settings import LearningSettings
from flarewatch.records.outputs import Alert, Landing
from flarewatch.records.reviews import Review
from flarewatch.settings import Settings

_RETENTION = Retention(buckets=32_768, depth=32)
_LATEST_ARRIVAL_S = 14 * 86_400
"""A verdict that is further behind the one it contradicts is not late: one date is wrong."""
_KEPT_MODELS = 4
"""Verdicts on an earlier model's landings go on coming for days after it has been replaced."""
_MODEL = "model/"
_SCORE_STEPS = 10_000


class _Scored(msgspec.Struct, array_like=True, gc=False):
    revision: int
    model: bytes
    score_steps: int
    condensed: bytes


class _Case(msgspec.Struct, array_like=True, omit_defaults=True):
    """All that is known of one landing."""

    scored: _Scored | None = None
    verdicts: dict[bytes, AnalystVerdict] = {}
    """By the mark of the landing itself, or of one of its alerts."""
    learned: tuple[bool, float] | None = None
    """The answer that the challenger learned, and the chance that it then gave."""


class _Link(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """An alert: the landing that it belongs to or, until that is known, the verdict on it."""

    landing: bytes | None = None
    verdict: AnalystVerdict | None = None


class ChallengerMonitor(FleetMonitor):
    name = "challenger"
    reads = (Landing, Alert, Review)

    def __init__(self, settings: Settings, new_store: NewStore = dict) -> None:
        super().__init__(settings, new_store)
        self._cases = BucketedStore[_Case]("landing/", _Case, self.changed, new_store(), _RETENTION)
        self._links = BucketedStore[_Link]("alert/", _Link, self.changed, new_store(), _RETENTION)
        self._contests: dict[str, Contest] = {}
        self._learners: dict[str, Learner] = {}

    def take(self, record: FleetInput) -> None:
        if isinstance(record, Landing):
            self._take_landing(record)
        elif isinstance(record, Alert) and judges_landing(record):
            self._take_alert(hash_id(record.id), hash_id(record.result_id), record.tail)
        elif isinstance(record, Review) and (verdict := verdict_of(record)):
            self._take_verdict(record.alert_id, verdict, record.tail)

    def snapshot(self, key: str) -> bytes | None:
        if contest := self._contests.get(key):
            if learner := self._learners.get(key):
                contest.weights = learner.weights
            return pack(contest)
        return self._cases.snapshot(key) or self._links.snapshot(key)

    def restore(self, key: str, data: bytes, version: int) -> None:
        if key.startswith(_MODEL):
            self._contests[key] = msgspec.msgpack.decode(data, type=Contest)
        else:
            store_for(key, (self._cases, self._links)).restore(key, data)

    def _take_landing(self, landing: Landing) -> None:
        """Until it has been learned from, its latest scored revision speaks for it."""
        if landing.score is None or landing.threshold is None or landing.withdrawn:
            return
        mark = hash_id(landing.id)
        case = self._cases.get(mark) or _Case()
        if case.learned or (case.scored and case.scored.revision >= landing.revision):
            return
        model = self._enter(landing.model_version, landing.threshold)
        steps = round(landing.score * _SCORE_STEPS)
        case.scored = _Scored(landing.revision, model, steps, condense(landing.measurements))
        self._settle(mark, case, landing.tail)

    def _take_alert(self, mark: bytes, landing: bytes, tail: str | None) -> None:
        link = self._links.get(mark) or _Link()
        if link.landing is None:
            if link.verdict:
                self._file(landing, mark, link.verdict, tail)
            self._links.put(mark, _Link(landing), tail)

    def _take_verdict(self, id_: str, verdict: AnalystVerdict, tail: str | None) -> None:
        if self._links.has_expired(mark := hash_id(id_)):
            raise BadRecordError("too late for the challenger: this verdict's alert has expired")
        link = _Link(mark) if is_landing_id(id_) else self._links.get(mark) or _Link()
        if link.landing is not None:
            self._file(link.landing, mark, verdict, tail)
        elif _replaces(verdict, link.verdict):
            self._links.put(mark, _Link(None, verdict), tail)

    def _file(
        self, landing: bytes, target: bytes, verdict: AnalystVerdict, tail: str | None
    ) -> None:
        if self._cases.has_expired(landing):
            raise BadRecordError("too late for the challenger: this verdict's landing has expired")
        case = self._cases.get(landing) or _Case()
        if case.scored and _key_of(case.scored.model) not in self._contests:
            raise BadRecordError(
                f"too late for the challenger: it follows only {_KEPT_MODELS} landing models, "
                "and this landing was scored by an earlier one"
            )
        if _replaces(verdict, case.verdicts.get(target)):
            case.verdicts[target] = verdict
            self._settle(landing, case, tail)

    def _settle(self, mark: bytes, case: _Case, tail: str | None) -> None:
        """Learn from a case if its answer is new or has changed, and put it back."""
        answer = is_abnormal(case.verdicts.get(mark), case.verdicts.values())
        is_known = case.learned is not None and case.learned[0] == answer
        if case.scored and answer is not None and not is_known:
            self._learn(mark, case, case.scored, answer)
        self._cases.put(mark, case, tail)

    def _learn(self, mark: bytes, case: _Case, scored: _Scored, answer: bool) -> None:
        key = _key_of(scored.model)
        contest = self._contests[key]
        if key not in self._learners:
            self._learners[key] = Learner(contest.weights)
        learner, score = self._learners[key], scored.score_steps / _SCORE_STEPS
        features = features_of(score, scored.condensed)
        if case.learned:
            learner.unlearn(features, *case.learned)
            contest.correct(mark, answer)
        chance = learner.learn(features, answer)
        if not case.learned:
            contest.add(
                mark, score, chance, answer, self.settings.table(LearningSettings).report_window
            )
        case.learned = (answer, chance)
        contest.t = max(verdict.t for verdict in case.verdicts.values())
        self._touch(key)
        self.emit(contest.report())

    def _enter(self, version: str | None, threshold: float) -> bytes:
        """Each model gets a contest and a challenger of its own."""
        model = hash_id(version or "")[:4]
        if (key := _key_of(model)) not in self._contests:
            if len(self._contests) == _KEPT_MODELS:
                stalest = min(self._contests, key=lambda each: self._contests[each].turn)
                said = self._contests.pop(stalest).said
                self.emit(withdraw(said, (id_ for id_ in said if isinstance(said[id_], Alert))))
                self._learners.pop(stalest, None)
                self.changed.add(stalest)
            self._contests[key] = Contest(version, threshold)
            self._touch(key)
        return model

    def _touch(self, key: str) -> None:
        self._contests[key].turn = 1 + max(each.turn for each in self._contests.values())
        self.changed.add(key)


def _replaces(new: AnalystVerdict, old: AnalystVerdict | None) -> bool:
    """The later stands, unless it came first and seems to be dated ahead."""
    if old is None or new > old:
        return True
    return new.is_confirmed != old.is_confirmed and old.t - new.t > _LATEST_ARRIVAL_S


def _key_of(model: bytes) -> str:
    return _MODEL + model.hex()
