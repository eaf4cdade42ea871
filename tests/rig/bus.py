"""The USB bus. Run by Debian's Python, which has `gi`, under umockdev-wrapper.

It prints its root folder, then takes one JSON command a line and answers each with a line.
Whatever a process asks of an array is added to PORT.log in the folder given as the argument.
"""

import errno
import itertools
import json
import struct
import sys
import time
from pathlib import Path

import gi
from firmware import Firmware, Rejected, array_descriptors, hub_descriptors

gi.require_version("UMockdev", "1.0")
from gi.repository import UMockdev  # noqa: E402

# From linux/usbdevice_fs.h, on 64-bit machines.
CAPABILITIES, SUBMIT, REAP, DISCARD = 0x8004551A, 0x8038550A, 0x4008550D, 0x550B
URB_SIZE, URB_STATUS, URB_BUFFER, URB_LENGTH, URB_ACTUAL = 56, 4, 16, 24, 28
SETUP = struct.Struct("<BBHHH")


class Node(UMockdev.IoctlBase):
    """What the kernel does behind one array's file in /dev/bus/usb."""

    def __init__(self, firmware, log):
        super().__init__()
        self.firmware, self.log = firmware, log
        self.mode = "answering"
        self.held, self.finished = {}, {}  # by client; each has one request at a time

    def do_handle_ioctl(self, client):
        error = errno.ENODEV if self.mode == "unplugged" else self.handle(client)
        client.complete(-1 if error else 0, error or 0)
        return True

    def handle(self, client):
        request, argument = client.get_request(), client.get_arg()
        if request == CAPABILITIES:
            put(argument.resolve(0, 4), 0, 0x1F)
        elif request == SUBMIT:
            self.submit(client, argument.resolve(0, URB_SIZE))
        elif request == DISCARD and client in self.held:
            self.finished[client] = self.held.pop(client)
            put(self.finished[client], URB_STATUS, -errno.ENOENT)
        elif request == REAP and client in self.finished:
            argument.resolve(0, 8).set_ptr(0, self.finished.pop(client))
        elif request == REAP:
            time.sleep(0.005 if client in self.held else 0)  # libusb spins on our node
            return errno.EAGAIN
        else:  # claiming an interface, detaching a driver, resetting
            self.note(ioctl=request)
            return errno.ENOTTY
        return None

    def submit(self, client, urb):
        (length,) = struct.unpack_from("i", bytes(urb.retrieve()), URB_LENGTH)
        buffer = urb.resolve(URB_BUFFER, length)
        if self.mode == "hanging":
            self.held[client] = urb
            return
        packet = bytes(buffer.retrieve())
        kind, request, value, index, size = SETUP.unpack_from(packet)
        data = b"" if kind & 0x80 else packet[SETUP.size :]
        self.note(kind=kind, request=request, value=value, index=index, data=data.hex())
        try:
            answer = self.firmware.answer(kind, request, value, index, data)[:size]
            if answer:
                buffer.update(SETUP.size, list(answer))
            put(urb, URB_ACTUAL, len(answer or data))
            put(urb, URB_STATUS, 0)
        except Rejected:
            put(urb, URB_STATUS, -errno.EPIPE)
        self.finished[client] = urb

    def note(self, **fields):
        with self.log.open("a") as log:
            print(json.dumps({"time": time.monotonic(), **fields}), file=log)


class Bus:
    def __init__(self, folder):
        self.folder = folder
        self.bed = UMockdev.Testbed.new()
        self.addresses = itertools.count(1)
        self.nodes = {}
        self.unplugged = []  # processes may still have these open
        for hub in ("usb1", "usb1/1-1"):  # libusb works out ports from the parents
            self.add(f"/devices/{hub}", next(self.addresses), hub_descriptors())

    def plug(self, port, card, direction_deg, stuck, **identity):
        path, address = f"/devices/usb1/1-1/{port}", next(self.addresses)
        node = Node(Firmware(direction_deg, stuck), self.folder / f"{port}.log")
        self.nodes[port] = node, path, f"/dev/bus/usb/001/{address:03}"
        self.bed.attach_ioctl(self.nodes[port][2], node)
        sound = f"\nP: {path}/{port}:1.0/sound/card{card}\nE: SUBSYSTEM=sound\n"
        self.add(path, address, array_descriptors(**identity), sound)
        return self.bed.get_root_dir() + self.nodes[port][2]

    def unplug(self, port, card):
        node, path, _ = self.nodes.pop(port)
        node.mode = "unplugged"
        self.unplugged.append(node)
        self.bed.uevent(f"/sys{path}", "remove")
        self.bed.remove_device(f"/sys{path}/{port}:1.0/sound/card{card}")
        self.bed.remove_device(f"/sys{path}")

    def set_mode(self, port, mode):
        self.nodes[port][0].mode = mode

    def parameters(self, port):
        return list(self.nodes[port][0].firmware.parameters.items())

    def add(self, path, address, descriptors, children=""):
        node = f"bus/usb/001/{address:03}"
        self.bed.add_from_string(
            f"P: {path}\nN: {node}=00\nE: SUBSYSTEM=usb\nE: DEVTYPE=usb_device\n"
            f"E: DEVNAME=/dev/{node}\nA: busnum=1\\n\nA: devnum={address}\\n\nA: speed=12\\n\n"
            f"A: bConfigurationValue=1\\n\nH: descriptors={descriptors.hex()}\n{children}"
        )


def put(memory, offset, number):
    memory.update(offset, list(struct.pack("i", number)))


if __name__ == "__main__":
    bus = Bus(Path(sys.argv[1]))
    print(json.dumps(bus.bed.get_root_dir()), flush=True)
    for line in sys.stdin:
        command, arguments = json.loads(line)
        print(json.dumps(getattr(bus, command)(**arguments)), flush=True)
