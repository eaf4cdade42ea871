"""Named output and input pins, through gpiozero."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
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
        with ExitStack() as opened:
            for name, pin in outputs.items():
                with _explained(f"pin {pin} ({name})"):
                    device = _gpiozero().OutputDevice(pin, active_high=name not in active_low)
                self._outputs[name] = opened.enter_context(device)
                opened.callback(_switch_off, device)  # a released pin may keep its last level
            for name, pin in inputs.items():
                with _explained(f"pin {pin} ({name})"):
                    device = _gpiozero().InputDevice(pin, pull_up=True)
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


def _switch_off(device: Any) -> None:
    with suppress(Exception):  # one failed pin must not keep the others on
        device.off()


def _gpiozero() -> Any:
    with needs_extra("pi", otherwise="remove [gpio]", raises=DeviceError):
        import gpiozero
    return gpiozero


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except DeviceError:
        raise
    except Exception as error:  # each pin library has errors of its own
        raise DeviceError(
            f"{what} cannot be used ({error}); install python3-lgpio, join the group gpio, "
            "and stop any other program that holds the pin"
        ) from error
