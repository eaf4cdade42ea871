"""Control of the ReSpeaker Mic Array v2.0: its settings, its direction reading and its ring.

Every request goes to endpoint 0, which needs no interface. So the kernel's sound driver is never
detached, and the sound itself comes through ALSA. Nothing here can change the firmware.
"""

import errno
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import usb.core
import usb.util

from listenstick.hardware import errors
from listenstick.hardware.ring import Frame, LedLayout

VENDOR, PRODUCT = 0x2886, 0x0018
CHANNELS = 6
MICROPHONES = slice(1, 5)  # channel 0 is processed for speech, and channel 5 is the playback

# Name: (unit, offset). All are set to 0, since they work against a machine's steady sound. The
# array forgets them with its power.
SETTINGS = {
    "HPFONOFF": (18, 27),
    "AGCONOFF": (19, 0),
    "CNIONOFF": (19, 5),
    "STATNOISEONOFF": (19, 8),
    "NONSTATNOISEONOFF": (19, 11),
    "ECHOONOFF": (19, 14),
    "TRANSIENTONOFF": (19, 29),
}

_OTHER_PRODUCTS = {0x0007: "a 7-microphone ReSpeaker v1", 0x001A: "a ReSpeaker XVF3800"}
_DIRECTION = (21, 0)
_RING, _EACH_LED, _BRIGHTNESS, _CENTRE_LED = 0x1C, 6, 0x20, 0x22
_HALF_BRIGHT = 15  # of 31: twelve white LEDs at full current could pass the port's 500 mA
_OUT, _IN, _READ_INTEGER = 0x40, 0xC0, 0xC0
_CAPTURE_INTERFACE = (2, 1)  # number and alternate setting; they are not listed in order
_TIMEOUT_MS = 1000


@dataclass(frozen=True)
class Firmware:
    release: int  # bcdDevice
    channels: int  # 0 in the bootloader
    rate_hz: int

    def __str__(self) -> str:
        release = f"{self.release >> 8:x}.{self.release & 0xFF:02x}"
        return f"firmware {release}, {self.channels} channels at {self.rate_hz} Hz"


@dataclass(frozen=True)
class Plugged:
    """An array as the bus lists it, which anyone may see while another process holds it."""

    port: str  # as Linux names it, such as 1-1.2; the only thing that tells two arrays apart
    firmware: Firmware
    device: Any

    def check_firmware(self) -> None:
        if self.firmware.channels == CHANNELS:
            return
        # The two boards share their USB identity, and the v3.0's images ruin a v2.0.
        image = (
            "the six-channel image in MicArrayV3_firmware/"
            if self.firmware.release >= 0x0400
            else "6_channels_firmware.bin"
        )
        found = "has one-channel firmware" if self.firmware.channels else "is in its bootloader"
        raise errors.WrongFirmware(
            f"the array on USB port {self.port} {found}, without the raw microphones; "
            f"flash {image} with dfu.py from Seeed's usb_4_mic_array"
        )

    def alsa_device(self) -> str:
        """Ask after every connection, since card numbers change."""
        sound = Path("/sys/bus/usb/devices", self.port, f"{self.port}:1.0", "sound")
        for card in sound.glob("card*"):
            return f"hw:{card.name.removeprefix('card')},0"
        raise errors.Absent(
            f"the array on USB port {self.port} has no sound card; "
            "plug it in again, and check that the module snd_usb_audio is loaded"
        )


def plugged_in() -> list[Plugged]:
    """Every array, in order of port."""
    arrays = []
    for device in _seeed_devices():
        if device.idProduct == PRODUCT:
            port = f"{device.bus}-{'.'.join(map(str, device.port_numbers))}"
            with _explained(port):
                arrays.append(Plugged(port, _firmware(device), device))
    return sorted(arrays, key=lambda array: array.port)


def find(port: str | None = None) -> Plugged:
    """The array on this port, or the only one."""
    arrays = plugged_in()
    matches = [array for array in arrays if port in (None, array.port)]
    if len(matches) == 1:
        return matches[0]
    ports = " and ".join(array.port for array in arrays)
    if matches:
        raise errors.Absent(
            f"there are arrays on USB ports {ports}; give each [[array]] in the config its port"
        )
    if arrays:
        raise errors.Absent(
            f"there is no array on USB port {port}, only on {ports}; "
            "plug it back in, or correct the config's port"
        )
    for device in _seeed_devices():
        if other := _OTHER_PRODUCTS.get(device.idProduct):
            raise errors.Absent(
                f"{other} is plugged in, and no Mic Array v2.0; "
                "to use it as a plain microphone, give its ALSA name as the config's device"
            )
    raise errors.Absent("no ReSpeaker array is plugged in; connect it with a USB data cable")


class ReSpeaker:
    """One connection to one array, held against other listenstick processes until closed.

    It opens with one-channel firmware too, so that the ring can show that something is wrong.
    """

    def __init__(self, port: str | None = None, layout: LedLayout | None = None) -> None:
        self.plugged = find(port)
        self.port = self.plugged.port
        self._layout = layout or LedLayout()
        with ExitStack() as opened:
            opened.enter_context(_held(self.plugged))
            opened.callback(usb.util.dispose_resources, self.plugged.device)
            if not self.plugged.firmware.channels:
                self.plugged.check_firmware()
            # Not an error: as far as is documented, none of them reaches the raw microphones.
            self.refused_settings = tuple(name for name in SETTINGS if not self._switch_off(name))
            self._send(_CENTRE_LED, _RING, bytes([0]))  # it would flash red at every sound
            self._send(_BRIGHTNESS, _RING, bytes([_HALF_BRIGHT]))
            self._opened = opened.pop_all()

    def direction_deg(self) -> int:
        """The firmware's own azimuth of the loudest sound. It is made for speech."""
        with _explained(self.port):
            return self._read(*_DIRECTION)

    def show(self, frame: Frame) -> None:
        """The ring keeps these colours until the next call, even if this process dies."""
        self._send(_EACH_LED, _RING, b"".join(bytes([*c, 0]) for c in self._layout.wired(frame)))

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _switch_off(self, name: str) -> bool:
        unit, offset = SETTINGS[name]
        with _explained(self.port):
            try:
                self._transfer(_OUT, 0, unit, struct.pack("<iii", offset, 0, 1))
                return self._read(unit, offset) == 0
            except usb.core.USBError as error:
                if error.errno != errno.EPIPE:  # which is how firmware rejects a request
                    raise
                return False

    def _read(self, unit: int, offset: int) -> int:
        answer = bytes(self._transfer(_IN, _READ_INTEGER | offset, unit, 8))
        if len(answer) != 8:
            raise usb.core.USBError("Short answer", errno=errno.EPIPE)
        return int.from_bytes(answer[:4], "little", signed=True)

    def _send(self, value: int, index: int, payload: bytes) -> None:
        with _explained(self.port):
            self._transfer(_OUT, value, index, payload)

    def _transfer(self, way: int, value: int, index: int, payload: bytes | int) -> Any:
        return self.plugged.device.ctrl_transfer(way, 0, value, index, payload, _TIMEOUT_MS)


def _seeed_devices() -> list[Any]:
    errors.require_linux()
    try:
        return list(usb.core.find(find_all=True, idVendor=VENDOR))
    except usb.core.NoBackendError:
        raise errors.Absent(
            "USB cannot be searched for an array; check that this computer has USB, "
            "and install libusb-1.0-0"
        ) from None


def _firmware(device: Any) -> Firmware:
    for interface in device[0]:
        if (interface.bInterfaceNumber, interface.bAlternateSetting) != _CAPTURE_INTERFACE:
            continue
        extra = bytes(interface.extra_descriptors)
        while len(extra) >= 11 and extra[0]:
            if extra[1:4] == b"\x24\x02\x01":  # USB Audio 1.0's type I format descriptor
                return Firmware(device.bcdDevice, extra[4], int.from_bytes(extra[8:11], "little"))
            extra = extra[extra[0] :]
    return Firmware(device.bcdDevice, 0, 0)


@contextmanager
def _held(array: Plugged) -> Iterator[None]:
    """A lock on the device node is seen by every user and sandbox, and ends with its process."""
    import fcntl  # not on Windows, where this module must still import

    with _explained(array.port):
        node = os.open(f"/dev/bus/usb/{array.device.bus:03}/{array.device.address:03}", os.O_RDWR)
    try:
        try:
            fcntl.flock(node, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise errors.Held(
                f"another listenstick process holds the array on USB port {array.port}; "
                "stop it first (the service: sudo systemctl stop listenstick)"
            ) from None
        yield
    finally:
        os.close(node)


@contextmanager
def _explained(port: str) -> Iterator[None]:
    array = f"the array on USB port {port}"
    try:
        yield
    except OSError as error:  # as pyusb's errors are
        if error.errno in (errno.ENODEV, errno.ENOENT):
            raise errors.Unplugged(f"{array} was unplugged; check its cable") from error
        if error.errno in (errno.EACCES, errno.EPERM):
            raise errors.Forbidden(
                f"this user may not open {array}; run `sudo listenstick setup` for the udev rule, "
                "and join the group plugdev"
            ) from error
        cause = "does not answer in time" if error.errno == errno.ETIMEDOUT else "fails a request"
        raise errors.NoAnswer(
            f"{array} {cause} ({error.strerror}); plug it in again, "
            "and check the cable and the power supply"
        ) from error
