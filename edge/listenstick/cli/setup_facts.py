"""The machine's facts for `setup`, from flags or from questions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from typing import TypeVar

import msgspec
import typer

from listenstick.cli import wording
from listenstick.cli.program import printable, say, warn
from listenstick.cli.setup_draft import Draft
from listenstick.config import BearingConfig, Config, GpioConfig
from listenstick.config.flags import Flags, choose_bearings, parse_rpm
from listenstick.errors import InputError

# The outputs are on pins that stay low while the Pi boots. The "running" contact is left out,
# since an input with nothing wired to it would say that the machine has stopped.
STANDARD_PINS = {
    "ok_lamp": 17,
    "warning_lamp": 27,
    "damage_lamp": 22,
    "relay": 23,
    "horn": 24,
    "heartbeat": 25,
    "monitor_ok": 16,
    "acknowledge": 5,
}
_LONGEST_NAME = 100
_DESCRIPTIONS = {
    "designation": "The bearing's number, as 6205, or its size in mm, as 25x52 (or Enter)",
    "geometry": "Or its elements, their diameter and the pitch diameter, as 9,7.94,39 (or Enter)",
    "orders": "Or its maker's BPFO,BPFI,BSF,FTF, as multiples of shaft speed (or Enter)",
}

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Facts:
    """As typed. None leaves what the config has."""

    rpm: str | None = None
    ratio: str | None = None
    designation: str | None = None
    geometry: str | None = None
    orders: str | None = None
    direction: str | None = None

    @property
    def describe_it(self) -> bool:
        return any(getattr(self, key) is not None for key in _DESCRIPTIONS)

    def applied_to(self, bearing: BearingConfig) -> BearingConfig:
        if self.rpm is not None:
            bearing = msgspec.structs.replace(bearing, rpm=parse_rpm(self.rpm))
        if self.ratio is not None:
            bearing = msgspec.structs.replace(bearing, ratio=_ratio(self.ratio))
        described = Flags(
            bearing=self.designation,
            geometry=self.geometry,
            orders=self.orders,
            direction=self.direction,
        )
        return choose_bearings(Config(bearings=(bearing,)), described)[0]


def question(text: str, read: Callable[[str], Answer], default: str = "") -> Answer:
    """Ask until `read` takes the answer."""
    while True:
        shown = printable(f"{text} [{default}]" if default else text)
        try:
            return read(typer.prompt(shown, default, show_default=False).strip())
        except InputError as error:
            warn(str(error))


def choose_name(
    kind: str, given: str | None, existing: Sequence[str], *, needed: bool
) -> str | None:
    """The [[array]] or [[bearing]] that the flags are about. None if there is no telling."""
    if given is not None:
        return _name(given)
    if len(existing) <= 1:
        return existing[0] if existing else kind
    if needed:
        flag = "--name" if kind == "bearing" else "--array"
        raise InputError(
            f"the config has {len(existing)} {kind}s; say which with {flag} {' or '.join(existing)}"
        )
    return None


def name_machine(draft: Draft, machine: str | None, *, ask: bool) -> None:
    if machine is None and ask:
        old = draft.config.machine or ""
        machine = question("The machine's name", lambda text: text and _name(text), old) or None
    if machine is not None:
        draft.set(machine=_name(machine))


def describe_bearing(draft: Draft, name: str | None, facts: Facts, *, ask: bool) -> None:
    known = {bearing.name: bearing for bearing in draft.config.bearings}
    given = any(fact is not None for fact in astuple(facts))
    name = choose_name("bearing", name, list(known), needed=given)
    if name is None:
        return
    old = known.get(name, BearingConfig(name=name))
    new = facts.applied_to(old)
    if ask:
        new = _asked(new, facts)
    keys = [key for key in vars(facts) if getattr(new, key) != getattr(old, key)]
    draft.set_in("bearing", name, **{key: getattr(new, key) for key in keys})
    shaft_rpm = _span(new.resolve().rpm, new.resolve().top_rpm)
    speed = f"its shaft turns at {shaft_rpm} rpm" if shaft_rpm else "speed not given"
    say(f"{wording.subject(draft.config.machine, name)}: {speed}; {wording.describe_bearing(new)}")


def add_pins(draft: Draft) -> None:
    if draft.config.gpio == GpioConfig():
        draft.set(gpio=STANDARD_PINS)
    else:
        warn("note: the config has its own [gpio] pins, which stay; edit them there")


def _asked(bearing: BearingConfig, given: Facts) -> BearingConfig:
    def one(key: str, text: str, default: str = "") -> BearingConfig:
        def read(answer: str) -> BearingConfig:
            if answer == default:
                return bearing
            return replace(Facts(), **{key: answer}).applied_to(bearing)

        return question(text, read, default)

    if given.rpm is None:
        old = _span(*bearing.rpm) if isinstance(bearing.rpm, tuple) else _span(bearing.rpm)
        bearing = one("rpm", "The motor's speed in rpm, or its drive's range, as 600-1800", old)
    if given.ratio is None:
        text = "Turns of the bearing's shaft per motor turn (a belt: motor pulley/driven pulley)"
        bearing = one("ratio", text, f"{bearing.ratio:g}")
    if not given.describe_it:
        if bearing.resolve().orders:
            say(f"The bearing is now: {wording.describe_bearing(bearing)}. Enter keeps it.")
        for key, text in _DESCRIPTIONS.items():
            if (answered := one(key, text)) is not bearing:
                return answered
    return bearing


def _span(*speeds: float | None) -> str:
    return "-".join(f"{rpm:g}" for rpm in speeds if rpm)


def _name(text: str) -> str:
    if not (0 < len(text.strip()) <= _LONGEST_NAME and text.isprintable()):
        raise InputError(
            f"{text!r} cannot be a name; give one line of 1 to {_LONGEST_NAME} characters"
        )
    return text.strip()


def _ratio(text: str) -> float:
    if ":" in text:
        raise InputError(
            f"the ratio {text} could be read either way; "
            "write 1/3 for a shaft at a third of the motor's speed, or 3 for three times"
        )
    top, slash, bottom = text.partition("/")
    return _positive(top) / (_positive(bottom) if slash else 1)


def _positive(text: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"the ratio cannot hold {text!r}; give a number above zero, or A/B")
    return number
