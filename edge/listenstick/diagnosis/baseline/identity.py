"""Whether a sound is that of the learned machine, running.

The test is two-sided. Nothing new is not enough, since any quieter noise fits under a baseline:
what the machine is known by must be there too. That is its tones, its lines and its spectral shape.
"""

import numpy as np

from listenstick.arrays import Flags, Floats, Ints
from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.measure.ends import TONE_EDGES_HZ, Ends
from listenstick.diagnosis.measure.levels import (
    FADED_DB,
    STOPPED_BELOW_DB,
    Levels,
    distance_db,
    gain_db,
    shared_bands,
)
from listenstick.diagnosis.measure.signature import Signature
from listenstick.examination import Identity
from listenstick.machine.rows import on_mains

# The deviation of the bands' changes: under the first it is the same sound, over the second not.
SAME_SHAPE_DB, OTHER_SHAPE_DB = 1.5, 3.0
FLOODED_DB = 30.0  # the most that a feed or a load adds to the empty machine

# The fall that means a stop, where it sounds as if running, where it does not, and with no telling.
_STOP_DB = {True: 20.0, False: 5.0, None: STOPPED_BELOW_DB}
_KEPT = 0.3  # of the spectrum's relief; noise keeps none, and a bearing that runs in about half
_KNOWN_DB, _HEARD_DB = 10.0, 6.0  # by which a tone stands over the octave round it
_LOWEST_TONE = int(np.searchsorted(TONE_EDGES_HZ, 8.0))  # under 8 Hz, gusts pass for tones


def identify(
    heard: Signature, usual: Condition, loudness_db: float, lines: bool | None, *, turning: bool
) -> Identity:
    """Given the change of all bands together, and whether the learned `lines` are still there.

    `turning` says that a shaft is heard at its speed, as a twin's would be too.
    """
    now_db, usual_db = shared_bands(heard.levels_db[0], usual.levels_db)
    tones = tones_there(usual.tones_db, heard.ends.tones_db) if heard.ends else None
    marks, snapshot = lines if tones is None else tones, not heard.spectra
    change_db = now_db - usual_db
    fall_db = -max(gain_db(now_db, usual_db), loudness_db)
    same_shape = change_db.std() < SAME_SHAPE_DB
    if fall_db >= _STOP_DB[bool(turning or same_shape) or marks]:
        return Identity.AT_REST
    if same_shape and marks is not False:
        return Identity.RUNNING
    if fall_db >= STOPPED_BELOW_DB:
        return Identity.ANOTHER
    # Other sound can only add to a band. A snapshot's bands fall too, as run-in moves resonances.
    lacking, kept = change_db.min() <= -FADED_DB, _relief_kept(now_db, usual_db)
    if marks is not False and kept and (snapshot or not lacking):
        return Identity.RUNNING
    if lacking and -fall_db < FADED_DB and not (turning or marks or snapshot):
        return Identity.ANOTHER
    hollow = change_db.min() <= -(STOPPED_BELOW_DB if turning else FADED_DB) and not kept
    unlike = (hollow or (tones and not turning)) and not (tones and as_loud(heard, usual))
    # A fault only adds, a neighbour that stops only takes away, and the two leave most bands be.
    exchanged = min(change_db.max(), -change_db.min()) >= STOPPED_BELOW_DB
    exchanged &= np.median(np.abs(change_db)) >= OTHER_SHAPE_DB
    return Identity.UNLIKE if (unlike or exchanged) and not snapshot else Identity.UNSURE


def _relief_kept(now_db: Floats, usual_db: Floats) -> bool:
    """Whether the spectrum still has its humps and dips. Noise of any colour has only a slope."""
    at = np.arange(now_db.size) - (now_db.size - 1) / 2
    now, usual = (db - db.mean() - at * (db @ at) / (at @ at) for db in (now_db, usual_db))
    return bool(now @ usual > _KEPT * max(usual @ usual, now @ now))


def same_sound(now: Signature | None, before: Signature | None) -> bool:
    """Whether a window has the levels and the tones of another, which had some."""
    if not (now and before and now.ends and before.ends):
        return False
    alike = distance_db(now.levels_db[0], before.levels_db[0]) < SAME_SHAPE_DB
    return bool(alike and tones_there(before.ends.tones_db, now.ends.tones_db))


def tones_there(learned_db: Levels, heard_db: Floats) -> bool | None:
    """Whether a third of the learned tones are heard. None where there are too few to tell by."""
    now_db, usual_db = shared_bands(heard_db, learned_db)
    if now_db.size <= _LOWEST_TONE:
        return None
    known = _known_tones(usual_db)
    # The speed may have moved a tone into the next band.
    heard = _around(_prominence_db(now_db), 1).max(axis=1) > _HEARD_DB
    return bool(heard[known].mean() >= 1 / 3) if known.sum() > 1 else None


def as_loud(heard: Signature, usual: Condition) -> bool:
    """Whether the loudest of the learned tones is heard at about its level.

    Where a feed buried them all, the sound must be no fainter than an empty machine's can be.
    """
    if not heard.ends:
        return False
    now_db, usual_db = shared_bands(heard.ends.tones_db, usual.tones_db)
    if now_db.size <= _LOWEST_TONE or not (known := _known_tones(usual_db)).any():
        return gain_db(heard.levels_db[0], usual.levels_db) > -FLOODED_DB
    at = np.where(known, usual_db, -np.inf).argmax()
    return bool(_around(now_db, 1)[at].max() > usual_db[at] - FADED_DB)


def tones_stay(heard: Ends, usual: Condition, hz: Floats) -> bool | None:
    """Whether the learned tones at these frequencies stand, or one has fallen. None if neither."""
    now_db, usual_db = shared_bands(heard.tones_db, usual.tones_db)
    bands = np.isin(np.arange(now_db.size), _tone_band(hz))
    bands &= ~on_mains(TONE_EDGES_HZ[: now_db.size], error_hz=3)  # it hums at any speed
    if not (bands.any() and (known := bands & _known_tones(usual_db)).any()):
        return None
    if (usual_db - _around(now_db, 1).max(axis=1))[known].max() >= STOPPED_BELOW_DB:
        return False
    return bool(_around(_prominence_db(now_db), 1).max(axis=1)[known].min() > _HEARD_DB) or None


def at_its_speed(heard: Ends, usual: Condition, measured_rpm: float) -> bool:
    """Whether the tones show the learned speed, though another was measured.

    A neighbour's stay at any speed, so the one that gave the learned speed must be among them.
    At half that speed they all stay too, but the shaft's own tone is new.
    """
    rise_db = np.subtract(*shared_bands(heard.tones_db, usual.tones_db))
    stay = all(tones_stay(heard, usual, hz) for hz in (TONE_EDGES_HZ, np.divide(usual.rpm, 60)))
    return stay and bool(rise_db.take(_tone_band(measured_rpm / 60), mode="clip") < _KNOWN_DB)


def tones_gain_db(heard: Ends, usual: Condition, *, above_hz: float) -> float:
    """Among the learned tones that still stand clear, or zero where none does."""
    now_db, usual_db = shared_bands(heard.tones_db, usual.tones_db)
    both = _known_tones(usual_db) & _known_tones(now_db) & (TONE_EDGES_HZ[: now_db.size] > above_hz)
    return gain_db(now_db[both], usual_db[both]) if both.any() else 0.0


def _tone_band(hz: Floats | float) -> Ints:
    return np.asarray(np.searchsorted(TONE_EDGES_HZ, hz, "right") - 1)


def _known_tones(tones_db: Floats) -> Flags:
    known: Flags = _prominence_db(tones_db) > _KNOWN_DB
    known[:_LOWEST_TONE] = False
    return known


def _prominence_db(tones_db: Floats) -> Floats:
    prominence_db: Floats = tones_db - np.sort(_around(tones_db, 6))[:, 6]
    return prominence_db


def _around(values: Floats, reach: int) -> Floats:
    return values.take(np.arange(values.size)[:, None] + np.arange(-reach, reach + 1), mode="clip")
