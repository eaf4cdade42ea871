"""A bare arm64 Debian under qemu-user, in namespaces that leave the workstation as it was."""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from build_deb import CACHE, DebianSuite, run

# Beyond apt, only what the package depends on. Raspberry Pi OS Lite has all of it.
PACKAGES = ("python3", "systemd", "udev", "libasound2", "libusb-1.0-0", "passwd", "avahi-daemon")
BINFMT = Path("/usr/lib/binfmt.d/qemu-aarch64.conf")
_INSIDE = "LISTENSTICK_EMULATING"
_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8", "HOME": "/root"}
# onnxruntime crashes on reading the workstation's own.
_PROCESSOR = """\
processor\t: {}
Features\t: fp asimd
CPU implementer\t: 0x41
CPU architecture: 8
CPU part\t: 0xd03

"""


def in_namespaces(function: Callable[[], None]) -> None:
    """Run this program again where Arm programs run, and there call the function.

    From Linux 6.7, a user namespace has a binfmt_misc table of its own. The function runs as
    process 1, so whatever it starts ends with it.
    """
    if os.environ.get(_INSIDE):
        run("mount", "-t", "binfmt_misc", "none", "/proc/sys/fs/binfmt_misc")
        Path("/proc/sys/fs/binfmt_misc/register").write_text(BINFMT.read_text())
        return function()
    # The shell waits until the users are mapped, for only then does a program start as root.
    script = 'read _ && exec unshare --mount-proc --pid --fork --kill-child "$@"'
    command = ["unshare", "--user", "sh", "-c", script, "sh", sys.executable, *sys.argv]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {_INSIDE: "1"})
    while Path(f"/proc/{child.pid}/uid_map").read_text():
        time.sleep(0.01)
    for table in ("uid_map", "gid_map"):
        Path(f"/proc/{child.pid}/{table}").write_text("0 0 65536")
    child.communicate(b"\n")
    sys.exit(child.returncode)


def leave_the_network() -> None:
    """From now on, this thread and all that it starts have only a loopback of their own."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        sys.exit(f"no network namespace could be made: {os.strerror(ctypes.get_errno())}")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


@dataclass(frozen=True)
class EmulatedRoot:
    folder: Path

    def path(self, inside: str) -> Path:
        return self.folder / inside.lstrip("/")

    def run(self, *command: str, status: int | None = 0) -> str:
        """Its output, from a Cortex-A53. Any status will do for None."""
        variables = _ENVIRONMENT | {"QEMU_CPU": "cortex-a53", "RIG": "/run/rig"}
        done = subprocess.run(
            ["chroot", self.folder, *command],
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3600,
        )
        if status not in (None, done.returncode):
            sys.exit(f"{' '.join(command)}: status {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout


@contextmanager
def bare_root(suite: DebianSuite) -> Iterator[EmulatedRoot]:
    """A fresh copy of the cached root. Only systemctl and udevadm are not Debian's own."""
    with tempfile.TemporaryDirectory() as folder:
        root = EmulatedRoot(Path(folder, "root"))
        run("cp", "-a", cached_root(suite), root.folder)
        root.path("/run/systemd/system").mkdir(parents=True, exist_ok=True)
        root.path("/usr/bin/systemctl").rename(root.path("/usr/bin/systemctl.real"))
        shutil.copy(Path(__file__).with_name("systemctl"), root.path("/usr/bin"))
        shutil.copy(root.path("/usr/bin/true"), root.path("/usr/bin/udevadm"))
        cpuinfo = Path(folder, "cpuinfo")
        cpuinfo.write_text("".join(map(_PROCESSOR.format, range(os.cpu_count() or 1))))
        run("mount", "-t", "proc", "none", root.path("/proc"))
        run("mount", "--bind", cpuinfo, root.path("/proc/cpuinfo"))
        devices = [root.path(f"/dev/{name}") for name in ("null", "urandom", "zero")]
        for device in devices:
            device.unlink(missing_ok=True)
            device.touch()
            run("mount", "--bind", f"/dev/{device.name}", device)
        try:
            yield root
        finally:
            run("umount", "--lazy", root.path("/proc"), *devices)


def cached_root(suite: DebianSuite) -> Path:
    root = CACHE / "-".join([suite.name, "installed", *PACKAGES])
    if not root.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = root.with_name(f"{root.name}.partial")
        run("rm", "-rf", "--one-file-system", partial)
        run(
            *("mmdebstrap", "--mode=root", "--skip=check/qemu", "--arch=arm64", "--variant=apt"),
            *(f"--include={','.join(PACKAGES)}", suite.name, partial),
        )
        partial.rename(root)
    return root
