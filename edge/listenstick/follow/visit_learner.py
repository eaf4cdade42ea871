"""The baseline that a point's first sound visits make.

A person chose each visit's moment, so a few of them stand for what a monitor hears in hours. What
is fit to be learned is the same for both.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from listenstick.diagnosis.baseline.file import MOST_CONDITIONS, Baseline, Condition, Layout
from listenstick.diagnosis.baseline.learning import HealthyTake, conditions_of, is_enough
from listenstick.diagnosis.baseline.tracking import BaselineStage
from listenstick.diagnosis.decision import SETTLED_BY_BASELINE
from listenstick.errors import InputError
from listenstick.follow.learner import is_sound
from listenstick.results import Verdict

# Enough to cover where a phone is held and the weather, and too few to learn a slow decline.
_LEARNED_VISITS = 3


@dataclass(frozen=True)
class Learned:
    """The baseline so far, or what one visit adds to it."""

    conditions: tuple[Condition, ...] = ()
    vouches: bool = False  # they are known to be of the running machine


class VisitLearner:
    """Of one bearing, from its first visit or its replacement. A `taught` baseline stays."""

    def __init__(self, taught: Baseline | None, *, said_to_run: bool) -> None:
        self._taught, self._said_to_run = taught, said_to_run
        self._learned = Learned()
        self._snapshots: list[HealthyTake] = []  # sound, and so far too short to learn from
        self.learned_from: list[str] = []
        self.alarmed = False

    @property
    def waiting(self) -> tuple[str, ...]:
        """The takes whose sound it holds, until there is enough of it."""
        return tuple(take.name for take in self._snapshots)

    @property
    def past(self) -> Hashable:
        """All of the earlier visits on which the next one's verdict, and what it adds, depend."""
        return self._learned, self.alarmed, self.waiting

    def stage(self, *, array: str | None, channel: int | str | None) -> BaselineStage | None:
        """For the next visit."""
        learned = self._learned.conditions
        baseline = Baseline(layout=Layout(), conditions=learned) if learned else self._taught
        if baseline is None:
            return None
        return BaselineStage(
            baseline,
            array=array,
            channel=channel,
            any_gain=True,
            alarmed=self.alarmed,
            taught=bool(self._taught),
            vouches=bool(self._taught) or self._learned.vouches,
        )

    def has_room(self, verdict: Verdict) -> bool:
        """Whether the baseline may take more. It may for a speed that it lacks."""
        learned = self._learned
        most = MOST_CONDITIONS if verdict.health_db is None else _LEARNED_VISITS
        full = len(learned.conditions) >= most and (learned.vouches or not self._is_sound(verdict))
        return not (full or self._taught or self.alarmed)

    def offered_by(self, take: HealthyTake, verdict: Verdict) -> Learned:
        """Until a sound recording comes, a doubtful one still shows what has changed since."""
        doubtful = verdict.cause in SETTLED_BY_BASELINE and not self._learned.vouches
        if not (take.pieces and self.has_room(verdict) and (self._is_sound(verdict) or doubtful)):
            return Learned()
        takes = [take] if is_enough([take]) else [*self._snapshots, take]
        self._snapshots = [] if is_enough(takes) else takes
        try:
            conditions, _ = conditions_of(takes)
        except InputError:  # too little so far, or too unsteady
            return Learned()
        return Learned(
            tuple(conditions), all(self._is_sound(each.verdicts[0][1]) for each in takes)
        )

    def learn(self, offered: Learned, names: Sequence[str]) -> None:
        """From the takes of these names."""
        if not offered.conditions:
            return
        if offered.vouches and not self._learned.vouches:  # what came before may have been noise
            self._learned, self.learned_from = Learned(vouches=True), []
        conditions = (*self._learned.conditions, *offered.conditions)[:MOST_CONDITIONS]
        self._learned, self._snapshots = Learned(conditions, self._learned.vouches), []
        self.learned_from += names

    def _is_sound(self, verdict: Verdict) -> bool:
        return is_sound(verdict, said_to_run=self._said_to_run, vouching=True)
