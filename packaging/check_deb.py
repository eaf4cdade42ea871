"""Install, set up, downgrade, upgrade and remove each package in dist/, on an emulated Pi.

Run it as root, with the recordings in LISTENSTICK_DATA.
"""

# In a bare arm64 Debian with no compiler and no network but its own loopback, it checks that:
#
# 1. apt installs the package, each compiled module finds its libraries, and the licences are in.
# 2. `diagnose` names the inner race in a real recording, as a MAT file and as an M4A.
# 3. `setup` writes a unit that `systemd-analyze verify` passes, and starts the service.
# 4. The service, as its own user, hears that recording through ALSA and raises `damage`.
# 5. A downgrade and an upgrade each renew the unit, restart the service and keep the alarm and the
#    files. The sound is silent by then, so a lost alarm could not be raised again.
# 6. Removal stops the service, reinstalling brings back the alarm, and a purge keeps the records.
# 7. With no array, `setup --page` starts the service, and Avahi announces the page until a purge.
# 8. The page refuses a change without the login. With it, it renames the machine, saves the config,
#    and sends a test message to a webhook.
#
# `systemctl`, beside this file, runs the unit's commands in place of systemd. systemd-sysusers and
# systemd-tmpfiles are real. The sound comes from the test rig's ALSA plugin.

import argparse
import json
import os
import re
import runpy
import shutil
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import av
import numpy as np
import scipy.io
from numpy.typing import NDArray

from build_deb import COMPILER, PREFIX, PROJECT, DebianSuite, chosen_suites, cross_flags, run
from emulated import BINFMT, EmulatedRoot, bare_root, cached_root, in_namespaces, leave_the_network
from peers import Phone, announced_port, webhook

# A real bearing with a damaged inner race.
RECORDING, VARIABLE, RATE_HZ = "cwru/105.mat", "X105_DE_time", 12_000
MACHINE = ("--rpm", "1797", "--bearing", "6205")
UNIT = "/etc/systemd/system/listenstick.service"
CONFIG = "/etc/listenstick/config.toml"
_ALSA = """\
pcm_type.rig { lib "/usr/local/lib/pcm_rig.so" }
pcm.sensor { type rig card "0" }
"""
# A wheel's own libraries find each other only by way of the module that loads them.
_LOAD_ALL = """
import pathlib, subprocess, sys
for module in pathlib.Path(sys.argv[1]).rglob("*.so"):
    if ".cpython-" in module.name or ".abi3" in module.name:
        listing = ["/lib/ld-linux-aarch64.so.1", "--list", module]
        subprocess.run(listing, check=True, stdout=subprocess.DEVNULL)
        print(module)
"""
_began_s = time.monotonic()


class RecordedSensor:
    """The recording again and again, for the test rig's sound card."""

    pace, stalled, refusal = 1.0, False, 0

    def __init__(self, recording: Path) -> None:
        self._samples, self._taken = _samples(recording), 0
        self.level = 0.4

    def take(self, frames: int) -> NDArray[np.float64]:
        self._taken += frames
        positions = np.arange(self._taken - frames, self._taken)
        sound: NDArray[np.float64] = self.level * self._samples.take(positions, mode="wrap")[None]
        return sound


def check(suite: DebianSuite, root: EmulatedRoot, recording: Path, older: Path | None) -> None:
    def expect(claim: str, holds: object, found: object = "") -> None:
        if not holds:
            log = root.path("/run/monitor.log")
            sys.exit(f"{suite.name}: FAILED: {claim}\n{found}\n{log.exists() and log.read_text()}")
        print(f"{time.monotonic() - _began_s:5.0f} s  {suite.name}: {claim}", flush=True)

    def install(name: str) -> None:
        root.run("apt-get", "install", "--yes", "--allow-downgrades", f"/srv/{name}.deb")

    def status() -> Any:
        return json.loads(root.run("listenstick", "status", "--json", status=None))

    _bring_packages(suite, root, older)
    shutil.copy(recording, root.path("/srv/sound.mat"))
    expect("there is no compiler", not list(root.path("/usr/bin").glob("*gcc*")))
    install("new")
    modules = root.run("python3", "-c", _LOAD_ALL, str(PREFIX)).splitlines()
    expect(f"installs with no network, and {len(modules)} modules find their libraries", modules)
    notices = {file.name for file in root.path("/usr/share/doc/listenstick/licences").rglob("*")}
    expect("it has the codecs' licences", {"FFmpeg", "x264", "x265", "GPL-2"} <= notices, notices)
    system = root.path("/usr/lib/python3/dist-packages")
    system.mkdir(parents=True, exist_ok=True)
    (system / "from_apt.py").write_text("print('found')")
    found = root.run(f"{PREFIX}/bin/python", "-IB", "-c", "import from_apt")
    expect("it can import what apt installs, as it must lgpio", found == "found\n")

    flags = "--rate", str(RATE_HZ), "--channel", VARIABLE, *MACHINE, "--json"
    verdict = json.loads(root.run("listenstick", "diagnose", "/srv/sound.mat", *flags))
    expect(f"diagnose names inner in {RECORDING}", verdict["faults"] == ["inner"], verdict)
    _save_as_m4a(recording, root.path("/srv/sound.m4a"))
    verdict = json.loads(root.run("listenstick", "diagnose", "/srv/sound.m4a", *MACHINE, "--json"))
    expect("diagnose names inner in it as an M4A", verdict["faults"] == ["inner"], verdict)

    sensor = _plug_in(suite, root, RecordedSensor(recording))
    root.run("listenstick", "setup", "--no-ask", "--no-listen", "--device", "sensor", *MACHINE)
    root.run("systemd-analyze", "verify", UNIT)
    expect("setup starts the service", status()["instrument"]["running"])
    deadline_s = time.monotonic() + 1200
    while _alarm(now := status())[0] != "damage" and time.monotonic() < deadline_s:
        time.sleep(10)
    alarm = _alarm(now)
    expect("the service raises damage, inner", alarm[:2] == ("damage", ["inner"]), now)
    sensor.level = 0  # so that a lost alarm cannot be raised again

    for folder in ("/etc/listenstick", "/var/lib/listenstick"):
        root.path(f"{folder}/kept.json").write_text("{}")
    kept, unit = _records(root), root.path(UNIT)
    for step, name in (("a downgrade", "older"), ("an upgrade", "new")):
        before = root.path("/run/monitor.pid").read_text()
        unit.write_text(f"# Stale\n{unit.read_text()}")
        install(name)
        expect(f"{step} renews the unit", "# Stale" not in unit.read_text())
        now, restarted = status(), root.path("/run/monitor.pid").read_text() != before
        expect(f"{step} restarts the service", restarted and now["instrument"]["running"], now)
        expect(f"{step} keeps the alarm", _alarm(now) == alarm, (alarm, now))
        expect(f"{step} keeps the files", kept.items() <= _records(root).items())

    root.run("apt-get", "remove", "--yes", "listenstick")
    root.run("systemctl", "is-active", "listenstick", status=3)
    expect("removal stops the service and leaves no program", not root.path(str(PREFIX)).exists())
    install("new")
    now = status()
    back = now["instrument"]["running"] and _alarm(now) == alarm
    expect("installing again brings back the service and its alarm", back, now)
    root.run("apt-get", "purge", "--yes", "listenstick")
    left = list(root.path("/etc").rglob("*listenstick.*"))
    expect("a purge removes the service's files", not left, left)
    expect("a purge keeps the records", kept.items() <= _records(root).items())

    root.run("rm", "-r", "/etc/listenstick", "/var/lib/listenstick")
    install("new")
    _check_page(root, expect)


def _check_page(root: EmulatedRoot, expect: Callable[..., None]) -> None:
    """On a new device at the bench, with no array."""
    root.path("/srv/avahi.conf").write_text("[server]\nenable-dbus=no\n")
    root.run("avahi-daemon", "--daemonize", "--no-chroot", "--file=/srv/avahi.conf")
    with webhook() as (url, messages):
        label = root.run("listenstick", "setup", "--page", "--notify", url)
        address, password = re.findall(r"^(?:Address|Password): +(\S+)$", label, re.MULTILINE)
        root.run("systemd-analyze", "verify", UNIT)
        phone = Phone(address)
        expect("Avahi announces the page", _soon(lambda: announced_port() == phone.port))
        for path in ("/", "/static/page.js", "/status.json"):
            status, body = phone.ask(path)
            expect(f"setup --page serves {path}", status == 200 and body, (status, body))

        before = root.path(CONFIG).read_bytes()
        machine = {"machine": "Fan 3", "machine_type": "rotating"}
        answer = phone.ask("/setup/machine", machine)
        refused = answer[0] in (401, 403) and root.path(CONFIG).read_bytes() == before
        expect("the page refuses a change without the login", refused, answer)
        answer = phone.ask("/login", {"password": password})
        expect("the label's password logs in", answer[0] < 400 and phone.cookie, answer)
        answer = phone.ask("/setup/machine", machine)
        shown = answer[0] < 400 and _soon(lambda: b'"Fan 3"' in phone.ask("/status.json")[1])
        expect("the page renames the machine", shown, answer)
        saved = root.run("stat", "--format=%a %U %G", CONFIG)
        private = saved == "640 listenstick listenstick\n"
        named = "Fan 3" in root.path(CONFIG).read_text()
        expect("the service saves that, for its group alone to read", private and named, saved)
        messages.clear()
        answer = phone.ask("/notify/test", {})
        arrived = answer[0] < 400 and _soon(lambda: b"test" in b"".join(messages).lower())
        expect("a test message reaches the webhook", arrived, (answer, messages))

    root.run("apt-get", "purge", "--yes", "listenstick")
    expect("a purge ends the announcement", _soon(lambda: announced_port() is None))
    avahi = int(root.path("/run/avahi-daemon/pid").read_text())
    os.kill(avahi, signal.SIGTERM)
    os.waitpid(avahi, 0)  # this is process 1, and so a daemon's parent


def _soon(holds: Callable[[], bool]) -> bool:
    deadline_s = time.monotonic() + 120
    while not (held := holds()) and time.monotonic() < deadline_s:
        time.sleep(1)
    return held


def _samples(recording: Path) -> NDArray[np.float64]:
    samples: NDArray[np.float64] = scipy.io.loadmat(recording)[VARIABLE][:, 0]
    return samples / float(np.abs(samples).max())


def _save_as_m4a(recording: Path, path: Path) -> None:
    """As a phone would: AAC at 48 kHz, with headroom."""
    samples = (0.4 * _samples(recording)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate = RATE_HZ
    with av.open(str(path), "w", format="ipod") as media:
        track = media.add_stream("aac", rate=48_000, layout="mono", bit_rate=96_000)
        media.mux(track.encode(frame) + track.encode(None))


def _alarm(status: Any) -> tuple[str, list[str], list[int]]:
    (bearing,) = status["bearings"]
    return bearing["state"], bearing["faults"], [event["id"] for event in status["alarms"]]


def _records(root: EmulatedRoot) -> dict[Path, object]:
    """The plant's files, each with its content or, where the monitor goes on writing, its inode."""
    state = root.path("/var/lib/listenstick")
    fixed = [*root.path("/etc/listenstick").iterdir(), state / "kept.json"]
    history = state / "history.sqlite"
    return {path: path.read_bytes() for path in fixed} | {history: history.stat().st_ino}


def _bring_packages(suite: DebianSuite, root: EmulatedRoot, older: Path | None) -> None:
    shutil.copy(_package(PROJECT / "dist", suite), root.path("/srv/new.deb"))
    if older:
        shutil.copy(_package(older, suite), root.path("/srv/older.deb"))
        return
    tree = root.folder.with_name("older")
    run("dpkg-deb", "--raw-extract", root.path("/srv/new.deb"), tree)
    run("sed", "-i", "/^Version:/s/$/~older/", tree / "DEBIAN/control")
    run("dpkg-deb", "-Znone", "--build", tree, root.path("/srv/older.deb"))


def _package(folder: Path, suite: DebianSuite) -> Path:
    found = list(folder.glob(f"{suite.name}/listenstick_*.deb"))
    if len(found) != 1:
        sys.exit(f"{folder / suite.name} holds {len(found)} packages; `make deb` leaves one")
    return found[0]


def _plug_in(suite: DebianSuite, root: EmulatedRoot, sensor: RecordedSensor) -> RecordedSensor:
    """Make it the ALSA device `sensor`."""
    rig, (compiling, linking) = PROJECT / "tests/rig", cross_flags(suite)
    run(
        *(COMPILER, "-shared", "-fPIC", "-DPIC", *compiling.split(), rig / "pcm_rig.c"),
        *(*linking.split(), "-lasound", "-o", root.path("/usr/local/lib/pcm_rig.so")),
    )
    root.path("/etc/asound.conf").write_text(_ALSA)
    socket = root.path("/run/rig/card0")
    socket.parent.mkdir()
    card = runpy.run_path(str(rig / "card.py"))["Card"]
    card(socket, sensor, channels=1, rate_hz=RATE_HZ, form="S16_LE")
    socket.chmod(0o666)
    return sensor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="by default, all")
    parser.add_argument(
        "--older",
        type=Path,
        metavar="DIST",
        help="an earlier build's dist/ to downgrade to; by default, this build with a lower number",
    )
    given = parser.parse_args()
    suites = chosen_suites(parser, given.suites)
    recording = Path(os.environ.get("LISTENSTICK_DATA", ""), RECORDING)
    if not recording.is_file():
        parser.error(f"set LISTENSTICK_DATA to the folder that holds {RECORDING}")
    if os.geteuid() != 0 or not BINFMT.exists():
        parser.error("install qemu-user-static, and run this as root")

    def check_all() -> None:
        os.umask(0o022)
        for suite in suites:  # these two may have to download
            cached_root(suite)
            cross_flags(suite)
        leave_the_network()
        for suite in suites:
            with bare_root(suite) as root:
                check(suite, root, recording, given.older)

    in_namespaces(check_all)


if __name__ == "__main__":
    main()
