"""One bearing, listened to with an array."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from listenstick.arrays import Floats
from listenstick.diagnosis.array import wording
from listenstick.diagnosis.array.attribution import Attribution, Seat, attribute
from listenstick.diagnosis.array.combining import severity
from listenstick.diagnosis.array.field import Field, SharedFields
from listenstick.diagnosis.array.geometry import MICROPHONES_M
from listenstick.diagnosis.array.scan import COMB, PLAIN, Scan, Sweep
from listenstick.diagnosis.array.trail import MOST_WINDOWS, Trail
from listenstick.diagnosis.listener import Listener
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.verdict import State, Verdict

_BETTER = 1.2  # the second ear is woken by a comb this much stronger than the first ear's
_PATIENCE = 8  # windows for which it listens without naming a fault
_REST = 24  # windows for which the same comb then cannot wake it
_NEW_COMB = 0.03  # a rate that differs by this share is another comb's
_MOST_SOURCES = 3


class Findings(NamedTuple):
    verdict: Verdict  # on this bearing alone
    heard: dict[str, Attribution]  # whose each fault heard is, also those of other bearings


class ArrayListener:
    """Listens with a beam and with one microphone, and keeps the faults that are this bearing's.

    The first ear is the beam if the bearing has a direction, and else the microphone. The other is
    woken when a cheap scan shows that it hears more. That saves time and chances of a false alarm,
    and no beam can lose what one microphone plainly hears.
    """

    def __init__(
        self,
        seat: Seat,
        model: Model,
        *,
        others: Sequence[Seat] = (),
        array: str = "",
        fields: SharedFields | None = None,
    ) -> None:
        self._seat, self._others, self._array = seat, others, array
        self._fields = fields or SharedFields()
        self._first, self._second = Listener(seat.bearing, model), Listener(seat.bearing, model)
        self.window_s = self._first.window_s
        self._scan = Scan(seat.bearing, seat.aim)
        most = min(1 + len(others), _MOST_SOURCES) if seat.aim else 1
        self._trail = Trail(self.window_s, most_sources=most)
        # Windows for which the second ear will listen or, below zero, rest; and what woke it.
        self._awake, self._woken_hz = 0, 0.0
        self._dead: list[int] = []
        # By fault and by whether it was this bearing's, since the worst minute may be long past.
        self._latest: dict[tuple[str, bool], Attribution] = {}
        self._counts: Counter[tuple[str, bool]] = Counter()

    def reset(self) -> None:
        self._first.reset()
        self._second.reset()
        self._scan.reset()
        self._trail.end()
        self._awake = 0

    def add(self, samples: Floats, rate_hz: float) -> Verdict:
        return self._listen(samples, rate_hz, Listener.add)

    def hear(self, samples: Floats, rate_hz: float) -> Verdict:
        return self._listen(samples, rate_hz, Listener.hear)

    def summary(self) -> Verdict:
        return self.findings().verdict

    def findings(self) -> Findings:
        """On everything heard."""
        each = [self._judged(self._first.summary(), lasting=True)]
        if self._counts_from_second(second := self._second.summary()):
            each.append(self._judged(second, lasting=True))
        return self._worst(each)

    def _listen(
        self, samples: Floats, rate_hz: float, judge: Callable[[Listener, Floats, float], Verdict]
    ) -> Verdict:
        field = self._fields.of(samples, rate_hz)
        if field is None:
            return judge(self._first, samples, rate_hz)
        self._dead = [each for each in range(len(MICROPHONES_M)) if each not in field.microphones]
        sweep = self._scan.add(field)
        beam = int(sweep.strengths[:PLAIN].argmax())
        self._trail.add(field, sweep.envelopes[beam] + sweep.envelopes[PLAIN] / 4)
        # The beam that hears most of a neighbour's fault is the worst for this bearing.
        drowned = self._is_a_neighbours(sweep)
        first, second = (0 if drowned else beam, PLAIN) if self._seat.aim else (PLAIN, beam)
        better = sweep.strengths[second] > max(COMB, _BETTER * sweep.strengths[first])
        if better and not drowned:
            self._wake(second, float(sweep.rates_hz[second]))

        each = []
        if self._awake > 0:
            verdict = judge(self._second, self._sound(field, second), field.rate_hz)
            if self._counts_from_second(verdict):
                each.append(self._judged(verdict))
        named = bool(each and each[0].verdict.faults)
        self._count_down(named=named and better)
        if not (named and better):  # else the first ear could add nothing
            each.insert(
                0, self._judged(judge(self._first, self._sound(field, first), field.rate_hz))
            )
        findings = self._worst(each)
        for label, found in findings.heard.items():
            if found.direction:
                self._latest[label, found.own] = found
                self._counts[label, found.own] += 1
        return findings.verdict

    def _sound(self, field: Field, row: int) -> Floats:
        return field.plain() if row == PLAIN else field.steered(self._scan.beams[row])

    def _wake(self, row: int, comb_hz: float) -> None:
        if self._awake > 0 or (self._awake < 0 and abs(comb_hz / self._woken_hz - 1) < _NEW_COMB):
            return
        self._awake, self._woken_hz = _PATIENCE, comb_hz
        self._second.reset()
        for past in self._trail.fields[:-1]:
            self._second.add(self._sound(past, row), past.rate_hz)

    def _count_down(self, *, named: bool) -> None:
        if named:
            self._awake = _PATIENCE
        elif self._awake > 0:
            self._awake = self._awake - 1 or -_REST
        else:
            self._awake = min(self._awake + 1, 0)

    def _is_a_neighbours(self, sweep: Sweep) -> bool:
        """Whether the strongest comb comes from another bearing."""
        best = sweep.strengths.argmax()
        if self._seat.aim is None or not self._others or sweep.strengths[best] < COMB:
            return False
        return self._whose(float(sweep.rates_hz[best]), named=True).owner is not None

    def _counts_from_second(self, verdict: Verdict) -> bool:
        bearing = self._seat.bearing
        if self._seat.aim or not (bearing.orders and bearing.rpm):
            return verdict.state.flagged
        # A beam that seeks out impacts finds some in any plant, so it must name a part. And not
        # just the cage, whose slow rate is also that of valves and belts.
        return bool(set(verdict.faults) - {"cage"})

    def _judged(self, verdict: Verdict, *, lasting: bool = False) -> Findings:
        heard = {}
        if verdict.impacts_hz and not verdict.faults:
            heard[wording.IMPACTS] = self._whose(verdict.impacts_hz, named=False)
        for fault in verdict.faults:
            lines = [line for line in verdict.lines if line.fault == fault]
            tallest = max(lines, key=lambda line: line.db, default=None)
            rate_hz = tallest.found_hz / tallest.harmonic if tallest else None
            heard[fault] = self._whose(rate_hz, named=True)
        if lasting:
            heard = {label: self._lasting(label, now) for label, now in heard.items()}
        return Findings(wording.attributed(verdict, heard, self._seat) if heard else verdict, heard)

    def _whose(self, rate_hz: float | None, *, named: bool) -> Attribution:
        sources = self._trail.sources(rate_hz) if rate_hz else []
        found = attribute(sources, self._seat, self._others, rate_hz=rate_hz if named else None)
        direction = found.direction and replace(found.direction, array=self._array)
        return replace(found, direction=direction)

    def _lasting(self, label: str, now: Attribution) -> Attribution:
        """Whose a fault has been, where the latest windows may no longer show it."""
        own, foreign = self._counts[label, True], self._counts[label, False]
        if now.own and now.direction:
            return now
        # More than a trail's length is no accident. But a few in a thousand windows may be.
        if own > (MOST_WINDOWS + foreign // 10 if now.direction else foreign):
            return self._latest[label, True]
        return now if now.direction else self._latest.get((label, False), now)

    def _worst(self, each: list[Findings]) -> Findings:
        verdict, heard = max(each, key=lambda findings: severity(findings.verdict))
        if self._dead and verdict.state is not State.UNKNOWN:
            verdict = wording.without_microphones(verdict, self._dead)
        return Findings(verdict, heard)
