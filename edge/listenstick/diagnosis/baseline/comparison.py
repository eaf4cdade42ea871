"""One window against the baseline. Only what is added counts: wear makes sound, run-in ends it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.baseline.identity import OTHER_SHAPE_DB, identify
from listenstick.diagnosis.baseline.lines import GROWN_DB, LineChanges, line_changes
from listenstick.diagnosis.measure.levels import (
    SAME_LEVEL_DB,
    STOPPED_BELOW_DB,
    distance_db,
    gain_db,
    rises_db,
    shared_bands,
)
from listenstick.diagnosis.measure.signature import EDGES_HZ, RINGING_EDGES_HZ, Signature
from listenstick.examination import Change, Departure, Extent, Identity, Quantity
from listenstick.machine.bearing import Bearing
from listenstick.machine.speeds import same_regime

# The floors stand for what a short learning cannot show.
RISE_DB = 5.0  # temperature and load move a band by a few dB
LOUDER_DB = 7.0  # all bands alike: a microphone at half the distance gives 6
SHARPER_DB = 3.0  # twice the kurtosis
LARGE_DB = 15.0
DEVIATIONS = 3.0  # of the spread seen while learning, where that is more than the floor
# New sound must be this share of the machine's own: twice that of a neighbour 10 dB below it.
_NEIGHBOUR = 0.2
# In an octave where the machine is faint, such a neighbour may add this much more.
_FAINT_DB = 12.0

RINGING = slice(int(np.searchsorted(EDGES_HZ, RINGING_EDGES_HZ[0])), None)  # of the bands

_DULL_DB = 8.0


class Leeway(IntEnum):
    """What may differ from the baseline without being a departure."""

    NONE = auto()
    GAIN = auto()  # of all bands alike, as at another speed
    SPOT = auto()  # the gain, and the place of a sensor that is held in a hand


@dataclass(frozen=True)
class Comparison:
    departure: Departure
    lines: LineChanges | None  # None where only levels could be compared
    usual: Condition  # what it was set against
    rise_db: float  # of the levels alone
    ringing_change_db: Floats  # of each band in which impacts ring
    as_impulsive: bool  # what impacts last are no sharper than when it was learned
    silent: bool = False  # an array hears nothing from the bearings any more
    unlearned_load: bool = False  # low orders have grown, as a load makes them
    unlearned_speed: bool = False  # what departs may be only that
    gain_db: float = 0.0  # that was taken out first


def at_speed(
    conditions: Sequence[Condition], bearing: Bearing, rpm: float | None
) -> list[Condition]:
    """The conditions that were learned at this speed, or may have been."""
    return [
        condition
        for condition in conditions
        if any(same_regime(bearing, rpm, learned) for learned in condition.rpm or [None])
    ]


def sounding_alike(conditions: Sequence[Condition], heard: Signature) -> list[Condition]:
    """Those of unsure speed whose lines and levels are heard."""
    return [
        condition
        for condition in conditions
        if heard.spectra
        and condition.envelope
        and condition.rpm_unsure
        and abs(gain_db(heard.levels_db[0], condition.levels_db)) < SAME_LEVEL_DB
        and line_changes(condition.envelope, heard.spectra.peaks).still_there
    ]


def compare(
    heard: Signature, conditions: Sequence[Condition], *, turning: bool = False
) -> Comparison:
    """Against the most similar condition: the loudest would hide a fault at a lower speed.

    `turning` says that the shaft itself was heard.
    """
    usual = min(conditions, key=lambda each: distance_db(heard.levels_db[0], each.levels_db))
    bands = min(heard.levels_db.shape[1], len(usual.levels_db))
    now_db, usual_db = heard.levels_db[:, :bands], np.array(usual.levels_db[:bands])
    spread_db = np.array(usual.levels_spread_db[:bands])
    change_db = now_db[0] - usual_db
    loudness_db = _total_db(now_db[0]) - _total_db(usual_db)

    upper_db = usual_db + _beyond(spread_db, RISE_DB)
    rise_db = _rise_db(now_db, upper_db)
    reshaped = _rise_db(now_db - max(loudness_db, 0), upper_db) >= RISE_DB
    health_db = _rise_db(now_db, usual_db)
    changes = _level_changes(now_db, usual_db, loudness_db)

    lines, struck = None, False
    if heard.spectra and heard.impulsiveness_db is not None and usual.envelope:
        sharper_db = rises_db(heard.impulsiveness_db, usual.impulsiveness_db)
        allowed_db = _beyond(np.array(usual.impulsiveness_spread_db[: sharper_db.size]), SHARPER_DB)
        lines = line_changes(usual.envelope, heard.spectra.peaks)
        beyond_db = (sharper_db - allowed_db).max()
        # A faint neighbour puts tall lines in a quiet band. Those of a fault bring more with them.
        lines_db = lines.rise_db if beyond_db >= SHARPER_DB / 2 or rise_db >= RISE_DB / 2 else 0
        struck = beyond_db >= SHARPER_DB or lines_db >= GROWN_DB
        health_db = max(health_db, sharper_db.max(), lines_db)
        changes += _impact_changes(float(sharper_db.max()), lines)

    only_louder = not (reshaped or struck) and change_db.std() < OTHER_SHAPE_DB
    lines_there = lines.still_there if lines else None
    identity = identify(heard, usual, loudness_db, lines_there, turning=turning)
    if identity is Identity.AT_REST:
        extent = Extent.AT_REST
    elif rise_db >= LARGE_DB and not only_louder:
        extent = Extent.LARGE
    elif rise_db >= LOUDER_DB or reshaped or struck:
        extent = Extent.SMALL
    else:
        extent = Extent.WITHIN
    if treble_lost_db := _treble_lost_db(change_db):
        changes.append(Change(Quantity.TREBLE, -treble_lost_db))
    departure = Departure(
        extent=extent,
        health_db=round(float(health_db), 1),
        changes=tuple(sorted(changes, key=lambda change: -change.db)),
        loudness_db=loudness_db,
        only_louder=bool(only_louder),
        treble_lost_db=treble_lost_db,
        top_hz=float(EDGES_HZ[bands]),
        levels_only=lines is None,
        identity=identity,
        raised_bands=tuple(np.flatnonzero(_octave_rises_db(now_db, usual_db) >= RISE_DB).tolist()),
        struck=bool(struck),
    )
    return Comparison(
        departure, lines, usual, rise_db, change_db[RINGING], _as_impulsive(heard, usual)
    )


def _as_impulsive(heard: Signature, usual: Condition) -> bool:
    """Rare blows, as of a valve nearby, leave the sound between them as it was."""
    usual_db = max(usual.impacts_db or 0.0, 0.0)
    allowed_db = usual_db + max(usual_db / 3, SHARPER_DB / 2)
    return bool(heard.spectra and heard.spectra.impulsiveness.lasting_db < allowed_db)


def compare_shape(
    heard: Signature,
    conditions: Sequence[Condition],
    leeway: Leeway,
    *,
    turning: bool,
    alarmed: bool,
) -> Comparison:
    """As `compare` with the gain taken out, where that, the distance or the speed varies.

    Spread damage raises all bands at once, which looks like gain. So where the bearing is
    `alarmed` already, a sound that is louder and also another one is still a departure.
    """
    now_db = heard.levels_db[0]
    pairs = [(_sensor_gain_db(now_db, each, leeway), each) for each in conditions]
    sensor_db, usual = min(pairs, key=lambda p: distance_db(now_db - p[0], p[1].levels_db))
    found = compare(replace(heard, levels_db=heard.levels_db - sensor_db), [usual], turning=turning)
    found, departure = replace(found, gain_db=sensor_db), found.departure
    if -sensor_db < STOPPED_BELOW_DB and not alarmed:
        return found
    as_heard = compare(heard, [usual], turning=turning).departure
    if as_heard.only_louder:  # or only quieter
        return found
    # A machine at rest is not only quieter: what is left of the sound is another sound.
    running = turning or (found.lines and found.lines.still_there)
    if -sensor_db >= STOPPED_BELOW_DB and not running:
        departure = replace(as_heard, extent=Extent.AT_REST, identity=Identity.AT_REST)
    elif alarmed and departure.extent is Extent.WITHIN and as_heard.extent >= Extent.SMALL:
        departure = replace(as_heard, extent=Extent.SMALL, health_db=departure.health_db)
    return replace(found, departure=departure)


def _sensor_gain_db(heard_db: Floats, usual: Condition, leeway: Leeway) -> float:
    """The gain, or somewhat more if all bands together have risen more, as when held closer."""
    now_db, usual_db = shared_bands(heard_db, usual.levels_db)
    most_db, total_db = gain_db(now_db, usual_db), _total_db(now_db) - _total_db(usual_db)
    return min(max(most_db, total_db), most_db + LOUDER_DB * (leeway is Leeway.SPOT))


def _beyond(spread_db: Floats, floor_db: float) -> Floats:
    return np.maximum(DEVIATIONS * spread_db - floor_db, 0)


def _total_db(levels_db: Floats) -> float:
    return float(10 * np.log10(np.sum(10 ** (levels_db / 10))))


def _octave_rises_db(now_db: Floats, usual_db: Floats) -> Floats:
    """The rise of every three neighbouring bands together, at whichever shift makes it least."""
    now, usual = 10 ** (now_db / 10), 10 ** (usual_db / 10)
    now, usual = (p[..., :-2] + p[..., 1:-1] + p[..., 2:] for p in (now, usual))
    octaves_db: Floats = 10 * np.log10(now.min(axis=0) / usual)
    return octaves_db


def _rise_db(now_db: Floats, usual_db: Floats) -> float:
    """How far the baseline must be raised until no more than a neighbour's sound sticks out.

    For a plain gain it is that gain. `now_db` has a row for each shift of the band edges.
    """
    whole_db = _total_db(usual_db)
    now, usual = 10 ** ((now_db - whole_db) / 10), 10 ** ((usual_db - whole_db) / 10)
    order = np.argsort(usual / now, axis=1)  # the bands that stick out are always the first few
    sums, shares = (
        np.take_along_axis(now, order, axis=1).cumsum(axis=1),
        usual[order].cumsum(axis=1),
    )
    gains = ((sums - _NEIGHBOUR * (shares[:, -1:] - shares)) / shares).max(axis=1)
    faint_db = _octave_rises_db(now_db, usual_db).max() - _FAINT_DB
    return float(max(10 * np.log10(gains.min()), faint_db))


def _treble_lost_db(change_db: Floats) -> float:
    """Dust takes the whole top octave and leaves the bass. A resonance that moves does neither."""
    if EDGES_HZ[change_db.size] < 4000:
        return 0.0
    lower_db = min(float(np.median(change_db[: change_db.size // 2])), 0)
    lost_db = lower_db - change_db[-3:]
    return float(lost_db.mean()) if lost_db.mean() >= _DULL_DB < 2 * lost_db.min() else 0.0


def _level_changes(now_db: Floats, usual_db: Floats, loudness_db: float) -> list[Change]:
    changes = []
    if abs(loudness_db) >= 3:
        changes.append(Change(Quantity.LOUDNESS, loudness_db))
    octaves_db = _octave_rises_db(now_db, usual_db)
    for _ in range(2):
        at = int(octaves_db.argmax())
        if octaves_db[at] >= max(loudness_db, 0) + 3:
            edges_hz = float(EDGES_HZ[at]), float(EDGES_HZ[at + 3])
            changes.append(Change(Quantity.OCTAVE, float(octaves_db[at]), edges_hz))
        octaves_db[max(at - 2, 0) : at + 3] = 0
    return changes


def _impact_changes(sharper_db: float, lines: LineChanges) -> list[Change]:
    changes = []
    if sharper_db >= SHARPER_DB / 2:
        changes.append(Change(Quantity.IMPULSIVENESS, sharper_db))
    if lines.rise_db >= GROWN_DB / 2:
        lines_hz = tuple(hz for hz, _ in sorted(lines.risen))
        changes.append(Change(Quantity.LINES, lines.rise_db, lines_hz))
    return changes
