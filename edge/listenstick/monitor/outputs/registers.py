"""The Modbus map, as docs/outputs.md publishes it. PLC programs depend on every number here."""

import math

from listenstick.monitor.snapshot import BearingView, Snapshot
from listenstick.monitor.states import WORST_FIRST
from listenstick.results import State

MAP_VERSION = 1
BLOCK = 10  # registers for the instrument, and then for each bearing

# Zero is `unknown`, since that is what a PLC holds before its first answer.
STATES = {State.UNKNOWN: 0, State.OK: 1, State.STOPPED: 2, State.WARNING: 3, State.DAMAGE: 4}
FAULTS = {"inner": 1, "outer": 2, "ball": 3, "cage": 4}
OTHER_FAULT = 5  # a trained model's own label
NO_VALUE, NO_SIGNED_VALUE = 0xFFFF, 0x8000


def registers(snapshot: Snapshot) -> list[int]:
    instrument = snapshot.instrument
    states = [view.status.shown.state for view in snapshot.bearings]
    head = [
        MAP_VERSION,
        int(instrument.uptime_s) % 0x10000,
        int(instrument.ok),
        STATES[min(states, key=WORST_FIRST.index, default=State.UNKNOWN)],
        len(states),
        len(instrument.problems),
        _unsigned(instrument.dropped_s),
        int(instrument.replay),
    ]
    blocks = [head, *map(_bearing, snapshot.bearings)]
    return [value for block in blocks for value in block + [0] * (BLOCK - len(block))]


def _bearing(view: BearingView) -> list[int]:
    status = view.status
    shown, heard = status.shown, status.heard
    faults = [FAULTS.get(fault, OTHER_FAULT) for fault in shown.faults]
    return [
        STATES[shown.state],
        faults[0] if faults else 0,
        _signed(None if heard.health_db is None else 10 * heard.health_db),
        _unsigned(view.age_s),
        _unsigned(heard.rpm),
        sum(1 << (fault - 1) for fault in set(faults)),
        status.acknowledged | status.latched << 1 | status.shelved << 2,
        _unsigned(shown.direction.azimuth_deg if shown.direction else None),
    ]


def _unsigned(value: float | None) -> int:
    if value is None or not math.isfinite(value):
        return NO_VALUE
    return min(max(round(value), 0), NO_VALUE - 1)


def _signed(value: float | None) -> int:
    if value is None or not math.isfinite(value):
        return NO_SIGNED_VALUE
    return min(max(round(value), -0x7FFF), 0x7FFF) & 0xFFFF
