"""The conditions that need no baseline: knocks in step with a shaft or a belt."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from listenstick.diagnosis.matching import Matching
from listenstick.diagnosis.unowned import Knocks, is_once_a_turn, is_plain, unowned_impacts
from listenstick.examination import Speed
from listenstick.machine.bearing import Bearing
from listenstick.machine.rows import BELT, OTHER_SHAFT, SHAFT
from listenstick.results import Finding, MachineCondition

_NEARLY_ALL = 0.75  # of the envelope's power
_SLAP_HARMONICS = np.arange(1.0, 11)  # twice the usual, since the odd ones may be lacking


def knocking_conditions(
    matching: Matching,
    bearings: Sequence[Bearing],
    speeds: Sequence[Speed | None],
    *,
    beside_a_fault: bool,
) -> tuple[Finding, ...]:
    """A flaw that turns with a shaft sounds its lines too, so `beside_a_fault` they show none."""
    heard = [(b, s) for b, s in zip(bearings, speeds, strict=True) if s and s.measured]
    rates_hz = {MachineCondition.BELT_SLAP: next(_slaps_hz(matching), 0.0)}
    knocks = unowned_impacts(matching)[1] if matching.left.spectra.impulsiveness.plain else None
    slapping = any(rates_hz.values())  # which would account for the impulsiveness
    if (
        knocks
        and (beside_a_fault or slapping)
        and (knocks.voice.row is SHAFT or knocks.share < _NEARLY_ALL)
    ):
        knocks = None
    if knocks and knocks.count == 1 and not is_once_a_turn(matching.left, knocks):
        knocks = None
    if knocks and (condition := _condition(knocks, heard)):
        rates_hz[condition] = knocks.rate_hz
    return tuple(Finding(None, hz, condition=name) for name, hz in rates_hz.items() if hz)


def _condition(knocks: Knocks, heard: Sequence[tuple[Bearing, Speed]]) -> MachineCondition | None:
    """Several in a turn may be vanes or pistons, unless a faster shaft turns at that rate."""
    if knocks.voice.row.label == BELT:
        return MachineCondition.BELT_SLAP
    geared = [knocks.voice.row.geared] if knocks.count == 1 and heard else []
    for bearing, speed in heard:
        order = knocks.rate_hz / speed.shaft_hz
        geared += [bearing.geared] * math.isclose(order, 1)
        others = (row for row in bearing.components if row.label == OTHER_SHAFT)
        geared += [row.geared for row in others if math.isclose(order, row.order)]
    if not geared:
        return None
    return MachineCondition.GEAR_TOOTH if any(geared) else MachineCondition.LOOSENESS


def _slaps_hz(matching: Matching) -> Iterator[float]:
    """A sound belt hums. One with a flaw strikes one pulley or both, each time round."""
    for voice in matching.voices:
        if voice.row.label == BELT:
            opened = matching.left.opened(voice, spacing=None)
            if is_plain(opened, voice.fundamental, _SLAP_HARMONICS):
                yield voice.fundamental * opened.spectra.bin_hz
