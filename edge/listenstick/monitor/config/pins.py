"""The config's [gpio] table. Pins go by their GPIO (BCM) numbers, and are unused unless given."""

from typing import Annotated

from msgspec import Meta

from listenstick.errors import InputError
from listenstick.monitor.config.table import Seconds, Table

OUTPUTS = ("ok_lamp", "warning_lamp", "damage_lamp", "relay", "horn", "heartbeat", "monitor_ok")
INPUTS = ("acknowledge", "running")

Pin = Annotated[int, Meta(ge=2, le=27)] | None  # the header's, less the two of a HAT's EEPROM
_LAST_PULLED_UP = 8


class GpioConfig(Table, frozen=True, kw_only=True):
    ok_lamp: Pin = None
    warning_lamp: Pin = None
    damage_lamp: Pin = None
    relay: Pin = None
    horn: Pin = None
    heartbeat: Pin = None
    monitor_ok: Pin = None
    acknowledge: Pin = None
    running: Pin = None
    active_low: tuple[str, ...] = ()  # outputs that are on when low, as on many relay boards
    # Longer than a suspicion takes to become an alarm or to pass, and than a replugging.
    unknown_after_s: Seconds = 60.0

    def pins(self, names: tuple[str, ...]) -> dict[str, int]:
        """Those of these names that have a pin."""
        return {name: pin for name in names if (pin := getattr(self, name)) is not None}

    def check(self) -> None:
        users: dict[int, str] = {}
        for name, pin in self.pins(OUTPUTS + INPUTS).items():
            if users.setdefault(pin, name) != name:
                raise InputError(
                    f"[gpio] {users[pin]} and {name} both use pin {pin}; give each its own pin"
                )
        outputs = self.pins(OUTPUTS)
        for name in self.active_low:
            if name not in outputs:
                raise InputError(
                    f"[gpio] active_low names {name!r}, which is no output with a pin; "
                    f"choose among {', '.join(outputs or OUTPUTS)}"
                )
        # From power-on until the monitor starts, only the chip's own resistor holds a pin.
        for name, pin in outputs.items():
            if pin <= _LAST_PULLED_UP and name not in self.active_low:
                raise InputError(
                    f"[gpio] {name} is on pin {pin}, which is high while the Pi boots, "
                    f"and would show it as on; use a pin from {_LAST_PULLED_UP + 1} to 27"
                )
