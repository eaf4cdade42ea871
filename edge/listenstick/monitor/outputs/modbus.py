"""A Modbus TCP server that answers the two requests to read registers, and refuses all others.

docs/outputs.md publishes the map. PLC programs depend on every number in it.
"""

import asyncio
import logging
import math
import threading
import time
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ExceptionResponse, ModbusPDU
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from listenstick.config.outputs import ModbusConfig, ip_address
from listenstick.monitor.learning import BaselineState
from listenstick.monitor.outputs import POLL_S, Complain, listening
from listenstick.monitor.status import BearingView, Snapshot, StatusStore
from listenstick.results import State

MAP_VERSION = 1
BLOCK = 10  # registers for the instrument, and then for each bearing

# Zero is `unknown`, since that is what a PLC holds before its first answer.
STATES = {State.UNKNOWN: 0, State.OK: 1, State.STOPPED: 2, State.WARNING: 3, State.DAMAGE: 4}
FAULTS = {"inner": 1, "outer": 2, "ball": 3, "cage": 4}
BASELINES = {
    BaselineState.NONE: 0,
    BaselineState.LEARNING: 1,
    BaselineState.REFINING: 2,
    BaselineState.LEARNED: 3,
    BaselineState.GIVEN: 4,
}
OTHER_FAULT = 5  # a trained model's own label
CONDITION_BITS = {
    "imbalance": 0,
    "misalignment": 1,
    "looseness": 2,
    "gear_tooth": 3,
    "belt_slap": 4,
    "friction": 5,
}
ZONES = {None: 0, "A": 1, "B": 2, "C": 3, "D": 4}
URGENCIES = 5000  # one register for each bearing, whose own ten are full
NO_VALUE, NO_SIGNED_VALUE = 0xFFFF, 0x8000


def registers(snapshot: Snapshot) -> list[int]:
    instrument = snapshot.instrument
    states = [view.status.shown.state for view in snapshot.bearings]
    head = [
        MAP_VERSION,
        int(instrument.uptime_s) % 0x10000,
        int(instrument.ok),
        STATES[max(states, key=lambda state: state.severity, default=State.UNKNOWN)],
        len(states),
        len(instrument.problems),
        _unsigned(instrument.dropped_s),
        int(instrument.replay),
    ]
    blocks = [head, *map(_bearing, snapshot.bearings)]
    return [value for block in blocks for value in block + [0] * (BLOCK - len(block))]


def urgencies(snapshot: Snapshot) -> list[int]:
    """The registers from `URGENCIES` on."""
    shown = (view.status.shown for view in snapshot.bearings)
    return [each.urgency.rank if each.urgency else 0 for each in shown]


def _bearing(view: BearingView) -> list[int]:
    status = view.status
    shown, heard = status.shown, status.heard
    faults = [FAULTS.get(fault, OTHER_FAULT) for fault in shown.faults]
    conditions = sum(1 << bit for name, bit in CONDITION_BITS.items() if name in shown.conditions)
    return [
        STATES[shown.state],
        faults[0] if faults else 0,
        _signed(None if heard.health_db is None else 10 * heard.health_db),
        _unsigned(view.age_s),
        _unsigned(heard.rpm),
        sum(1 << (fault - 1) for fault in set(faults)),
        status.acknowledged | status.latched << 1 | status.shelved << 2,
        _unsigned(shown.direction.azimuth_deg if shown.direction else None),
        BASELINES[view.baseline.state] | ZONES[heard.iso_zone] << 4 | conditions << 8,
        _unsigned(None if heard.velocity_mm_s is None else 100 * heard.velocity_mm_s),
    ]


def _unsigned(value: float | None) -> int:
    if value is None or not math.isfinite(value):
        return NO_VALUE
    return min(max(round(value), 0), NO_VALUE - 1)


def _signed(value: float | None) -> int:
    if value is None or not math.isfinite(value):
        return NO_SIGNED_VALUE
    return min(max(round(value), -0x7FFF), 0x7FFF) & 0xFFFF


MOST_CLIENTS = 16

_READS = (3, 4)  # holding and input registers, since some PLCs can ask for only one kind
_ANY_UNIT = 0
_ADDRESSES = 0x10000  # all that a request can name, so that those past the last bearing read 0
_MOST_UNREAD_BYTES = 4096
_PAUSE_S = 0.002


class _Refusal(ExceptionResponse):
    """Takes the place of a request. pymodbus would answer some writes as if it had made them."""

    async def datastore_update(self, context: Any, device_id: int) -> ModbusPDU:
        return self


def _only_reads(sending: bool, pdu: ModbusPDU) -> ModbusPDU:
    if sending or pdu.function_code in _READS:
        return pdu
    return _Refusal(pdu.function_code, ExcCodes.ILLEGAL_FUNCTION, pdu.dev_id, pdu.transaction_id)


def _without_floods(sending: bool, data: bytes) -> bytes:
    """pymodbus would make a task of each of the thousands of requests that one read can bring."""
    return data if sending or len(data) <= _MOST_UNREAD_BYTES else b""


def _make_room(server: ModbusTcpServer) -> None:
    """A PLC that loses power closes nothing, so over a year dead connections would pile up.

    The oldest go, and those that take no answers. Should one be alive, its client connects again.
    """
    links: list[Any] = [each.transport for each in server.active_connections.values()]
    for age, link in enumerate(filter(None, reversed(links))):
        if age >= MOST_CLIENTS or link.get_write_buffer_size() > _MOST_UNREAD_BYTES:
            link.abort()


class ModbusServer:
    def __init__(self, config: ModbusConfig, store: StatusStore) -> None:
        self._config, self._store = config, store
        # It logs each stray packet, and a port scanner must not fill the SD card.
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

    def run(self, stop: threading.Event, complain: Complain) -> None:
        asyncio.run(self._serve(stop, complain))

    async def _serve(self, stop: threading.Event, complain: Complain) -> None:
        table = SimData(0, count=_ADDRESSES, datatype=DataType.REGISTERS, readonly=True)
        server: ModbusTcpServer = ModbusTcpServer(
            SimDevice(_ANY_UNIT, [table], action=self._refresh),
            address=(str(ip_address(self._config.listen)), self._config.port),
            trace_pdu=_only_reads,
            trace_packet=_without_floods,
            trace_connect=lambda connected: _make_room(server),
        )
        try:
            await server.serve_forever(background=True)
        except RuntimeError:
            # pymodbus does not say why it cannot listen. Trying first would drop an early client.
            listening("modbus", self._config.listen, self._config.port).close()
            raise
        complain(None)
        while not stop.is_set():
            await asyncio.sleep(POLL_S)
            _make_room(server)
        await server.shutdown()  # type: ignore[no-untyped-call]

    async def _refresh(
        self, function: int, first: int, address: int, count: int, table: list[int], new: object
    ) -> None:
        """Called for each request, so that one answer is one moment."""
        # Blocking on purpose: a client that asks without pause must not take the processor.
        time.sleep(_PAUSE_S)
        snapshot = self._store.snapshot()
        blocks = registers(snapshot)
        asked = [*blocks, *[0] * (URGENCIES - len(blocks)), *urgencies(snapshot)]
        asked = asked[address : address + count]
        table[address : address + count] = asked + [0] * (count - len(asked))
