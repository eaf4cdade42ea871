"""Live sound for other commands while the monitor holds the device, over a Unix socket.

Each block goes as a header and its float32 samples. Only the monitor's user and group can
connect, since the sound can hold speech.
"""

import hashlib
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from listenstick.hardware import errors
from listenstick.sources.alsa import STALL_S
from listenstick.sources.blocks import Block

MAX_LISTENERS = 4
_BACKLOG_BYTES = 1_000_000  # for each listener: four seconds of an array
_VERSION = 1
_HEADER = struct.Struct("<B?HId")  # version, gap, channels, samples, rate


@dataclass(eq=False)
class _Listener:
    connection: socket.socket
    unsent: bytearray = field(default_factory=bytearray)
    gap: bool = True


class Sharer:
    """The monitor's end, for one open stream. It has no thread, and no call waits.

    Raises OSError where the folder cannot take a socket.
    """

    def __init__(self, folder: Path, device: str, channel: int | str | None = None) -> None:
        self._path = _socket_path(folder, device, channel)
        self._listeners: list[_Listener] = []
        self._server = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        try:
            self._path.unlink(missing_ok=True)  # left by a monitor that was killed
            with socket_address(self._path) as address:
                self._server.bind(address)
            self._path.chmod(0o660)  # before listening, so that nobody slips in
            self._server.listen()
            self._server.setblocking(False)
        except OSError:
            self._server.close()
            raise

    def offer(self, block: Block) -> None:
        """Pass a block on. A listener that is too far behind gets a gap in its place."""
        with suppress(OSError):  # usually, that nobody is waiting
            if len(self._listeners) < MAX_LISTENERS:
                connection, _ = self._server.accept()
                connection.setblocking(False)
                self._listeners.append(_Listener(connection))
        for listener in list(self._listeners):
            if len(listener.unsent) > _BACKLOG_BYTES:
                listener.gap = True
            else:
                gap, listener.gap = block.gap or listener.gap, False
                listener.unsent += _HEADER.pack(_VERSION, gap, *block.samples.shape, block.rate_hz)
                listener.unsent += block.samples.astype("<f4").tobytes()
            try:
                sent = listener.connection.send(listener.unsent, socket.MSG_NOSIGNAL)
                del listener.unsent[:sent]
            except BlockingIOError:
                pass
            except OSError:
                listener.connection.close()
                self._listeners.remove(listener)

    def close(self) -> None:
        for listener in self._listeners:
            listener.connection.close()
        self._server.close()
        with suppress(OSError):
            self._path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Tap:
    """Another command's end. It reads like a Stream."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(2 * STALL_S)
        self._connection = connection
        self._file = connection.makefile("rb")

    def read(self) -> Block:
        version, gap, channels, length, rate_hz = _HEADER.unpack(self._take(_HEADER.size))
        if version != _VERSION:
            raise errors.DeviceError(
                "the running monitor is of another release; run sudo systemctl restart listenstick"
            )
        samples = np.frombuffer(self._take(4 * channels * length), "<f4")
        return Block(samples.reshape(channels, length).copy(), rate_hz, gap)

    def close(self) -> None:
        self._file.close()
        self._connection.close()

    def _take(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
        except TimeoutError:
            raise errors.Stalled(
                f"the monitor passes on no sound; it serves {MAX_LISTENERS} commands at a time, "
                "and `listenstick status` says whether it hears"
            ) from None
        except ConnectionError:
            data = b""
        if len(data) < size:
            raise errors.Unplugged(
                "the monitor has stopped or lost its sound; see `listenstick status`, and try again"
            )
        return data


def tap(folder: Path, device: str, channel: int | str | None = None) -> Tap | None:
    """The sound of this device from the monitor that uses this folder, if one is sharing it."""
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    connection.settimeout(STALL_S)
    try:
        with socket_address(_socket_path(folder, device, channel)) as address:
            connection.connect(address)
    except OSError:
        connection.close()
        return None
    return Tap(connection)


def _socket_path(folder: Path, device: str, channel: int | str | None) -> Path:
    """Named for the device and not for the [[array]], which two configs may name alike."""
    return folder / f"sound-{hashlib.sha256(f'{device} {channel}'.encode()).hexdigest()[:8]}.sock"


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """A socket's address holds 107 bytes, so reach its folder through a descriptor."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
