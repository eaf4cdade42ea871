"""MQTT, Modbus TCP and the status page. Each reads the board from a thread of its own.

None is imported, and no socket is opened, unless the config has its table.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from listenstick.config import Config
from listenstick.monitor.board import Board
from listenstick.monitor.outputs.retrying import Output, keep_running

_FAREWELL_S = 2.0
_REPLAYS_FAREWELL_S = 15.0  # a short one can end before the broker has answered at all


@contextmanager
def start_outputs(config: Config, board: Board) -> Iterator[None]:
    """Run the configured outputs. A setting that can never work is an InputError."""
    outputs: dict[str, Output] = {}
    if config.mqtt:
        from listenstick.monitor.outputs.mqtt import Publisher

        outputs["mqtt"] = Publisher(config.mqtt, board)
    if config.modbus:
        from listenstick.monitor.outputs.modbus import ModbusServer

        outputs["modbus"] = ModbusServer(config.modbus, board)
    if config.page:
        from listenstick.monitor.outputs.page.server import PageServer

        outputs["page"] = PageServer(config.page, board)

    stop = threading.Event()
    threads = [
        # Daemons, since a broker's name server can hold one for as long as it likes.
        threading.Thread(None, keep_running, name, (name, output, board, stop), daemon=True)
        for name, output in outputs.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        replay = board.snapshot().instrument.replay
        deadline_s = time.monotonic() + (_REPLAYS_FAREWELL_S if replay else _FAREWELL_S)
        for thread in threads:
            thread.join(max(deadline_s - time.monotonic(), 0))
