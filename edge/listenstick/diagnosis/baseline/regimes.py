"""Which of a baseline's regimes compare, and what is mere work or may be another speed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from listenstick.diagnosis.baseline.comparison import (
    LARGE_DB,
    LOUDER_DB,
    RISE_DB,
    SHARPER_DB,
    Comparison,
    Leeway,
    at_speed,
    sounding_alike,
)
from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.baseline.identity import as_loud, at_its_speed, tones_stay
from listenstick.diagnosis.baseline.symptoms import unbalance_rise_db
from listenstick.diagnosis.measure.ends import TONE_EDGES_HZ
from listenstick.diagnosis.measure.impulsiveness import ROUGH_DB
from listenstick.diagnosis.measure.levels import SAME_LEVEL_DB, gain_db, rises_db
from listenstick.diagnosis.measure.signature import Signature
from listenstick.examination import Examination, Extent, Identity, Quantity
from listenstick.machine.bearing import Bearing
from listenstick.machine.speeds import same_speed
from listenstick.machine.types import MachineType


def at_work(sound: Signature | Condition) -> bool:
    """Whether it is of a rattling machine that is fed or loaded, and not running empty."""
    if isinstance(sound, Condition):
        return (sound.impacts_db or 0) >= ROUGH_DB
    return bool(sound.spectra and sound.spectra.impulsiveness.rough)


def comparable(
    conditions: Sequence[Condition], heard: Signature, bearing: Bearing, rpm: float | None
) -> list[Condition]:
    """Those of this speed, or else that sound alike. Of a rattling machine, at like work."""
    alike = at_speed(conditions, bearing, rpm) or sounding_alike(conditions, heard)
    if not alike and bearing.top_rpm and rpm and heard.ends:  # either speed may be a mistake
        alike = [each for each in conditions if at_its_speed(heard.ends, each, rpm)]
    return at_like_work(alike, bearing, working=at_work(heard)) or alike


def at_like_work(
    conditions: Sequence[Condition], bearing: Bearing, *, working: bool
) -> list[Condition]:
    rattles = bearing.machine_type.rattles
    return [each for each in conditions if not rattles or at_work(each) == working]


def may_be_another_speed(
    found: Comparison,
    heard: Signature,
    conditions: Sequence[Condition],
    examination: Examination,
    leeway: Leeway,
) -> bool:
    """Whether a drive could make what departs. No speed sharpens impacts.

    A faint shaft's speed is missed, or measured at a multiple. But a fault leaves the shaft's own
    tone in its place, and another speed does not.
    """
    low, top = examination.bearing.rpm, examination.bearing.top_rpm
    if not (low and top and heard.ends) or same_speed(low, top):
        return False
    in_range_hz = TONE_EDGES_HZ[slice(*np.searchsorted(TONE_EDGES_HZ, (low / 60, top / 60)))]
    # Where the gain or the spot varies, a tone's fall shows nothing against a measured speed.
    trust_measured = examination.rpm and leeway is not Leeway.NONE
    for each in conditions:
        shaft_hz = np.outer(each.rpm, 1 / 60 / np.arange(1, top / low + 1))
        stay = tones_stay(heard.ends, each, shaft_hz if each.rpm else in_range_hz)
        if stay or (each.rpm and (stay is None or trust_measured)):
            return False
    sharper = (c.db for c in found.departure.changes if c.quantity is Quantity.IMPULSIVENESS)
    # A shaft that was heard grows plainer with speed, so what buries it is something else.
    buried = found.usual.rpm and not examination.rpm
    most_db = LARGE_DB if buried else LOUDER_DB + unbalance_rise_db(top / low)
    return max(sharper, default=0) < SHARPER_DB and found.rise_db < most_db


def without_work(
    found: Comparison, heard: Signature, machine_type: MachineType, *, turning: bool
) -> Comparison:
    """A feed may make any level and any impacts. So may a regime that was never learned."""
    departure, usual = found.departure, found.usual
    working = at_work(heard)
    loaded = machine_type.fed or (departure.extent >= Extent.SMALL and _knocks_alone(heard, found))
    if working == at_work(usual) and not (working and loaded):
        return found
    # Whatever its load, it shakes as hard. A neighbour at its speed is fainter.
    if departure.extent is Extent.AT_REST and not (turning and as_loud(heard, usual)):
        return found
    # Work only adds treble to the empty machine's.
    lost_db = departure.treble_lost_db * (not at_work(usual))
    same = departure.identity is Identity.RUNNING and found.rise_db < RISE_DB
    departure = replace(
        departure,
        extent=Extent.WITHIN,
        health_db=0.0,
        changes=(),
        treble_lost_db=lost_db,
        identity=Identity.RUNNING if same else Identity.UNSURE,
        raised_bands=(),
        struck=False,
        by_work=True,
    )
    return replace(found, departure=departure, rise_db=0.0)


def is_more_loaded(found: Comparison, heard: Signature, machine_type: MachineType) -> bool:
    """Than the sound that it was set against. Knocks keep step, so a load adds to the orders."""
    louder = gain_db(heard.levels_db[0], found.usual.levels_db) >= SAME_LEVEL_DB
    more = at_work(heard) and (louder or not at_work(found.usual))
    return machine_type.knocks and found.departure.by_work and more


def _knocks_alone(heard: Signature, found: Comparison) -> bool:
    """Whether all that was added keeps step with the crank, as when valves knock under load.

    A hiss or a roar would blunt the knocks in some band, and other impacts would sink their lines.
    """
    if heard.impulsiveness_db is None or not found.lines:
        return False
    sharper_db = rises_db(heard.impulsiveness_db, found.usual.impulsiveness_db)
    return bool(sharper_db.min(initial=found.lines.tallest_db) > -SHARPER_DB / 2)
