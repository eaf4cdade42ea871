"""A Modbus TCP server that answers the two requests to read registers, and refuses all others."""

import asyncio
import logging
import threading
import time
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ExceptionResponse, ModbusPDU
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from listenstick.config.outputs import ModbusConfig, ip_address
from listenstick.monitor.board import Board
from listenstick.monitor.outputs.registers import registers
from listenstick.monitor.outputs.retrying import POLL_S, Complain, listening

MOST_CLIENTS = 16

_READS = (3, 4)  # holding and input registers, since some PLCs can ask for only one kind
_ANY_UNIT = 0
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
    def __init__(self, config: ModbusConfig, board: Board) -> None:
        self._config, self._board = config, board
        # It logs each stray packet, and a port scanner must not fill the SD card.
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

    def run(self, stop: threading.Event, complain: Complain) -> None:
        # pymodbus does not say why it cannot listen, so find out first.
        listening("modbus", self._config.listen, self._config.port).close()
        asyncio.run(self._serve(stop, complain))

    async def _serve(self, stop: threading.Event, complain: Complain) -> None:
        size = len(registers(self._board.snapshot()))
        table = SimData(0, count=size, datatype=DataType.REGISTERS, readonly=True)
        server: ModbusTcpServer = ModbusTcpServer(
            SimDevice(_ANY_UNIT, [table], action=self._refresh),
            address=(str(ip_address(self._config.listen)), self._config.port),
            trace_pdu=_only_reads,
            trace_packet=_without_floods,
            trace_connect=lambda connected: _make_room(server),
        )
        await server.serve_forever(background=True)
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
        values = registers(self._board.snapshot())
        table[: len(values)] = values
