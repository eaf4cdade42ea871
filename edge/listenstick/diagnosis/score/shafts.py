"""The explanations for every shaft that one sensor hears. The best heard is explained first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.diagnosis.measure.peaks import Peaks
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.score.claims import DOUBT, Search, SpeedPrior
from listenstick.diagnosis.score.likelihood import HEARD, Explanation, Family, explain
from listenstick.diagnosis.score.rows import BELT_SLIP, rows_of
from listenstick.machine.bearing import TYPICAL_RPM, Bearing
from listenstick.machine.rows import HUM, OTHER_SHAFT, SHAFT

DECISIVE = 4.0  # the log odds by which one explanation must lead, or both are given

_SAME_SPEED = 0.02  # the share by which two explanations of the same lines may differ
_TACHOMETER = 0.003  # the deviation of a speed that the user measured, as a share


@dataclass(frozen=True)
class Shaft:
    """The bearings on one shaft, and the two explanations of what is heard."""

    bearings: tuple[Bearing, ...]
    stated: SpeedPrior
    faulty: Explanation
    sound: Explanation
    earlier: tuple[Family, ...]  # of the shafts before it, which are in both backgrounds
    led: bool  # its speed follows from that of a shaft that was measured

    @property
    def margin(self) -> float:
        return self.faulty.log_odds - self.sound.log_odds

    def best(self, *, named: bool = False) -> Explanation:
        """A chance family must not move the speed. One that the classifier has `named` may."""
        return self.faulty if named or self.margin > DECISIVE else self.sound

    def measured(self, found: Explanation) -> bool:
        """Whether its speed is heard. A defect's sidebands may have taken some of the shaft's."""
        support = max(found.support, self.sound.support * self.agree)
        return self._vouched or (support > HEARD and not self._beaten(found))

    @property
    def running(self) -> bool:
        """Whether the machine's own lines are heard, and not a defect's or a buzz's alone."""
        best = self.best()
        own = max(_own_log_odds(best), _own_log_odds(self.sound) * self.agree)
        heard = own + float(self.stated.log_odds(np.array(best.speed))) > HEARD
        # Hum is no proof that a two-pole motor turns.
        rivals = (rival for each in best.families if each.row.component for rival in each.rivals)
        hum = any(row.hz and short < DECISIVE for row, short in rivals) and not self.measured(best)
        return self._vouched or (heard and not (hum or self._beaten(best)))

    @property
    def _vouched(self) -> bool:
        return self.led or self.bearings[0].rpm_measured

    @property
    def agree(self) -> bool:
        return abs(self.faulty.speed / self.sound.speed - 1) < _SAME_SPEED

    def _beaten(self, found: Explanation) -> bool:
        """By the other explanation, at another speed."""
        lead = self.margin if found is self.sound else -self.margin
        return lead > DOUBT and not self.agree


def explain_shafts(
    spectra: Spectra, search: Search, bearings: Sequence[Bearing], reported: int
) -> list[Shaft]:
    """A shaft is left out if it has none of the first `reported` bearings, and no defect's rows."""
    groups: dict[object, tuple[Bearing, ...]] = {}
    for b in bearings:
        key = b.rpm, b.top_rpm, b.ratio, b.rpm_measured
        groups[key] = (*groups.get(key, ()), b)
    left = [*groups.values()]
    wanted = [g for g in left if any(b.orders or b in bearings[:reported] for b in g)]
    if len(wanted) > 1:
        wanted.sort(key=lambda group: -_heard(search, group[0], _stated(spectra, group[0])))

    shafts: list[Shaft] = []
    owned: list[tuple[SpeedPrior, Family]] = []
    given: list[Family] = []
    for group in wanted:
        left.remove(group)
        bearing, stated = group[0], _stated(spectra, group[0])
        leader = next((s for s in shafts if bearing.rpm and s.bearings[0].tied_to(bearing)), None)
        prior, led = stated, bool(leader and leader.measured(leader.best()))
        if leader and led:
            speed = leader.best().speed * bearing.ratio / leader.bearings[0].ratio
            prior = SpeedPrior(speed, speed, BELT_SLIP)
        # Two shafts that are said to turn alike may be one, or in step, and share their lines.
        earlier = [
            f for s, f in owned if led or not (f.row.component is SHAFT and _alike(s, stated))
        ]
        background = sum(
            (each.bumps for each in earlier), np.ones_like(search.peaks.at, np.float32)
        )
        rows = rows_of(group, tuple(other[0] for other in left))
        faulty, sound = explain(search, rows, prior, background, given)
        shafts.append(shaft := Shaft(group, stated, faulty, sound, tuple(earlier), led))
        # What is surely this shaft's goes into the background. Its defects stay open to rivals.
        own = [f for f in shaft.best().families if f.row.component and f.row.label != OTHER_SHAFT]
        owned += [(stated, each) for each in own if shaft.measured(shaft.best())]
        defects = [f for f in faulty.families if f.row.bearing in group and shaft.margin > -DOUBT]
        given += [replace(each, rivals=()) for each in defects]
    return shafts


def _alike(one: SpeedPrior, other: SpeedPrior) -> bool:
    return max(one.low, other.low) < (1 + _SAME_SPEED) * min(one.high, other.high)


def _own_log_odds(found: Explanation) -> float:
    """Of the rows known to turn in this machine. Once they are heard, a buzz in step adds."""
    known = sum(each.log_odds for each in found.families if each.row.component)
    buzz = sum(each.log_odds for each in found.families if each.row.order and each.row.label == HUM)
    return known + buzz * (known > HEARD)


def still_heard(peaks: Peaks, shaft_hz: float) -> bool:
    """At one speed that was measured a moment ago, fewer lines will do than in a search."""
    bearing, speed = Bearing(rpm=60 * shaft_hz), shaft_hz / peaks.bin_hz
    return _heard(Search(peaks), bearing, SpeedPrior(speed, speed, _TACHOMETER)) > HEARD / 8


def heard_speed(spectra: Spectra, bearing: Bearing) -> float | None:
    """In bins, by the shaft's own lines alone, if they are plain near the stated speed."""
    log_odds, speed = _best_speed(Search(spectra.peaks), bearing, _stated(spectra, bearing))
    return speed if log_odds > HEARD else None


def _heard(search: Search, bearing: Bearing, prior: SpeedPrior) -> float:
    return _best_speed(search, bearing, prior)[0]


def _best_speed(search: Search, bearing: Bearing, prior: SpeedPrior) -> tuple[float, float]:
    """The log odds of the shaft's own lines at the best speed near the stated one, and that."""
    if not bearing.rpm:
        return -np.inf, 0.0
    seeds = prior.possible(np.append(search.seeds / np.arange(1, 7), prior.low))
    speeds, log_odds = search.shafts(seeds, rows_of((bearing,)), np.ones_like(search.peaks.at))
    log_odds = np.where(prior.within(speeds), log_odds + prior.log_odds(speeds), -np.inf)
    return max([(-9.0, 0.0), *zip(log_odds.tolist(), speeds.tolist(), strict=True)])


def _stated(spectra: Spectra, bearing: Bearing) -> SpeedPrior:
    """On a ramp, the stated speed may be that of any moment heard."""
    rpm = bearing.rpm or TYPICAL_RPM
    low, high = rpm / spectra.speeds[1], (bearing.top_rpm or rpm) / spectra.speeds[0]
    per_rpm = 1 / 60 / spectra.bin_hz
    return SpeedPrior(low * per_rpm, high * per_rpm, _TACHOMETER * bearing.rpm_measured)
