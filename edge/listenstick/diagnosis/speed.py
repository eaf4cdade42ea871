"""The true speed of each shaft, and whether the sound bears it out.

The stated speed gives one hypothesis. Each other speed that has lines of its own, from about half
to double, gives another. The one that accounts best for all the plain lines is taken.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import shaft
from listenstick.diagnosis.hypotheses import Hypothesis, LinePoints, best_hypothesis
from listenstick.diagnosis.shaft import CONFIRMING, Pattern, PlainLines
from listenstick.diagnosis.spectra import Spectra
from listenstick.examination import Speed
from listenstick.machine.bearing import CAGE_ORDERS, Bearing, Orders, supplies_of

SLOWEST, FASTEST = 0.87, 1.14  # of the nominal speed
_OTHER_SPEEDS = (0.45, 2.2)  # a pole pair more or less, a 50 Hz plate at 60 Hz, a forgotten belt
_POINTS_PER_ERROR = 50.0  # most stated speeds are nearly right
_TACHOMETER = 0.003  # the deviation of a speed that the user measured, as a share
_BELT_SLIP = 0.006  # that of a ratio between two shafts
_SAME_SPEED = 0.006
_CAGE_SLIP = 0.02
_LOW_TONES = 12.5  # orders
_MOST_TRIED, _MOST_RIVALS = 8, 2
# In natural logarithms of the odds. Against a speed outside what was stated, where that has no
# lines of its own and where it has; and for a family that falls on a defect frequency.
_MISSTATED, _MISSTATED_THOUGH_HEARD, _ON_A_DEFECT = 4.0, 14.0, 6.0
_CONFIRMING_ANOTHER = CONFIRMING + 2  # since it is one of seven times as many speeds
_STILL_HEARD = 2.5  # at one speed that is known, noise seldom gives as much
_NEARBY = 1 + _SAME_SPEED * np.linspace(-1, 1, 5)
_UNLIKELIER = 2.0  # than another bearing's inside, in logarithms of the odds
_SIDES = np.array([-3, -2, -1, 1, 2, 3])

_Span = tuple[float, float]  # the speeds that were stated, in bins


@dataclass(frozen=True)
class _Heard:
    """One set of spectra, as the search reads it."""

    points: LinePoints
    lines: PlainLines
    series: list[float]  # the spacings of the harmonic series among the lines, plainest first


@dataclass(frozen=True)
class _Finalist:
    hypothesis: Hypothesis
    speed: float  # as its own lines give it
    support: float
    score: float  # how well it accounts for all the plain lines


def find_speeds(spectra: Spectra, bearings: Sequence[Bearing]) -> list[Speed | None]:
    """For each bearing on one sensor. The plainest shaft leads, and those tied to it follow."""
    spans = {n: _stated(spectra, bearing) for n, bearing in enumerate(bearings) if bearing.rpm}
    if not spans:
        return [None] * len(bearings)
    supplies_hz = supplies_of(bearings)
    lines, ends = shaft.plain_lines(spectra, supplies_hz), np.array([*spans.values()])
    low, high = _OTHER_SPEEDS[0] * CAGE_ORDERS[0] * ends.min(), _OTHER_SPEEDS[1] * ends.max()
    series = shaft.heard_series(lines, low, high, apart=_SAME_SPEED)
    heard = _Heard(LinePoints.of(spectra, supplies_hz), lines, series)

    def search(numbers: Sequence[int]) -> dict[int, _Finalist]:
        @cache  # bearings that differ only in name give the same
        def once(bearing: Bearing, span: _Span) -> _Finalist:
            return _search(heard, bearing, span, [*spans.values()])

        return {n: once(replace(bearings[n], name=""), spans[n]) for n in numbers}

    found: dict[int, Speed] = {}
    left = search([*spans])
    while left:
        first = max(left, key=lambda n: left[n].score - _cost(left[n].hypothesis))
        leader, lead = bearings[first], left.pop(first)
        found[first] = _speed(lead, lines, leader, spans[first], spectra.bin_hz)
        for n in [n for n in left if bearings[n].tied_to(leader)]:
            del left[n]
            found[n] = _following(
                heard.points, bearings[n], leader, found[first], lead.hypothesis, spectra.bin_hz
            )
        if not left:
            break
        points = heard.points
        if lead.hypothesis.candidate:  # or another speed would be bent to fit this fault
            points = points.without(_fault_lines(lead.hypothesis))
        if found[first].measured and not any(_within(lead.speed, spans[n]) for n in left):
            points = points.without_series(lead.speed)  # or would make a fault of this shaft
        if points is not heard.points:
            heard = replace(heard, points=points)
            left = search([*left])
    return [found.get(n) for n in range(len(bearings))]


def still_heard(spectra: Spectra, shaft_hz: float) -> bool:
    """Whether a speed that was confirmed a moment ago has some of its lines in these spectra."""
    return _exact(shaft.plain_lines(spectra), shaft_hz / spectra.bin_hz)[1] >= _STILL_HEARD


def _stated(spectra: Spectra, bearing: Bearing) -> _Span:
    """On a ramp, the stated speed may be that of any moment heard."""
    assert bearing.rpm
    low = bearing.rpm / 60 / spectra.bin_hz / spectra.speeds[1]
    return low, (bearing.top_rpm or bearing.rpm) / 60 / spectra.bin_hz / spectra.speeds[0]


def _search(heard: _Heard, bearing: Bearing, span: _Span, all_spans: Sequence[_Span]) -> _Finalist:
    if bearing.rpm_measured:
        return _finalist(heard, bearing, _near(heard.points, bearing, span, _TACHOMETER))
    speeds = _grid(SLOWEST * span[0], FASTEST * span[1])
    prior = -_POINTS_PER_ERROR * np.abs(speeds / np.clip(speeds, *span) - 1)
    stated = best_hypothesis(heard.points, bearing, speeds, prior)
    rivals = [
        _finalist(heard, bearing, _near(heard.points, bearing, (speed, speed), _SAME_SPEED / 6))
        for speed in _rival_speeds(heard, bearing, stated.strongest, span, all_spans)
        if abs(speed / stated.shaft - 1) > _SAME_SPEED
    ]
    finalists = [_finalist(heard, bearing, stated)]
    finalists += [
        f for f in rivals if _within(f.hypothesis.shaft, span) and f.support >= CONFIRMING
    ]
    confirmed = [each.speed for each in finalists if each.support >= CONFIRMING]
    cost = _MISSTATED_THOUGH_HEARD if confirmed else _MISSTATED
    for rival in rivals:
        # Twice a speed does not account for the odd harmonics that have borne that out.
        doubled = any(abs(rival.speed / speed - 2) < 2 * _SAME_SPEED for speed in confirmed)
        if rival.support >= _CONFIRMING_ANOTHER and not doubled:
            finalists.append(replace(rival, score=rival.score - cost))
    return max(finalists, key=lambda each: each.score)


def _rival_speeds(
    heard: _Heard, bearing: Bearing, family: float, span: _Span, all_spans: Sequence[_Span]
) -> list[float]:
    """The likeliest few in all, and the likeliest within the span.

    They are those with lines of their own, and those at which the strongest family is a defect.
    """
    low, high, orders = _OTHER_SPEEDS[0] * span[0], _OTHER_SPEEDS[1] * span[1], bearing.orders
    seeds = [
        speed
        for n, speed in enumerate(heard.series)
        if low < speed < high and not _is_overtone(heard.lines, speed, heard.series[:n])
    ][:_MOST_TRIED]
    if orders:
        defects = [family / order for order in (orders.bpfo, orders.bpfi, 2 * orders.bsf)]
        seeds += [_exact(heard.lines, speed)[0] for speed in defects if low < speed < high]
    speeds: list[float] = []
    for speed in seeds:
        # Another bearing's shaft is no sign that this one's speed was misstated.
        foreign = not _within(speed, span) and any(_within(speed, other) for other in all_spans)
        if not foreign and all(abs(speed / other - 1) > _SAME_SPEED for other in speeds):
            speeds.append(speed)
    speeds.sort(key=lambda speed: -shaft.accounted(heard.lines, _running(heard, speed, orders)))
    within = [speed for speed in speeds if _within(speed, span)]
    return list(dict.fromkeys(speeds[:_MOST_RIVALS] + within[:1]))


def _is_overtone(lines: PlainLines, speed: float, plainer: Sequence[float]) -> bool:
    """Whether its lines are only some of a slower series', such as a valve's or a cage's."""
    if shaft.low_tones(lines, speed).max() >= CONFIRMING:  # it has a tone of its own
        return False
    ratios = (speed / slower for slower in plainer)
    return any(r > 1.5 and abs(r / round(r) - 1) < _SAME_SPEED / 3 for r in ratios)


def _following(
    points: LinePoints,
    bearing: Bearing,
    leader: Bearing,
    lead: Speed,
    led: Hypothesis,
    bin_hz: float,
) -> Speed:
    ratio = bearing.ratio / leader.ratio
    tied = ratio * lead.shaft_hz / bin_hz
    if ratio != 1:  # or the belt would seem to slip until its harmonics met the leader's
        points = points.without_series(lead.shaft_hz / bin_hz)
    deviation = _BELT_SLIP if ratio != 1 else 1e-9
    own = _near(points, bearing, (tied, tied), deviation)
    same = led.candidate and abs(own.family / led.family - 1) < _SAME_SPEED
    if same and _cost(own) > _cost(led) + _UNLIKELIER:  # only an unusual make could own it too
        own = _near(points.without(_fault_lines(led)), bearing, (tied, tied), deviation)
    return replace(
        lead,
        shaft_hz=own.shaft * bin_hz,
        margin=own.margin,
        orders=_fitted(own, own.shaft, bearing),
        unfitted=own.candidate.orders if own.candidate else None,
    )


def _near(points: LinePoints, bearing: Bearing, span: _Span, deviation: float) -> Hypothesis:
    speeds = _grid(span[0] * (1 - 5 * deviation), span[1] * (1 + 5 * deviation))
    prior = -0.5 * ((speeds / np.clip(speeds, *span) - 1) / deviation) ** 2
    return best_hypothesis(points, bearing, speeds, prior)


def _grid(low: float, high: float) -> Floats:
    """So close that the sixteenth harmonic misses no bin. Its middle is one of them."""
    side = math.floor(8 * (high - low))
    return (low + high) / 2 + np.arange(-side, side + 1) / 16


def _within(speed: float, span: _Span) -> bool:
    return SLOWEST * span[0] <= speed <= FASTEST * span[1]


def _speed(
    found: _Finalist, lines: PlainLines, bearing: Bearing, span: _Span, bin_hz: float
) -> Speed:
    hypothesis, confirmed = found.hypothesis, found.support >= CONFIRMING
    speed = found.speed if confirmed else hypothesis.shaft
    # The lines of a component that the user has named are the machine's own too.
    named = np.array([row.order * speed for row in bearing.components if not row.tolerance])
    confirmed |= bool((shaft.support(lines, named) >= CONFIRMING).any())
    return Speed(
        shaft_hz=speed * bin_hz,
        measured=confirmed or bearing.rpm_measured,
        margin=hypothesis.margin,
        orders=_fitted(hypothesis, speed, bearing),
        support=found.support,
        misstated=not _within(hypothesis.shaft, span),
        unfitted=hypothesis.candidate.orders if hypothesis.candidate else None,
    )


def _fitted(found: Hypothesis, speed: float, bearing: Bearing) -> Orders | None:
    return found.candidate.fitted(found.family / speed) if found.candidate else bearing.orders


def _finalist(heard: _Heard, bearing: Bearing, found: Hypothesis) -> _Finalist:
    lines = heard.lines
    speed, support = _exact(lines, found.shaft)
    # A race's lines beside the shaft's pass for those of a slightly different speed, above all
    # in the envelope. The sound's own low tones are the better witness.
    others = lines.without(_family(found)) if found.candidate else lines
    by_tones, tones_support = _exact(others.tones(below=_LOW_TONES * found.shaft), found.shaft)
    if tones_support >= CONFIRMING and abs(by_tones / speed - 1) > _SAME_SPEED / 6:
        speed = by_tones
    support = max(support, tones_support)
    patterns = [*_running(heard, speed, _fitted(found, speed, bearing)), lines.series(found.family)]
    if found.candidate:
        sidebands = _sidebands(found), found.family / _SIDES.size
        patterns.append(sidebands)
        if found.candidate.fault in ("inner", "outer"):  # they are spaced by the speed itself
            support += shaft.accounted(lines.without(lines.series(found.shaft)[0]), [sidebands])
    score = shaft.accounted(lines, patterns) + float(shaft.low_tones(lines, speed).sum())
    return _Finalist(found, speed, support, score + min(max(found.margin, 0), _ON_A_DEFECT))


def _exact(lines: PlainLines, speed: float) -> tuple[float, float]:
    """The best supported speed that is much the same as this one, and its support."""
    near = shaft.refined(lines, speed * _NEARBY)
    near = np.append(speed, near[np.abs(near / speed - 1) < 1.5 * _SAME_SPEED])
    supports = shaft.own_support(lines, near)
    # The first is only where a search left it, so it must be plainly better to stand.
    best = int((supports - np.eye(1, near.size)[0]).argmax())
    return float(near[best]), float(supports[best])


def _running(heard: _Heard, speed: float, orders: Orders | None) -> list[Pattern]:
    """The shaft's harmonics, and the cage's as each ring sees it, which sound bearings have too."""
    low, high = CAGE_ORDERS
    if orders:
        low, high = (min(orders.ftf, 1 - orders.ftf) * (1 + side * _CAGE_SLIP) for side in (-1, 1))
    seen = (rate for spacing in heard.series for rate in (spacing, speed - spacing, spacing / 2))
    cage = next((rate for rate in seen if low < rate / speed < high), None)
    return [heard.lines.series(s) for s in ([speed, cage, speed - cage] if cage else [speed])]


def _cost(found: Hypothesis) -> float:
    return found.candidate.cost if found.candidate else 0.0


def _fault_lines(found: Hypothesis) -> Floats:
    return np.concatenate([_family(found), _sidebands(found)])


def _family(found: Hypothesis) -> Floats:
    return found.family * np.arange(1.0, 13)


def _sidebands(found: Hypothesis) -> Floats:
    assert found.candidate
    order = found.candidate.orders.row(found.candidate.fault).sidebands[0]
    return np.ravel(np.abs(np.add.outer(_family(found)[:5], order * found.shaft * _SIDES)))
