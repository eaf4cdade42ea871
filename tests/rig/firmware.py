"""Our model of the array's firmware, from its maker's descriptors and control scripts."""

import struct

RING = 0x1C
DIRECTION = (21, 0)
# By (unit, offset): the high-pass filter, then the gain control and the noise suppressors.
SWITCHES = [(18, 27), (19, 0), (19, 5), (19, 8), (19, 11), (19, 14), (19, 29)]
AUDIO, CONTROL, STREAMING = 1, 1, 2


class Rejected(Exception):
    """The firmware stalls endpoint 0."""


class Firmware:
    def __init__(self, direction_deg, stuck):
        self.parameters = dict.fromkeys(SWITCHES, 1) | {DIRECTION: direction_deg}
        self._stuck = [tuple(key) for key in stuck]

    def answer(self, kind, request, value, index, data):
        if (kind, request, index) == (0x40, 0, RING):
            return b""
        if (kind, request, value, len(data)) == (0x40, 0, 0, 12):
            offset, setting, is_integer = struct.unpack("<iii", data)
            if is_integer == 1 and (index, offset) in SWITCHES:
                if (index, offset) not in self._stuck:
                    self.parameters[index, offset] = setting
                return b""
        if (kind, request) == (0xC0, 0) and (index, value - 0xC0) in self.parameters:
            return struct.pack("<ii", self.parameters[index, value - 0xC0], 0)
        raise Rejected


def array_descriptors(channels, rate_hz, release, product):
    """With no channels, those of the bootloader."""
    update = _interface(4, 0, 0, 0xFE, 1)
    if not channels:
        return _device(0, 0x2886, product, release, 1, update)
    body = (
        _interface(0, 0, 0, AUDIO, CONTROL)
        + _streaming(1, 0x01, channels=2, width=3, rate_hz=rate_hz)
        + _streaming(2, 0x82, channels=channels, width=2, rate_hz=rate_hz)
        + update  # before interface 3, as on the real board
        + _interface(3, 0, 0, 0xFF, 0xFF)
    )
    return _device(0, 0x2886, product, release, 5, body)


def hub_descriptors():
    endpoint = _descriptor(5, struct.pack("<BBHB", 0x81, 3, 4, 12))
    return _device(9, 0x1D6B, 2, 0x0100, 1, _interface(0, 0, 1, 9, 0) + endpoint)


def _streaming(number, endpoint, *, channels, width, rate_hz):
    packet = (rate_hz // 1000 + 1) * channels * width
    form = bytes([2, 1, channels, width, 8 * width, 3]) + rate_hz.to_bytes(3, "little") * 3
    return (
        _interface(number, 0, 0, AUDIO, STREAMING)
        + _interface(number, 1, 1, AUDIO, STREAMING)
        + _descriptor(0x24, bytes([1, number, 1, 1, 0]))
        + _descriptor(0x24, form)
        + _descriptor(5, struct.pack("<BBHBBB", endpoint, 5, packet, 1, 0, 0))
    )


def _device(kind, vendor, product, release, interfaces, body):
    device = struct.pack("<H4B3H4B", 0x200, kind, 0, 0, 64, vendor, product, release, 0, 0, 0, 1)
    configuration = struct.pack("<H5B", 9 + len(body), interfaces, 1, 0, 0x80, 250)
    return _descriptor(1, device) + _descriptor(2, configuration) + body


def _interface(number, alternate, endpoints, kind, subkind):
    return _descriptor(4, bytes([number, alternate, endpoints, kind, subkind, 0, 0]))


def _descriptor(kind, fields):
    return bytes([2 + len(fields), kind]) + fields
