"""Named output and input pins, through gpiozero."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from listenstick.errors import needs_extra
from listenstick.hardware.errors import DeviceError


class Pins:
    """Outputs start and end switched off. An input is on while a contact joins it to ground."""

    def __init__(
        self,
        outputs: Mapping[str, int],
        inputs: Mapping[str, int],
        *,
        active_low: Collection[str] = (),
    ) -> None:
        self._outputs: dict[str, Any] = {}
        self._inputs: dict[str, Any] = {}
        self._levels = dict.fromkeys(outputs, False)
        self._opened = ExitStack()
        if not (outputs or inputs):
            return
        with needs_extra("pi", otherwise="remove [gpio]", raises=DeviceError):
            from gpiozero import InputDevice, OutputDevice
        failures = []
        with _explained("the pins"), ExitStack() as opened:
            factory = opened.enter_context(_pin_factory())
            for name, pin in outputs.items():
                try:
                    with _explained(f"pin {pin} ({name})"):
                        high = name not in active_low
                        device = OutputDevice(pin, active_high=high, pin_factory=factory)
                except DeviceError as error:  # go on: a killed process may have left the next on
                    failures.append(error)
                    continue
                self._outputs[name] = opened.enter_context(device)
                opened.callback(_switch_off, device)  # a released pin may keep its last level
            if failures:
                raise failures[0]
            for name, pin in inputs.items():
                with _explained(f"pin {pin} ({name})"):
                    device = InputDevice(pin, pull_up=True, pin_factory=factory)
                self._inputs[name] = opened.enter_context(device)
            self._opened = opened.pop_all()

    def set(self, levels: Mapping[str, bool]) -> None:
        """Names without a pin are passed over. Off goes before on, so two lamps never overlap."""
        for name in sorted(self._outputs, key=levels.__getitem__):
            if levels[name] != self._levels[name]:
                with _explained(f"the pin of {name}"):
                    self._outputs[name].value = self._levels[name] = levels[name]

    def read(self) -> dict[str, bool]:
        with _explained("an input pin"):
            return {name: bool(device.value) for name, device in self._inputs.items()}

    def close(self) -> None:
        with _explained("a pin"):
            self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def outputs_persist() -> bool | None:
    """Whether the running kernel keeps a dead process's outputs driven. None if it does not say."""
    try:
        # One kernel holds both drivers, and `strict_gpiod` tells only the board's own.
        pi_5 = b"bcm2712" in Path("/proc/device-tree/compatible").read_bytes()
        module = Path("/sys/module", "pinctrl_rp1" if pi_5 else "pinctrl_bcm2835")
        return (module / "parameters/persist_gpio_outputs").read_text().strip() == "Y"
    except OSError:
        return None


@contextmanager
def _pin_factory() -> Iterator[Any]:
    """lgpio's, with no quiet fall-back. None where gpiozero has been told to use another."""
    from gpiozero import Device

    if Device.pin_factory or os.environ.get("GPIOZERO_PIN_FACTORY", "lgpio") != "lgpio":
        yield None
        return
    try:
        from listenstick.hardware.header import HeaderFactory
    except ImportError as error:
        raise DeviceError("the pins need lgpio; install python3-lgpio, or remove [gpio]") from error
    except OSError as error:
        raise DeviceError(
            "the pins need a pipe in the working folder; start from a folder that can be written"
        ) from error
    factory = HeaderFactory()
    try:
        yield factory
    finally:
        factory.close()


def _switch_off(device: Any) -> None:
    with suppress(Exception):  # one failed pin must not keep the others on
        device.off()


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except DeviceError:
        raise
    except Exception as error:  # each pin library has errors of its own
        raise DeviceError(
            f"{what} cannot be used ({error}); stop any program or overlay that holds a pin "
            "(`gpioinfo` names it), or choose another in [gpio]"
        ) from error
