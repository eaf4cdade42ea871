"""One bearing, listened to with an array."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.array import wording
from listenstick.diagnosis.array.attribution import Attribution, Seat, attribute
from listenstick.diagnosis.array.combining import severity
from listenstick.diagnosis.array.cyclic import Cyclic, cyclic_of, cyclic_sources
from listenstick.diagnosis.array.field import Beam, Field, SharedFields
from listenstick.diagnosis.array.geometry import MICROPHONES_M, Aim
from listenstick.diagnosis.array.scan import Scan, Sweep
from listenstick.diagnosis.listener import Listener
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.verdict import State, Verdict

_PLAIN = -1  # a sweep's row for one microphone
_RECENT_S, _MOST_RECENT = 12.0, 4  # of the windows that a direction is drawn from
_COMB = 25.0  # a sweep's strength that noise seldom reaches
_BETTER = 1.2  # the second ear listens while it hears this much more than the first
_PATIENCE = 8  # windows for which it carries on after that
_SAME_RATE = 0.01
_MOST_SOURCES = 3


@dataclass(frozen=True)
class _Window:
    field: Field
    envelope: Floats  # the spectrum that shows the bearing's lines best
    cyclic: dict[int, Cyclic]  # by rate, as far as asked for

    def at(self, rate_hz: float) -> Cyclic:
        key = round(np.log(rate_hz) / _SAME_RATE)
        if key not in self.cyclic:
            self.cyclic[key] = cyclic_of(self.field, self.envelope, rate_hz)
        return self.cyclic[key]


class ArrayListener:
    """Listens with a beam and with one microphone, and keeps the faults that are this bearing's.

    The first ear never rests: the beam if the bearing has a direction, else the microphone. The
    other is woken only while a cheap scan shows that it hears more. That saves time and chances
    of a false alarm, and no beam can lose what one microphone plainly hears.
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
        self.seat = seat
        self._others, self._array = others, array
        self._fields = fields or SharedFields()
        self._first, self._second = Listener(seat.bearing, model), Listener(seat.bearing, model)
        self.window_s = self._first.window_s
        self._scan = Scan(seat.bearing, _candidates(seat.aim))
        count = min(max(int(_RECENT_S / self.window_s), 1), _MOST_RECENT)
        self._recent: deque[_Window] = deque(maxlen=count)
        self._stale = False  # those windows lie before a gap, and serve only the summary
        self._awake = 0  # windows left for the second ear
        self._dead: list[int] = []
        # For the summary, whose worst minute may be long past.
        self._latest: dict[tuple[str, bool], Attribution] = {}
        self._counts: Counter[tuple[str, bool]] = Counter()

    def reset(self) -> None:
        self._first.reset()
        self._second.reset()
        self._scan.reset()
        self._awake = 0
        self._stale = True

    def add(self, samples: Floats, rate_hz: float) -> Verdict:
        return self._listen(samples, rate_hz, Listener.add)

    def hear(self, samples: Floats, rate_hz: float) -> Verdict:
        return self._listen(samples, rate_hz, Listener.hear)

    def summary(self) -> Verdict:
        return self.findings()[0]

    def findings(self) -> tuple[Verdict, dict[str, Attribution]]:
        """The summary, and whose each fault heard is, with those of other bearings."""
        heard = self._worth_attributing(self._first.summary(), self._second.summary())
        return self._worst(
            [
                (v, {label: self._lasting(label, now) for label, now in self._attribute(v).items()})
                for v in heard
            ]
        )

    def _listen(
        self, samples: Floats, rate_hz: float, judge: Callable[[Listener, Floats, float], Verdict]
    ) -> Verdict:
        now = self._fields.of(samples, rate_hz)
        if now is None:
            return judge(self._first, samples, rate_hz)
        self._dead = [each for each in range(len(MICROPHONES_M)) if each not in now.microphones]
        sweep = self._scan.add(now)
        beam = int(sweep.strengths[:_PLAIN].argmax())
        if self._stale:
            self._recent.clear()
            self._stale = False
        self._recent.append(_Window(now, sweep.envelopes[beam] + sweep.envelopes[_PLAIN] / 4, {}))
        # The beam that hears most of a neighbour's fault is the worst for this bearing.
        drowned = self._is_a_neighbours(sweep)
        first, second = (0 if drowned else beam, _PLAIN) if self.seat.aim else (_PLAIN, beam)

        def sound(window: Field, row: int) -> Floats:
            return window.plain() if row == _PLAIN else window.steered(self._scan.beams[row])

        verdicts = [judge(self._first, sound(now, first), now.rate_hz)]
        asleep = not self._awake
        self._awake = max(self._awake - 1, 0)
        if not drowned and sweep.strengths[second] > max(_COMB, _BETTER * sweep.strengths[first]):
            self._awake = _PATIENCE
        if self._awake:
            if asleep:
                self._second.reset()
                for past in list(self._recent)[:-1]:
                    self._second.add(sound(past.field, second), past.field.rate_hz)
            verdicts.append(judge(self._second, sound(now, second), now.rate_hz))
        found = [(v, self._attribute(v)) for v in self._worth_attributing(*verdicts)]
        verdict, attributions = self._worst(found)
        for label, each in attributions.items():
            if each.direction:
                self._latest[label, each.own] = each
                self._counts[label, each.own] += 1
        return verdict

    def _is_a_neighbours(self, sweep: Sweep) -> bool:
        """Whether the strongest comb comes from another bearing."""
        best = sweep.strengths.argmax()
        if self.seat.aim is None or not self._others or sweep.strengths[best] < _COMB:
            return False
        return self._whose(float(sweep.rates_hz[best]), named=True).owner is not None

    def _worth_attributing(self, first: Verdict, second: Verdict | None = None) -> list[Verdict]:
        # A beam that seeks out impacts finds some in any plant, so it must name a part if it can.
        bearing = self.seat.bearing
        seeking = self.seat.aim is None and bearing.orders is not None and bearing.rpm is not None
        if second and (second.faults or (second.state.flagged and not seeking)):
            return [first, second]
        return [first]

    def _attribute(self, verdict: Verdict) -> dict[str, Attribution]:
        if verdict.impacts_hz and not verdict.faults:
            return {wording.IMPACTS: self._whose(verdict.impacts_hz, named=False)}
        found = {}
        for fault in verdict.faults:
            lines = [line for line in verdict.lines if line.fault == fault]
            tallest = max(lines, key=lambda line: line.db, default=None)
            rate_hz = tallest.found_hz / tallest.harmonic if tallest else None
            found[fault] = self._whose(rate_hz, named=True)
        return found

    def _whose(self, rate_hz: float | None, *, named: bool) -> Attribution:
        sources = []
        if rate_hz and self._recent:
            most = min(1 + len(self._others), _MOST_SOURCES) if self.seat.aim else 1
            sources = cyclic_sources([window.at(rate_hz) for window in self._recent], most=most)
        found = attribute(sources, self.seat, self._others, rate_hz=rate_hz if named else None)
        return replace(
            found, direction=found.direction and replace(found.direction, array=self._array)
        )

    def _lasting(self, label: str, now: Attribution) -> Attribution:
        """Whose a fault has been, where the latest windows no longer show it."""
        own, foreign = self._counts[label, True], self._counts[label, False]
        if now.own and now.direction:
            return now
        if own > _MOST_RECENT or (own > foreign and not now.direction):
            return self._latest[label, True]
        return now if now.direction else self._latest.get((label, False), now)

    def _worst(
        self, heard: list[tuple[Verdict, dict[str, Attribution]]]
    ) -> tuple[Verdict, dict[str, Attribution]]:
        judged = [(wording.attributed(v, by, self.seat) if by else v, by) for v, by in heard]
        verdict, found = max(judged, key=lambda pair: severity(pair[0]))
        if self._dead and verdict.state is not State.UNKNOWN:
            verdict = wording.without_microphones(verdict, self._dead)
        return verdict, found


def _candidates(aim: Aim | None) -> list[Beam]:
    """The beams to scan. With an aim, the first is the likeliest to shut out a neighbour."""
    if aim is None:
        return [
            *(Beam(azimuth, 20) for azimuth in range(0, 360, 30)),
            *(Beam(azimuth, 55) for azimuth in range(45, 360, 90)),
            *(Beam(azimuth, 25, broad=True) for azimuth in range(0, 360, 45)),
            Beam(0, 90, broad=True),
        ]
    elevations_deg = [20, 55] if aim.elevation_deg is None else [aim.elevation_deg]
    return [
        Beam(aim.azimuth_deg, elevation_deg, broad)
        for broad in (False, True)
        for elevation_deg in elevations_deg
    ]
