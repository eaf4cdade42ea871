"""One bearing in an array's sound: through a beam and through one microphone.

A beam that was found by itself counts only if it names a race or a ball, since it finds valves and
belts too.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from listenstick.diagnosis.analyser import ChannelAnalyser
from listenstick.diagnosis.array.attribution import BearingPosition, attribute
from listenstick.diagnosis.array.cyclic import BUFFERED_WINDOWS, WindowBuffer
from listenstick.diagnosis.array.direct import source_of_blows
from listenstick.diagnosis.array.geometry import MICROPHONES_M
from listenstick.diagnosis.array.scan import PLAIN, PLAIN_FAMILY, EnvelopePowers, Scan, Sweep
from listenstick.diagnosis.array.sound_field import SoundField, field_of
from listenstick.diagnosis.decision import decide
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.model import Model
from listenstick.examination import Examination
from listenstick.machine.bearing import SAME_RATE
from listenstick.results import Attribution, Cause, Finding

_BETTER = 1.2  # the second signal is examined for a family this much stronger than the first's
_PATIENCE = 8  # windows for which it is examined without naming a fault
_REST = 24  # windows for which the same family then cannot wake it
_MOST_SOURCES = 3


class ArrayAnalyser:
    """Examines a beam and one microphone, and says of each finding which bearing it comes from.

    The first signal is the beam if the bearing has a direction, and else the microphone. The other
    is woken when a cheap scan shows that it holds more. That saves time and chances of a false
    alarm, and no beam can lose what one microphone plainly hears.
    """

    def __init__(
        self,
        position: BearingPosition,
        model: Model,
        *,
        others: Sequence[BearingPosition],
        array: str,
        live: bool,
    ) -> None:
        self._position, self._others, self._array = position, others, array
        # Where either of two bearings has a direction, that says whose a family is, not the fit.
        heard = [
            replace(other.bearing, orders=None, estimate=None)
            if position.aim or other.aim
            else other.bearing
            for other in others
        ]
        self._first = ChannelAnalyser([position.bearing], model, others=heard, live=live)
        self._second = ChannelAnalyser([position.bearing], model, others=heard, live=live)
        self.window_s = self._first.window_s
        self._scan = Scan(position.bearing, position.aim)
        most = min(1 + len(others), _MOST_SOURCES) if position.aim else 1
        fed = position.bearing.machine_type.fed
        self._recent = WindowBuffer(self.window_s, most_sources=most, fed=fed)
        # Windows for which the second signal is examined or, below zero, rest; and what woke it.
        self._awake, self._woken_hz = 0, 0.0
        self._dead: tuple[int, ...] = ()
        # By fault and by whether it was this bearing's, since the worst minute may be long past.
        self._latest: dict[tuple[str | None, bool], Attribution] = {}
        self._counts: Counter[tuple[str | None, bool]] = Counter()

    def reset(self) -> None:
        self._first.reset()
        self._second.reset()
        self._scan.reset()
        self._recent.end()
        self._awake = 0

    def summary(self, plain: Examination | None) -> Examination:
        """Of everything heard. `plain` stands for the first signal's, where bearings share that."""
        each = [self._attributed(plain or self._first.summary()[0], lasting=True)]
        if self._counts_from_second(second := self._second.summary()[0]):
            each.append(self._attributed(second, lasting=True))
        return self._worst(each)

    def examine(
        self,
        heard: Measurement,
        field: SoundField | None,
        *,
        plain: Examination | None,
        powers: EnvelopePowers,
    ) -> Examination:
        """Take in a window of the four microphones, and its field if that can be steered."""
        if field is None:
            return plain or self._first.examine(heard)[0]
        self._dead = tuple(n for n in range(len(MICROPHONES_M)) if n not in field.microphones)
        sweep = self._scan.add(field, powers)
        beam = int(sweep.strengths[:PLAIN].argmax())
        self._recent.add(field, sweep.envelopes[beam] + sweep.envelopes[PLAIN] / 4)
        # The beam that hears most of a neighbour's fault is the worst for this bearing.
        drowned = self._is_a_neighbours(sweep)
        first, second = (0 if drowned else beam, PLAIN) if self._position.aim else (PLAIN, beam)
        better = sweep.strengths[second] > max(PLAIN_FAMILY, _BETTER * sweep.strengths[first])
        if better and not drowned:
            self._wake(heard, second, float(sweep.rates_hz[second]))

        each = []
        if self._awake > 0:
            found = self._second.examine(self._signal(heard, field, second))[0]
            if self._counts_from_second(found):
                each.append(self._attributed(found))
        named = bool(each and decide(each[0]).faults)
        self._count_down(named=named and better)
        if not (named and better):  # else the first signal could add nothing
            found = plain or self._first.examine(self._signal(heard, field, first))[0]
            each.insert(0, self._attributed(found))
        worst = self._worst(each)
        for finding in worst.findings:
            if (whose := finding.attribution) and whose.direction:
                self._latest[finding.fault, whose.own] = whose
                self._counts[finding.fault, whose.own] += 1
        return worst

    def _signal(self, heard: Measurement, field: SoundField, row: int) -> Measurement:
        if row == PLAIN:
            return _one_microphone(heard, field)
        return heard.of_beam(field.steered(self._scan.beams[row]), field.rate_hz)

    def _wake(self, heard: Measurement, row: int, family_hz: float) -> None:
        if self._awake > 0 or (self._awake < 0 and abs(family_hz / self._woken_hz - 1) < SAME_RATE):
            return
        self._awake, self._woken_hz = _PATIENCE, family_hz
        self._second.reset()
        for past in self._recent.fields[:-1]:
            x = past.plain() if row == PLAIN else past.steered(self._scan.beams[row])
            self._second.add(heard.of_beam(x, past.rate_hz))

    def _count_down(self, *, named: bool) -> None:
        if named:
            self._awake = _PATIENCE
        elif self._awake > 0:
            self._awake = self._awake - 1 or -_REST
        else:
            self._awake = min(self._awake + 1, 0)

    def _is_a_neighbours(self, sweep: Sweep) -> bool:
        """Whether the strongest family comes from another bearing."""
        best = sweep.strengths.argmax()
        if self._position.aim is None or not self._others or sweep.strengths[best] < PLAIN_FAMILY:
            return False
        return self._whose(float(sweep.rates_hz[best]), named=True).owner is not None

    def _counts_from_second(self, found: Examination) -> bool:
        bearing = self._position.bearing
        if self._position.aim or not (bearing.orders and bearing.rpm):
            return bool(found.findings)
        # A beam that seeks out impacts finds some in any plant, so it must name a part. And not
        # just the cage, whose slow rate is also that of valves and belts.
        return bool(set(decide(found).faults) - {"cage"})

    def _attributed(self, found: Examination, *, lasting: bool = False) -> Examination:
        findings = []
        for finding in found.findings:
            whose = self._whose(_plainest_rate_hz(finding), named=finding.fault is not None)
            whose = self._lasting(finding.fault, whose) if lasting else whose
            findings.append(replace(finding, attribution=whose))
        # What leaks in from another bearing is no doubt about this one.
        doubts = tuple(
            doubt
            for doubt in found.doubts
            if doubt.cause not in (Cause.FAINT_FAMILY, Cause.UNDECLARED_FAMILY)
            or self._whose(doubt.figures["rate_hz"], named=True).owner is None
        )
        return replace(found, findings=tuple(findings), doubts=doubts)

    def _whose(self, rate_hz: float | None, *, named: bool) -> Attribution:
        sources = self._recent.sources(rate_hz) if rate_hz else []
        if not (sources or named) and self._recent.fields:
            sources = source_of_blows(self._recent.fields[-1])
        found = attribute(sources, self._position, self._others, rate_hz=rate_hz if named else None)
        direction = found.direction and replace(found.direction, array=self._array)
        return replace(found, direction=direction)

    def _lasting(self, label: str | None, now: Attribution) -> Attribution:
        """Whose a fault has been, where the latest windows may no longer show it."""
        own, foreign = self._counts[label, True], self._counts[label, False]
        if now.own and now.direction:
            return now
        # More than the buffer's length is no accident. But a few in a thousand windows may be.
        if own > (BUFFERED_WINDOWS + foreign // 10 if now.direction else foreign):
            return self._latest[label, True]
        return now if now.direction else self._latest.get((label, False), now)

    def _worst(self, each: list[Examination]) -> Examination:
        return replace(max(each, key=_weight), dead_microphones=self._dead)


def _one_microphone(heard: Measurement, field: SoundField | None) -> Measurement:
    """The window's own measurement, which all bearings share, unless that microphone is broken."""
    if field is None or field.microphones[0] == heard.screened.faults.index(None):
        return heard
    return heard.of_beam(field.plain(), field.rate_hz)


def _plainest_rate_hz(finding: Finding) -> float | None:
    tallest = max(finding.lines, key=lambda line: line.db, default=None)
    return tallest.found_hz / tallest.harmonic if tallest else finding.rate_hz


def _together(found: list[Examination]) -> list[Examination]:
    """A shaft that is heard in one bearing's beam turns in its other bearings too."""
    heard = {each.bearing.rpm for each in found if each.rpm}
    return [
        each.without(Cause.NOT_HEARD_RUNNING) if each.bearing.rpm in heard else each
        for each in found
    ]


def _weight(found: Examination) -> tuple[int, bool, float]:
    decision = decide(found)
    tallest_db = max((line.db for f in decision.findings for line in f.lines), default=0.0)
    return decision.state.precedence, bool(decision.faults), tallest_db


class ArrayAnalysers:
    """Those of all of one array's bearings, with the face of a `ChannelAnalyser`."""

    def __init__(
        self, positions: Sequence[BearingPosition], model: Model, *, array: str, live: bool
    ) -> None:
        self._each = [
            ArrayAnalyser(
                p, model, others=[o for o in positions if o is not p], array=array, live=live
            )
            for p in positions
        ]
        self.window_s = self._each[0].window_s
        # With no directions, one microphone is the first signal of them all.
        shared = len(positions) > 1 and not any(p.aim for p in positions)
        bearings = [p.bearing for p in positions]
        self._plain = ChannelAnalyser(bearings, model, live=live) if shared else None
        self.signals = len(positions) + (1 if shared else len(positions))  # that may be examined

    def reset(self) -> None:
        for each in self._each:
            each.reset()
        if self._plain:
            self._plain.reset()

    def examine(self, heard: Measurement) -> list[Examination]:
        field = field_of(heard.screened.samples, heard.rate_hz)
        plains = self._plain.examine(_one_microphone(heard, field)) if self._plain else []
        powers: EnvelopePowers = {}
        pairs = zip_longest(self._each, plains)
        return _together([each.examine(heard, field, plain=p, powers=powers) for each, p in pairs])

    def summary(self) -> list[Examination]:
        plains = self._plain.summary() if self._plain else []
        return _together([each.summary(plain) for each, plain in zip_longest(self._each, plains)])

    def whose(self, bearing: str, rate_hz: float | None, named: bool) -> Attribution:
        """Where impacts come from, at a rate or at none, in the latest windows."""
        each = next(each for each in self._each if each._position.bearing.name == bearing)
        return each._whose(rate_hz, named=named)
