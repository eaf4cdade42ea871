"""The baselines that a monitor learns by itself: their files, and how far each has come."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from listenstick.config import ArrayConfig
from listenstick.diagnosis.baseline import file
from listenstick.diagnosis.baseline.carrying import CarryingStage
from listenstick.diagnosis.baseline.file import Baseline
from listenstick.diagnosis.pipeline import Pipeline
from listenstick.errors import InputError
from listenstick.follow.learner import FROZEN_S, USABLE_S
from listenstick.follow.live_baseline import LiveBaseline
from listenstick.follow.long_averages import LongAverages
from listenstick.messages import spoken
from listenstick.monitor.worker import Worker, sentence

_PREFIX = "learned-"
_AVERAGES = "-averages"  # ends the name of the file that holds their references
_OLD = ".old"
LEARNED_FILE = re.compile(rf"{_PREFIX}[0-9a-f]{{8}}({_AVERAGES})?\.json")  # as `_path` names them


class BaselineState(StrEnum):
    """From the least protection to the most."""

    NONE = auto()
    LEARNING = auto()
    REFINING = auto()
    LEARNED = auto()
    GIVEN = auto()

    @property
    def self_learned(self) -> bool:
        return self not in (BaselineState.NONE, BaselineState.GIVEN)


@dataclass(frozen=True)
class BaselineStatus:
    state: BaselineState = BaselineState.NONE
    learned_s: float = 0.0  # of running

    @property
    def facts(self) -> dict[str, str | int | None]:
        """As the history keeps it."""
        return {"baseline": self.state.value, "baseline_s": round(self.learned_s)}

    @classmethod
    def recalled(cls, facts: Mapping[str, object]) -> "BaselineStatus":
        """A history from release 0.1.0 tells only whether one was given."""
        state = BaselineState.GIVEN if facts.get("baselines") else BaselineState.NONE
        state = next((each for each in BaselineState if each == facts.get("baseline")), state)
        return cls(state, seconds if isinstance(seconds := facts.get("baseline_s"), int) else 0)

    @property
    def text(self) -> str:
        heard = spoken(self.learned_s)
        return {
            BaselineState.NONE: "None, and none is being learned: there is no trend, and only "
            "faults with impacts are found.",
            BaselineState.LEARNING: f"Learning: {heard} of {spoken(USABLE_S)}. It learns while "
            "the machine is heard running and nothing is flagged.",
            BaselineState.REFINING: f"Learned from {heard} of running; still learning, up to "
            f"{spoken(FROZEN_S)}.",
            BaselineState.LEARNED: f"Learned from {heard} of running, and frozen.",
            BaselineState.GIVEN: "Given in the config.",
        }[self.state]


class Learning:
    """A learner for each sensor that has no baseline, and long averages for each that learns.

    With no `folder`, nothing is kept. `store` alone touches the disk once this is made, and may
    have a thread of its own.
    """

    def __init__(self, arrays: Sequence[ArrayConfig], folder: Path | None) -> None:
        self._arrays, self._folder = arrays, folder
        self.problem: str | None = None  # with the last write
        self._news: list[str] = []
        self._stored: dict[str, Baseline | None] = {}
        self._replaced = self._retired = 0  # bearings, and those whose files were set aside
        self._briefed: dict[str, int] = {}  # by sensor, the replacements that it has been told of
        self._stored_references: dict[str, Baseline | None] = {}
        self.learners, self.averages = self._learners(resume=True), self._averages(resume=True)
        self._told = {name: each.baseline for name, each in self.learners.items()}

    def status(self) -> BaselineStatus:
        """That of the sensor which has come least far."""
        order = list(BaselineState)
        each = map(self._status, self._arrays)
        return min(
            each, key=lambda s: (order.index(s.state), s.learned_s), default=BaselineStatus()
        )

    def brief(self, array: str, pipeline: Pipeline, *, alarmed: bool) -> None:
        """Give a sensor's pipeline its learner, which learns nothing while an alarm stands."""
        learner, averages = self.learners.get(array), self.averages.get(array)
        pipeline.learner, pipeline.averages = learner, averages
        for each in (learner, averages, pipeline.baseline):
            if each:
                each.alarmed = alarmed
        replaced = self._briefed.get(array, 0) != self._replaced
        if replaced and isinstance(pipeline.baseline, CarryingStage):
            pipeline.baseline.forget()
        self._briefed[array] = self._replaced

    def start_afresh(self) -> None:
        """A bearing was replaced. The new one is learned only once it is heard to be sound."""
        self._replaced += 1
        self.learners, self.averages = self._learners(resume=False), self._averages(resume=False)

    def news(self) -> list[str]:
        """For the history: what has been learned since the last call."""
        news, self._news = self._news, []
        for name, learner in self.learners.items():
            before, now = self._told[name], learner.baseline
            self._told[name] = now
            if now is None or now is before:
                continue
            if before is None or now.first != before.first:
                speed = "".join(f" at {rpm:.0f} rpm" for rpm in now.conditions[-1].rpm[:1])
                news.append(
                    f"No fault was heard in {spoken(USABLE_S)} of running{speed}, and that sound "
                    f"is now a baseline of {name!r}."
                )
            elif _seconds(before) < FROZEN_S <= _seconds(now):
                news.append(f"The baseline of {name!r} is complete, and is now frozen.")
        return news

    def store(self) -> None:
        """Write what has changed. After a failure, the next call tries again."""
        if self._folder is None:
            return
        try:
            if self._retired != (replaced := self._replaced):
                for path in self._folder.glob(f"{_PREFIX}*.json"):
                    path.replace(path.with_suffix(_OLD))
                self._retired = replaced
            for name, learner in self.learners.items():
                if (baseline := learner.baseline) and baseline is not self._stored.get(name):
                    self._write(name, baseline)
            for name, averages in self.averages.items():
                if (known := averages.references) and known is not self._stored_references.get(
                    name
                ):
                    file.write(known, self._path(name, _AVERAGES))
                    self._stored_references[name] = known
            self.problem = None
        except (OSError, InputError) as error:
            cause = error.__cause__ or error
            self.problem = (
                f"The learned baseline cannot be kept in {self._folder} "
                f"({getattr(cause, 'strerror', cause)}), so a restart would lose it."
            )

    def _write(self, name: str, baseline: Baseline) -> None:
        path, before = self._path(name), self._stored.get(name)
        if not (before and before.first[0] == baseline.first[0]):  # it is not this one, refined
            with suppress(FileNotFoundError):
                path.replace(path.with_suffix(_OLD))
        file.write(baseline, path)
        self._stored[name] = baseline

    def _learners(self, *, resume: bool) -> dict[str, LiveBaseline]:
        return {
            array.name: LiveBaseline(
                self._load(array.name) if resume else None, array=array.type, channel=array.channel
            )
            for array in self._arrays
            if array.learn and not array.baseline
        }

    def _averages(self, *, resume: bool) -> dict[str, LongAverages]:
        arrays = [array for array in self._arrays if array.learn]
        if resume:
            self._stored_references = {a.name: self._read(a.name, _AVERAGES) for a in arrays}
        known = self._stored_references if resume else {}
        return {
            a.name: LongAverages(known.get(a.name), array=a.type, channel=a.channel) for a in arrays
        }

    def _load(self, name: str) -> Baseline | None:
        if (baseline := self._read(name)) and baseline.first:
            self._stored[name] = baseline
        return self._stored.get(name)

    def _read(self, name: str, ending: str = "") -> Baseline | None:
        with suppress(OSError):  # the history reports a bad disk
            if self._folder and (path := self._path(name, ending)).exists():
                try:
                    return file.load(path)
                except InputError as error:
                    cause = sentence(error).rpartition(";")[0]
                    lost = "the long averages' reference" if ending else "the baseline"
                    self._news.append(f"{cause}, so {lost} is being learned afresh.")
        return None

    def _path(self, name: str, ending: str = "") -> Path:
        assert self._folder
        digest = hashlib.sha256(name.encode()).hexdigest()[:8]
        return self._folder / f"{_PREFIX}{digest}{ending}.json"

    def _status(self, array: ArrayConfig) -> BaselineStatus:
        if (learner := self.learners.get(array.name)) is None:
            return BaselineStatus(BaselineState.GIVEN if array.baseline else BaselineState.NONE)
        if (baseline := learner.baseline) is None or learner.first_s or learner.unfit:
            return BaselineStatus(BaselineState.LEARNING, learner.first_s)
        frozen = _seconds(baseline) >= FROZEN_S
        state = BaselineState.LEARNED if frozen else BaselineState.REFINING
        return BaselineStatus(state, _seconds(baseline))


def _seconds(baseline: Baseline) -> float:
    return sum(condition.seconds for condition in baseline.conditions)


class LearningWriter(Worker):
    """Stores what is learned, so that a slow disk holds up neither the analysis nor an alarm."""

    def __init__(self, learning: Learning) -> None:
        super().__init__("storing baselines")
        self._learning = learning

    def work(self) -> None:
        going_on = True
        while going_on:
            going_on = self.rest(30.0 if self._learning.problem else 0.5)
            self._learning.store()
