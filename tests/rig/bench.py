"""The rig, and the processes that run on it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from rig.devices import Array, Microphone
from rig.sounds import bearing
from servers import PATIENCE_S

HERE = Path(__file__).parent
DEBIAN_PYTHON = "/usr/bin/python3"
_OWN_PATH = list(filter(None, [os.environ.get("PYTHONPATH")]))

_ALSA_CONFIG = """
pcm_type.rig {{ lib "{plugin}" }}
pcm.hw {{
    @args [ CARD DEV ]
    @args.CARD {{ type string }}
    @args.DEV {{ type integer default 0 }}
    type rig
    card $CARD
}}
pcm.plughw {{
    @args [ CARD ]
    @args.CARD {{ type string }}
    type plug
    slave.pcm {{ type mmap_emul slave.pcm {{ type rig card $CARD }} }}
}}
pcm.converted {{ type plug slave.pcm {{ type mmap_emul slave.pcm {{ type rig card "7" }} }} }}
"""


class Rig:
    """One computer's USB bus and sound cards. Processes run in `home`.

    umockdev tells only the process started last of a device that is plugged in.
    """

    def __init__(self, home, plugin):
        self.home = home
        self.folder = Path(tempfile.mkdtemp(prefix="rig"))  # short enough for socket addresses
        self._devices, self._processes = [], []
        self._bus = subprocess.Popen(
            ["umockdev-wrapper", DEBIAN_PYTHON, "-B", HERE / "bus.py", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"TMPDIR": str(self.folder)},
        )
        (self.folder / "alsa.conf").write_text(_ALSA_CONFIG.format(plugin=plugin))
        # gpiozero finds pin classes among the entry points of installed packages.
        package = self.folder / "site" / "rig_pins-0.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Name: rig-pins\nVersion: 0\n")
        (package / "entry_points.txt").write_text("[gpiozero_mock_pin_classes]\nrig = pins:RigPin")
        shutil.copy(HERE / "pins.py", package.parent)
        self.root = Path(json.loads(self._bus.stdout.readline()))  # of the made-up /dev and /sys
        self._environment = {
            "RIG": str(self.folder),
            "UMOCKDEV_DIR": str(self.root),
            "LD_PRELOAD": "libumockdev-preload.so.0",
            "ALSA_CONFIG_PATH": str(self.folder / "alsa.conf"),
            "PYTHONPATH": os.pathsep.join([str(package.parent), *_OWN_PATH]),
            "GPIOZERO_PIN_FACTORY": "mock",
            "GPIOZERO_MOCK_PIN_CLASS": "rig",
            "HOME": str(home),
            "XDG_STATE_HOME": str(home / ".local" / "state"),
        }

    def plug(self, port="1-1.2", *, card=None, sound=None, **options):
        """An array on a port from 1-1.1 up, which hears a healthy bearing unless told otherwise."""
        return self._add(Array(self, port, bearing() if sound is None else sound, **options), card)

    def plug_microphone(self, sound, *, card=None, **options):
        """A device with no ring, which ALSA knows as hw:CARD."""
        return self._add(Microphone(self, sound, **options), card)

    def write(self, name, text):
        (self.home / name).write_text(text)
        return self.home / name

    def start(self, *arguments, **options):
        """`listenstick` with these arguments. For the options, see Process."""
        return self.launch(Path(sys.executable).with_name("listenstick"), *arguments, **options)

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def launch(self, *command, env=None, **options):
        """Any program."""
        folder = self.folder / f"process{len(self._processes)}"
        environment = os.environ | self._environment | (env or {})
        self._processes.append(Process(command, folder, self.home, environment, **options))
        return self._processes[-1]

    def ask(self, command, **arguments):
        print(json.dumps([command, arguments]), file=self._bus.stdin, flush=True)
        return json.loads(self._bus.stdout.readline())

    def close(self):
        for process in self._processes:
            process.stop(signal.SIGKILL)
            print(process)  # pytest shows it if the test has failed
        for device in self._devices:
            device.unplug()
        self._bus.communicate()
        shutil.rmtree(self.folder)

    def _add(self, device, card):
        device.plug(len(self._devices) + 2 if card is None else card)
        self._devices.append(device)
        return device


class Process:
    """`typed` is its standard input, and `inputs` the pins that are driven when it starts.

    With `privileged=False`, file permissions bind it even where the tests run as root.
    """

    def __init__(self, command, folder, home, env, *, typed="", inputs=None, privileged=True):
        self._command, self._folder = [str(word) for word in command], folder
        folder.mkdir()
        (folder / "log").touch()
        (folder / "in").write_text(typed)
        for gpio, high in (inputs or {}).items():
            self.drive(gpio, high)
        if not privileged and os.geteuid() == 0:
            self._command[:0] = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        with (
            (folder / "in").open() as stdin,
            (folder / "out").open("w") as stdout,
            (folder / "err").open("w") as stderr,
        ):
            env = env | {"RIG_PINS": str(folder)}
            self._popen = subprocess.Popen(
                self._command, cwd=home, env=env, stdin=stdin, stdout=stdout, stderr=stderr
            )
        self.pid = self._popen.pid

    @property
    def returncode(self):
        """None while it runs."""
        return self._popen.poll()

    @property
    def stdout(self):
        return (self._folder / "out").read_text()

    @property
    def stderr(self):
        return (self._folder / "err").read_text()

    @property
    def records(self):
        """The lines of `--json` so far."""
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]

    def pin(self, gpio):
        """True or False while the process drives the pin, and otherwise None."""
        changes = self.pin_changes(gpio)
        return changes[-1][1] if changes and self.returncode is None else None

    def pin_changes(self, gpio):
        """Each (time on the monotonic clock, level), where None is a released pin."""
        changes = [(0.0, None)]
        for line in (self._folder / "log").read_text().split("\n")[:-1]:
            time_s, number, word = line.split()
            level = {"high": True, "low": False, "released": None}[word]
            if int(number) == gpio and level != changes[-1][1]:
                changes.append((float(time_s), level))
        return changes[1:]

    def drive(self, gpio, high):
        """Hold an input at this level."""
        (self._folder / "wire").write_text("high" if high else "low")
        (self._folder / "wire").replace(self._folder / str(gpio))

    def wait(self):
        self._popen.wait(PATIENCE_S)
        return self

    def stop(self, how=signal.SIGTERM):
        self._popen.send_signal(how)
        return self.wait()

    def __str__(self):
        return f"$ {' '.join(self._command)}\n{self.stdout[-3000:]}{self.stderr[-3000:]}"
