"""What has grown at either end of the spectrum, and which condition of the machine that shows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.baseline.comparison import DEVIATIONS, Leeway
from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.baseline.identity import tones_gain_db
from listenstick.diagnosis.measure.ends import TONE_EDGES_HZ, TREBLE_EDGES_HZ, Ends
from listenstick.diagnosis.measure.levels import gain_db
from listenstick.diagnosis.measure.signature import Signature
from listenstick.examination import Change, Departure, Examination, Extent, Identity, Quantity
from listenstick.machine.bearing import FASTEST, SLOWEST
from listenstick.machine.rows import on_mains
from listenstick.machine.speeds import Within, same_speed
from listenstick.results import MachineCondition

# Analysts act on a 1× that has grown two- or threefold. Its harmonics vary more with the load.
_GROWN_DB = np.array([10.0, 12.0, 12.0, 12.0])
_MOVED_DB = 6.0  # more, for a sensor that is held: a tone has peaks and troughs about a room
_MISALIGNED_DB = -6.0  # the least of 2× over 1×
_DRY_DB = 8.0  # the rise at which ultrasound practice calls for lubricant
_BODY_BANDS = 14  # of the third octaves; they end at 2.2 kHz
_SHARP_DB = 1.5
_SPEED_ERROR = 0.01


def with_symptoms(
    departure: Departure,
    examination: Examination,
    heard: Signature,
    usual: Sequence[Condition],
    leeway: Leeway,
) -> Departure:
    """A symptom must stand out from every `usual` sound, beyond the rise of all bands."""
    usual = [each for each in usual if each.tones_db]
    if not (heard.ends and usual) or departure.extent is Extent.AT_REST:
        return departure
    gains_db = _gains_db(heard, usual)
    if departure.by_work or leeway is Leeway.NONE:  # a quieter machine makes no tone grow
        gains_db = np.maximum(gains_db, 0)
    changes = _low_orders(heard.ends, usual, gains_db, examination, leeway)
    if not departure.by_work and (treble := _treble(heard.ends, usual, gains_db)):
        # Lines alone are no impacts until they have grown in full: a hiss swells once a turn too.
        struck = departure.struck or any(
            change.quantity is Quantity.IMPULSIVENESS for change in departure.changes
        )
        new = any(not finding.in_baseline for finding in examination.findings)
        smooth = not (struck or new) and heard.ends.treble_sharpness_db < _SHARP_DB
        changes.append(replace(treble, condition=MachineCondition.FRICTION) if smooth else treble)
    # A fault adds to the machine's sound. But a phone's gain is set by the fault too.
    if departure.identity is Identity.UNLIKE and leeway is Leeway.NONE:
        changes = list(unnamed(changes))
    if not changes:
        return departure
    db = max(change.db for change in changes)
    return replace(
        departure,
        symptom_db=db + float(gains_db.mean()) if db >= departure.health_db else None,
        extent=max(departure.extent, Extent.SMALL),
        health_db=round(max(departure.health_db, db), 1),
        changes=tuple(sorted((*departure.changes, *changes), key=lambda change: -change.db)),
        only_louder=False,
    )


def unnamed(changes: Sequence[Change]) -> tuple[Change, ...]:
    return tuple(replace(change, condition=None) for change in changes)


def may_have_symptoms(
    examination: Examination, heard: Signature, usual: Sequence[Condition], leeway: Leeway
) -> bool:
    """Whether a low order has grown by more than the machine's higher tones.

    Work raises the bands by any amount, and may leave the tones as they were.
    """
    usual = [each for each in usual if each.tones_db]
    if not (heard.ends and usual and (shaft_hz := _shaft_hz(heard.ends, examination, usual))):
        return False
    above_hz = (_GROWN_DB.size + 0.5) * shaft_hz
    tones_db = [tones_gain_db(heard.ends, each, above_hz=above_hz) for each in usual]
    gains_db = np.minimum(np.maximum(_gains_db(heard, usual), 0), tones_db)
    gains_db = np.maximum(gains_db, 0) if leeway is Leeway.NONE else gains_db
    return bool(_low_orders(heard.ends, usual, gains_db, examination, leeway))


def unbalance_rise_db(speed_ratio: float) -> float:
    """It pulls with the square of the speed."""
    return 40 * math.log10(speed_ratio)


def _gains_db(heard: Signature, usual: Sequence[Condition]) -> Floats:
    """Under the treble, where a hiss would pass for gain."""
    return np.array([gain_db(heard.levels_db[0, :_BODY_BANDS], each.levels_db) for each in usual])


def _low_orders(
    ends: Ends,
    usual: Sequence[Condition],
    gains_db: Floats,
    examination: Examination,
    leeway: Leeway,
) -> list[Change]:
    if (shaft_hz := _shaft_hz(ends, examination, usual)) is None:
        return []
    orders_hz = shaft_hz * np.arange(1, _GROWN_DB.size + 1)
    now_db = np.array([_tone_db(ends, hz) for hz in orders_hz])
    learned = np.array([_learned_db(each, orders_hz, examination) for each in usual])
    rises_db = now_db - learned[:, 0] - gains_db[:, None]
    least_db = _GROWN_DB + _MOVED_DB * (leeway is Leeway.SPOT)
    grown = (rises_db >= np.maximum(least_db, DEVIATIONS * learned[:, 1])).all(axis=0)

    def change(index: int, condition: MachineCondition) -> Change:
        db, hz = float(rises_db[:, index].min()), (float(orders_hz[index]),)
        return Change(Quantity.ORDER, db, hz, order=index + 1, condition=condition)

    if grown.sum() > 2 and grown[-1]:  # misalignment seldom reaches beyond 3×
        return [change(int(n), MachineCondition.LOOSENESS) for n in np.flatnonzero(grown)]
    changes = [change(0, MachineCondition.IMBALANCE)] if grown[0] else []
    if grown[1] and (not grown[0] or now_db[1] - now_db[0] >= _MISALIGNED_DB):
        changes.append(change(1, MachineCondition.MISALIGNMENT))
    return changes


def _shaft_hz(ends: Ends, examination: Examination, usual: Sequence[Condition]) -> float | None:
    """The likeliest speed. With no search at all, the tallest tone near the stated one serves.

    One tone measures no speed, but it may be all that an unbalanced rotor sounds.
    """
    stated = examination.bearing.rpm
    if not stated or examination.speed_lost:
        return None
    if examination.speed:
        return examination.speed.shaft_hz
    ratios = ends.plain_hz * 60 / stated
    near = (ratios >= SLOWEST) & (ratios <= FASTEST) & ~on_mains(ends.plain_hz)
    if near.any():
        return float(ends.plain_hz[near][ends.plain_db[near].argmax()])
    learned = (rpm for each in usual for rpm in each.rpm if SLOWEST <= rpm / stated <= FASTEST)
    return next(learned, stated) / 60


def _tone_db(ends: Ends, hz: float) -> float:
    near = np.abs(ends.plain_hz - hz) < max(_SPEED_ERROR * hz, 0.15)
    # A motor runs just under a divisor of the mains, whose hum comes and goes with other loads.
    near &= ~on_mains(ends.plain_hz) | on_mains(np.array([hz]))
    return float(ends.plain_db[near].max(initial=-np.inf))


def _learned_db(usual: Condition, orders_hz: Floats, examination: Examination) -> Floats:
    """For each order, the most that it can have had at this speed, and the spread of that."""
    rpm = 60 * orders_hz[0]
    own = [each for each in usual.rpm if same_speed(each, rpm, Within.FIXED_SPEED)]
    ratio = min(own, key=lambda each: abs(each - rpm), default=rpm) / rpm
    faster_db = max(-unbalance_rise_db(ratio), 0)
    # Unless both speeds were measured, the shaft's tones may have lain anywhere near.
    measured = examination.rpm and own and round(examination.bearing.rpm or 0, 2) not in own
    slowest, fastest = (0.98, 1.02) if measured else (SLOWEST, FASTEST)
    found = np.full((2, orders_hz.size), np.inf)
    for n, hz in enumerate(orders_hz):
        span_hz = hz * min(slowest, 0.98 * ratio), hz * max(fastest, 1.02 * ratio)
        low, high = np.searchsorted(TONE_EDGES_HZ, span_hz)
        if low > 0 and high <= len(usual.tones_db):
            at = low - 1 + int(np.argmax(usual.tones_db[low - 1 : high]))
            found[:, n] = usual.tones_db[at] + faster_db, usual.tones_spread_db[at]
    return found


def _treble(ends: Ends, usual: Sequence[Condition], gains_db: Floats) -> Change | None:
    """The bands in which the noise has risen, if two in a row have."""
    bands = min(ends.treble_db.size, *(len(each.treble_db) for each in usual))
    usual_db = np.array([each.treble_db[:bands] for each in usual])
    rises_db = ends.treble_db[:bands] - usual_db - gains_db[:, None]
    spreads_db = np.array([each.treble_spread_db[:bands] for each in usual])
    risen = (rises_db >= np.maximum(_DRY_DB, DEVIATIONS * spreads_db)).all(axis=0)
    if not (risen[1:] & risen[:-1]).any():
        return None
    first, *_, last = np.flatnonzero(risen)
    edges_hz = float(TREBLE_EDGES_HZ[first]), float(TREBLE_EDGES_HZ[last + 1])
    return Change(Quantity.HISS, float(np.median(rises_db.min(axis=0)[risen])), edges_hz)
