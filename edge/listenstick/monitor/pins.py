"""What the pins show, and their thread. The tests hold it to the table in docs/ring.md."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path

import msgspec

from listenstick.config import Config, GpioConfig
from listenstick.config.outputs import INPUTS, OUTPUTS
from listenstick.errors import InputError
from listenstick.hardware.errors import DeviceError
from listenstick.hardware.gpio import Pins
from listenstick.monitor.folder import is_held, state_folder
from listenstick.monitor.status import Snapshot
from listenstick.monitor.worker import Worker, sentence
from listenstick.results import State, Urgency
from listenstick.storing import write_whole

_RUNTIME_FOLDER = Path("/run/listenstick")  # the service's; it is in memory, so no disk can fail it
_POLL_S = 0.04  # a level counts once two polls agree, which outlasts a contact's bounce
_RETRY_S = 2.0


def open_pins(gpio: GpioConfig) -> Pins:
    return Pins(gpio.pins(OUTPUTS), gpio.pins(INPUTS), active_low=gpio.active_low)


def exercise_pins(gpio: GpioConfig) -> dict[str, bool]:
    """Switch the outputs off and release them, and give the inputs. Not while other threads run."""
    # lgpio makes a pipe in the working folder.
    with tempfile.TemporaryDirectory() as folder, chdir(folder), open_pins(gpio) as pins:
        return pins.read()


def pin_levels(snapshot: Snapshot) -> dict[str, bool]:
    """Whether each output is on."""
    if not snapshot.instrument.running:
        return dict.fromkeys(OUTPUTS, False)
    statuses = [view.status for view in snapshot.bearings]
    states = {status.shown.state for status in statuses}
    alarms = [each for each in statuses if each.shown.state.flagged and not each.shelved]
    alarming = {alarm.shown.state for alarm in alarms}
    return {
        "ok_lamp": states - {State.STOPPED} == {State.OK},
        "warning_lamp": alarming == {State.WARNING},
        "damage_lamp": State.DAMAGE in alarming,
        "urgent_lamp": any(alarm.shown.urgency is Urgency.URGENT for alarm in alarms),
        "relay": State.DAMAGE in alarming,
        "horn": any(not alarm.acknowledged for alarm in alarms),
        "heartbeat": int(snapshot.instrument.uptime_s) % 2 == 0,
        "monitor_ok": snapshot.instrument.ok,
    }


class GpioThread(Worker):
    """Apart from the main loop, so that the pins drop if that hangs.

    It drives all the pins or none, since `monitor_ok` vouches for the others. A failure is its
    `problem`, and it keeps trying.
    """

    def __init__(
        self,
        gpio: GpioConfig,
        folder: Path,
        snapshot: Callable[[], Snapshot],
        on_press: Callable[[], None],
    ) -> None:
        super().__init__("pins")
        self._gpio, self._folder, self._snapshot, self._on_press = gpio, folder, snapshot, on_press
        self._last: dict[str, bool] = {}
        self._settled: dict[str, bool] = {}

    @property
    def running(self) -> bool | None:
        """What the machine's contact says, if there is one and it can be read."""
        return self._settled.get("running")

    def work(self) -> None:
        for _, claim in _claims():  # those of a killed run, which this config may no longer name
            if claim.folder == _as_bytes(self._folder) and claim.gpio != self._gpio:
                with suppress(DeviceError):
                    open_pins(claim.gpio).close()
        while self.rest(_RETRY_S if self.problem else 0):
            try:
                with open_pins(self._gpio) as pins:
                    self._drive(pins)
            except DeviceError as error:
                self.problem, self._settled = sentence(error), {}

    def _drive(self, pins: Pins) -> None:
        self._last = self._settled = pins.read()  # so a button that is stuck is never a press
        with _claim_noted(self._gpio, self._folder):
            while self.rest(_POLL_S):
                pins.set(pin_levels(self._snapshot()))
                self._sense(pins.read())
                self.problem = None
            pins.close()

    def _sense(self, levels: dict[str, bool]) -> None:
        if levels == self._last:
            if levels.get("acknowledge") and not self._settled["acknowledge"]:
                self._on_press()
            self._settled = levels
        self._last = levels


class _Claim(msgspec.Struct):
    """The pins that a monitor drives, noted where they can be found without its config."""

    boot: str
    folder: bytes  # its state folder, which it holds while it lives
    gpio: GpioConfig


def release_abandoned_pins() -> list[GpioConfig]:
    """Switch off what monitors that were killed have left on, and give their pins."""
    found = []
    with ExitStack() as releases:  # one failure does not stop the rest
        for path, claim in _claims():
            with suppress(InputError):  # a folder that may not be read is another user's
                if not is_held(Path(os.fsdecode(claim.folder))):
                    releases.callback(_release, claim, path)
                    found.append(claim.gpio)
    return found


def _claims() -> list[tuple[Path, _Claim]]:
    claims = []
    for folder in _claim_folders():
        for path in folder.glob("pins-*.json"):
            with suppress(OSError, msgspec.DecodeError):
                claim = msgspec.json.decode(path.read_bytes(), type=_Claim)
                if claim.boot == _boot():
                    claims.append((path, claim))
    return claims


def _release(claim: _Claim, path: Path) -> None:
    exercise_pins(claim.gpio)
    with suppress(OSError):
        path.unlink()


@contextmanager
def _claim_noted(gpio: GpioConfig, state: Path) -> Iterator[None]:
    """The note outlasts any end but an orderly one."""
    owner, noted = _as_bytes(state), None
    for folder in _claim_folders() if gpio.pins(OUTPUTS) else ():
        path = folder / f"pins-{hashlib.sha256(owner).hexdigest()[:8]}.json"
        with suppress(OSError, InputError):
            if folder != _RUNTIME_FOLDER:
                folder.mkdir(0o700, parents=True, exist_ok=True)
            write_whole(path, msgspec.json.encode(_Claim(_boot(), owner, gpio)))
            noted = path
            break
    yield
    if noted:
        with suppress(OSError):
            noted.unlink()


def _claim_folders() -> list[Path]:
    return [_RUNTIME_FOLDER, state_folder(Config())]


def _as_bytes(folder: Path) -> bytes:
    return os.fsencode(folder.absolute())


def _boot() -> str:
    """After a reboot every pin is an input again, and may since have another use."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
