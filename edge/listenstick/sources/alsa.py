"""Live sound through ALSA, from the array or from any other microphone or accelerometer.

A blocking read hangs for ever when a USB device stalls, so every read here has a deadline.
"""

import ctypes
import errno
import functools
import os
import select
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Self

import numpy as np

from listenstick.arrays import Floats
from listenstick.errors import needs_extra
from listenstick.hardware import errors, respeaker
from listenstick.sources.blocks import Block

STALL_S = 2.0
_BLOCK_S = 0.1
_WAIT_S = 0.2
_BUFFERED_BLOCKS = 20
_USUAL_RATE_HZ = 48_000
# ALSA's name: (bytes that a sample takes, bytes that count), the finest first.
_FORMATS = {"S32_LE": (4, 4), "S24_3LE": (3, 3), "S24_LE": (4, 3), "S16_LE": (2, 2)}
_SILENT = ctypes.CFUNCTYPE(None)(lambda: None)


class Stream:
    """An open capture device. After a DeviceError, close it and open a new one."""

    def __init__(self, device: str, form: str, channels: int, rate_hz: float, picks: slice) -> None:
        self.device = device
        self._form, self._channels, self._picks = form, channels, picks
        with _explained(device):
            self._pcm = _open(
                device,
                format=getattr(_alsa(), f"PCM_FORMAT_{form}"),
                channels=channels,
                rate=round(rate_hz),
                periodsize=round(rate_hz * _BLOCK_S),
                periods=_BUFFERED_BLOCKS,
            )
        # pyalsaaudio takes whatever the device offers in place of what was asked, and says nothing.
        given = self._pcm.info()
        if (given["format_name"], given["channels"]) != (form, channels):
            self.close()
            raise errors.DeviceError(
                f"{device} gives {given['channels']} channels of {given['format_name']} in place "
                f"of {channels} of {form}; check the config's device and type"
            )
        self.rate_hz = float(given["rate"])
        self.overruns = 0
        self._gap = True

    def read(self) -> Block:
        """About a tenth of a second, as float32 with full scale at 1.

        The first block and the first after an overrun carry the gap flag.
        """
        parts: list[bytes] = []
        size = missing = round(self.rate_hz * _BLOCK_S)
        # Only waits count, each up to its limit: a process that was held up has seen no stall.
        patience_s = STALL_S
        with _explained(self.device):
            while missing > 0:
                count, data = self._pcm.read()  # the first read starts the stream
                if count > 0:
                    parts.append(data)
                    missing -= count
                    continue
                if count < 0:  # an overrun; the next read starts the stream again
                    self.overruns += 1
                    self._gap, parts, missing = True, [], size
                    patience_s -= _WAIT_S
                if patience_s <= 0:
                    raise errors.Stalled(
                        f"{self.device} has stalled, with no sound for {STALL_S:g} s; "
                        "plug it in again, and check the cable and the power supply"
                    )
                if count == 0:
                    began = time.monotonic()
                    self._wait()
                    patience_s -= min(time.monotonic() - began, _WAIT_S)
        samples = _decode(b"".join(parts), self._form).reshape(-1, self._channels)
        gap, self._gap = self._gap, False
        return Block(np.ascontiguousarray(samples.T[self._picks]), self.rate_hz, gap)

    def close(self) -> None:
        self._pcm.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait(self) -> None:
        poller = select.poll()
        descriptors = self._pcm.polldescriptors()
        for descriptor, events in descriptors:
            poller.register(descriptor, events)
        ready = dict(poller.poll(1000 * _WAIT_S))
        # Plugins such as dsnoop rearm their descriptors in this call.
        self._pcm.polldescriptors_revents([(fd, ready.get(fd, 0)) for fd, _ in descriptors])


def open_array(array: respeaker.Plugged) -> Stream:
    """The four raw microphones."""
    array.check_firmware()
    rate_hz = array.firmware.rate_hz
    return Stream(array.alsa_device(), "S16_LE", respeaker.CHANNELS, rate_hz, respeaker.MICROPHONES)


def open_device(
    device: str, *, channel: int | str | None = None, rate_hz: float | None = None
) -> Stream:
    """Any ALSA device, at the rate nearest to the one asked. Mono and stereo need no channel."""
    forms, counts = _offered(device)
    form = next((form for form in _FORMATS if form in forms), None)
    if form is None:
        raise errors.DeviceError(
            f"{device} gives only {', '.join(forms)} samples; write plughw: in place of hw:"
        )
    fewest = min(counts)
    if device.startswith("plughw:"):  # it offers any number of channels, whatever the card has
        _, counts = _offered(device.removeprefix("plug"))
    if channel is None and min(counts) <= 2:
        return Stream(device, form, fewest, rate_hz or _USUAL_RATE_HZ, slice(None))
    if not str(channel).isdecimal() or (pick := int(str(channel))) >= max(counts):
        raise errors.DeviceError(
            f"{device} has channels 0 to {max(counts) - 1}; give one as the config's channel"
        )
    # Asked for one channel, ALSA's plug layer gives the average of all. Two or more it copies.
    channels = min((count for count in counts if count > max(pick, 1)), default=1)
    return Stream(device, form, channels, rate_hz or _USUAL_RATE_HZ, slice(pick, pick + 1))


def _offered(device: str) -> tuple[list[str], list[int]]:
    """Its sample formats and its numbers of channels."""
    with _explained(device), closing(_open(device)) as probe:
        return list(probe.getformats()), probe.getchannels()


def _decode(data: bytes, form: str) -> Floats:
    width, used = _FORMATS[form]
    words = np.zeros((len(data) // width, 4), np.uint8)
    words[:, 4 - used :] = np.frombuffer(data, np.uint8).reshape(-1, width)[:, :used]
    return words.view("<i4").ravel().astype(np.float32) * np.float32(2.0**-31)


def _open(device: str, **wanted: int) -> Any:
    alsa = _alsa()
    return alsa.PCM(alsa.PCM_CAPTURE, alsa.PCM_NONBLOCK, device=device, **wanted)


@functools.cache
def _alsa() -> Any:
    errors.require_linux()
    with needs_extra("pi", otherwise="give files", raises=errors.DeviceError):
        import alsaaudio
    # libasound prints each failure as well as returning it: a line of the journal for every retry.
    ctypes.CDLL(alsaaudio.__file__).snd_lib_error_set_handler(_SILENT)
    return alsaaudio


@contextmanager
def _explained(device: str) -> Iterator[None]:
    try:
        yield
    except _alsa().ALSAAudioError as error:
        cause = str(error).partition(" [")[0]  # the error has no number, only the C library's text

        def among(*numbers: int) -> bool:
            return cause in map(os.strerror, numbers)

        if among(errno.EBUSY):
            raise errors.Busy(
                f"another program records from {device}; stop it "
                "(`sudo fuser -v /dev/snd/*` names it; often it is PipeWire or PulseAudio)"
            ) from error
        if among(errno.EACCES, errno.EPERM):
            raise errors.Forbidden(
                f"this user may not record from {device}; join the group audio, and log in again"
            ) from error
        if among(errno.ENODEV, errno.EBADFD):
            raise errors.Unplugged(f"{device} is unplugged; check its cable") from error
        if among(errno.ENOENT):
            raise errors.Absent(
                f"there is no sound device {device}; plug it in, or take a name from `arecord -L`"
            ) from error
        raise errors.DeviceError(
            f"{device} cannot record ({cause}); plug it in again, and try it with arecord"
        ) from error
