"""The steps of `setup`: the machine's facts and the arrays' calibration, kept in the config."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from listenstick.config import BearingConfig, Config, GpioConfig, load_config
from listenstick.config.flags import Flags
from listenstick.config.outputs import OUTPUTS, ip_address
from listenstick.config.schema import speed_varies
from listenstick.descriptions import describe_bearing, subject
from listenstick.diagnosis.model import Model, load_model
from listenstick.errors import InputError
from listenstick.hardware import respeaker
from listenstick.hardware.errors import DeviceError
from listenstick.hardware.ring import DARK, LEDS, OFF, WHITE, LedLayout
from listenstick.machine.types import MachineType, machine_type_named
from listenstick.monitor.capture import live_blocks
from listenstick.monitor.outputs import page_url, sending
from listenstick.monitor.service import check_live
from listenstick.system.checks import missing_facts
from listenstick.system.draft import Draft
from listenstick.system.facts import (
    QUARTER,
    changed_bearing,
    checked_name,
    layout_from,
    parse_hour,
    running_dbfs,
    save_bearing,
    span_text,
)
from listenstick.system.label import Label
from listenstick.system.password import new_password
from listenstick.system.service import BOOT_CONFIG, STRICT_GPIO, USER, Installation, has_login

LEVEL_S = 5.0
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
_STOCK_HOST_NAME = "raspberrypi"
_DESCRIPTIONS = {
    "bearing": "The bearing's number, as 6205, or its size in mm, as 25x52 (or Enter)",
    "geometry": "Or its elements, their diameter and the pitch diameter, as 9,7.94,39 (or Enter)",
    "orders": "Or its maker's BPFO,BPFI,BSF,FTF, as multiples of shaft speed (or Enter)",
}

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Dialogue:
    """The user, as the command reaches them."""

    interactive: bool  # whether to ask for what no flag gives
    say: Callable[[str], None]
    warn: Callable[[str], None]
    prompt: Callable[[str, str], str]  # takes the question and its default, as does `confirm`
    confirm: Callable[[str, bool], bool]
    show: Callable[[Label], None]

    def ask(self, text: str, read: Callable[[str], Answer], default: str = "") -> Answer:
        """Ask until `read` takes the answer."""
        while True:
            try:
                return read(
                    self.prompt(f"{text} [{default}]" if default else text, default).strip()
                )
            except InputError as error:
                self.warn(str(error))


def _choose_name(
    kind: str, given: str | None, existing: Sequence[str], *, needed: bool
) -> str | None:
    """The [[array]] or [[bearing]] that the flags are about. None if there is no telling."""
    if given is not None:
        return checked_name(given)
    if len(existing) <= 1:
        return existing[0] if existing else kind
    if needed:
        flag = "--name" if kind == "bearing" else "--array"
        raise InputError(
            f"the config has {len(existing)} {kind}s; say which with {flag} {' or '.join(existing)}"
        )
    return None


def name_machine(draft: Draft, machine: str | None, user: Dialogue) -> None:
    if machine is None and user.interactive:
        old = draft.config.machine or ""
        machine = (
            user.ask("The machine's name", lambda text: text and checked_name(text), old) or None
        )
    if machine is not None:
        draft.set(machine=checked_name(machine))


def set_type(draft: Draft, machine_type: str | None, name: str | None, user: Dialogue) -> None:
    """Of the whole machine, unless one of several bearings is named: a screen's motor is none."""
    if machine_type is None and user.interactive:
        text = f"Its type ({', '.join(MachineType)})"
        old = machine_type_named(draft.config.machine_type or MachineType.ROTATING).value
        machine_type = user.ask(text, machine_type_named, old)
        machine_type = None if machine_type == old else machine_type
        name = None  # the question was about the whole machine
    if machine_type is None:
        return
    machine_type = machine_type_named(machine_type).value
    if name is not None and any(each.name != checked_name(name) for each in draft.config.bearings):
        draft.set_in("bearing", checked_name(name), machine_type=machine_type)
    else:
        draft.set(machine_type=machine_type)


def set_bearing(
    draft: Draft, name: str | None, flags: Flags, ratio: str | None, user: Dialogue
) -> None:
    known = {bearing.name: bearing for bearing in draft.config.bearings}
    given = ratio is not None or any(flag is not None for flag in flags.values())
    name = _choose_name("bearing", name, list(known), needed=given)
    if name is None:
        return
    config = draft.config
    added = BearingConfig(
        name=name, bearing_table=config.bearing_table, machine_type=config.machine_type
    )
    old = known.get(name, added)
    new = changed_bearing(old, ratio=ratio, **flags)
    if user.interactive:
        new = _asked(new, {**flags, "ratio": ratio}, user)
    save_bearing(draft, old, new)
    shaft_rpm = span_text(new.resolve().rpm, new.resolve().top_rpm)
    speed = f"its shaft turns at {shaft_rpm} rpm" if shaft_rpm else "speed not given"
    user.say(f"{subject(draft.config.machine, name)}: {speed}; {describe_bearing(new)}")


def add_pins(draft: Draft, user: Dialogue) -> None:
    if draft.config.gpio == GpioConfig():
        draft.set(gpio=STANDARD_PINS)
    else:
        user.warn("note: the config has its own [gpio] pins, which stay; edit them there")


def open_page(draft: Draft, target: Installation, user: Dialogue) -> Label:
    """Put the page on the network, with a new password. Only the label has that."""
    password, password_hash = new_password()
    if not draft.gives("page", "listen"):
        draft.set_under("page", listen="0.0.0.0")
    draft.set_under("page", password_hash=password_hash)
    page, host_name = draft.config.page, target.host_name()
    assert page
    address = ip_address(page.listen)
    if address and address.is_loopback:
        user.warn(
            f"note: [page] listens only on {page.listen}, which no phone can reach; "
            'set listen = "0.0.0.0" there, and run `setup --page` again'
        )
    elif address and address.is_unspecified and host_name in (None, _STOCK_HOST_NAME):
        why = "is that of every new Pi" if host_name else "is a guess, as that system has none yet"
        user.warn(
            f"note: the label's host name, {_STOCK_HOST_NAME}, {why}; give each monitor its own "
            "in /etc/hostname, and run `setup --page` again"
        )
    return Label(page_url(page, f"{host_name or _STOCK_HOST_NAME}.local"), password)


def set_notify(draft: Draft, urls: Sequence[str], user: Dialogue) -> None:
    """The addresses hold keys and passwords, so none is ever said."""
    if urls := list(dict.fromkeys(url.strip() for url in urls if url.strip())):
        draft.set_under("notify", urls=urls)
    else:
        draft.set(notify=None)
    user.say(f"Addresses to notify: {len(urls)}")
    for place, url in enumerate(urls, 1):
        if problem := sending.check(url).problem(place):
            user.warn(f"WARNING: {problem}")


def _asked(bearing: BearingConfig, given: dict[str, object], user: Dialogue) -> BearingConfig:
    def one(key: str, text: str, default: str = "") -> BearingConfig:
        def read(answer: str) -> BearingConfig:
            return bearing if answer == default else changed_bearing(bearing, **{key: answer})

        return user.ask(text, read, default)

    if given["rpm"] is None:
        old = span_text(*bearing.rpm) if isinstance(bearing.rpm, tuple) else span_text(bearing.rpm)
        bearing = one("rpm", "The motor's speed in rpm, or its drive's range, as 600-1800", old)
    if given["ratio"] is None:
        text = "Turns of the bearing's shaft per motor turn (a belt: motor pulley/driven pulley)"
        bearing = one("ratio", text, f"{bearing.ratio:g}")
    if all(given[key] is None for key in _DESCRIPTIONS):
        if bearing.resolve().orders:
            user.say(f"The bearing is now: {describe_bearing(bearing)}. Enter keeps it.")
        for key, text in _DESCRIPTIONS.items():
            if (answered := one(key, text)) is not bearing:
                return answered
    return bearing


def place_arrays(
    draft: Draft, name: str | None, *, port: str | None, device: str | None, channel: int | None
) -> list[str]:
    """Put the arrays in the config, and return the names of those to calibrate."""
    existing = [array.name for array in draft.config.arrays]
    given = any(flag is not None for flag in (port, device, channel))
    if port is not None and device is not None:
        raise InputError("--port is for an array and --device for a plain microphone; give one")
    if not (existing or given or name) and len(ports := _ports()) > 1:
        for each in ports:
            draft.set_in("array", f"port {each}", type="respeaker", port=each)
        return [array.name for array in draft.config.arrays]

    name = _choose_name("array", name, existing, needed=given)
    if name is None:
        return existing
    old = draft.array(name) if name in existing else None
    old_device = old.device if old else None
    if channel is not None and (port is not None or not (device or old_device)):
        raise InputError("--channel is for a plain microphone; give its --device too")
    if device is not None:
        draft.set_in("array", name, type=None, port=None, device=device)
    elif port is not None or old is None:
        draft.set_in("array", name, type="respeaker", device=None, channel=None, port=port)
    if channel is not None:
        draft.set_in("array", name, channel=channel)
    new = draft.array(name)
    if old and (old.device, old.channel) != (new.device, new.channel):
        draft.set_in("array", name, running_dbfs=None)  # it was another sensor's
    if sum(array.device is None for array in draft.config.arrays) > 1:
        for array in draft.config.arrays:
            if not (array.device or array.port):
                raise InputError(
                    f"with two arrays each needs its port, and {array.name!r} has none; "
                    "set it with --array and --port (`listenstick doctor` lists the ports)"
                )
    return [name]


def record_level(draft: Draft, name: str, user: Dialogue, *, wanted: bool | None) -> None:
    """A failure stops the setup only where --listen was given."""
    array = draft.array(name)
    go = array.running_dbfs is None if wanted is None else wanted
    varies = speed_varies(draft.config)
    if wanted is None and user.interactive:
        how = "at its slowest working speed" if varies else "as usual"
        text = f"Record the level at {name!r} now? The machine must be running {how}"
        go = user.confirm(text, go)
    if not go:
        return
    try:
        level = running_dbfs(live_blocks(draft.config, array, seconds=LEVEL_S))
    except DeviceError as error:
        if wanted:
            raise
        user.warn(
            f"note: no running level for {name!r}: {error}. Then run setup again with --listen"
        )
        return
    draft.set_in("array", name, running_dbfs=level)
    user.say(f"{name}: took {level} dBFS as the running machine's level")
    if varies:
        user.warn(
            "note: a machine that is much quieter counts as stopped if its shaft is not heard; "
            "unless this was its slowest working speed, run `setup --listen` again at that speed"
        )


def calibrate_ring(draft: Draft, name: str, user: Dialogue) -> None:
    array = draft.array(name)
    if array.device:
        return
    try:
        with respeaker.ReSpeaker(array.port) as usb:
            text = f"Find out which LED of {name!r} is which, so that its ring can point?"
            if not user.confirm(text, True):
                return
            try:
                layout = _layout(usb, user)
            finally:
                usb.show(DARK)
    except DeviceError as error:
        user.warn(f"note: the LEDs of {name!r} stay as they were set: {error}")
        return
    draft.set_in("array", name, first_led_deg=layout.first_deg, leds_clockwise=layout.clockwise)


def _layout(usb: respeaker.ReSpeaker, user: Dialogue) -> LedLayout:
    user.say("Read the ring as a clock, looking at the LEDs, with the USB socket at 6.")
    while True:
        hours = []
        for lit in (0, QUARTER):
            usb.show(tuple(WHITE if led == lit else OFF for led in range(LEDS)))
            hours.append(user.ask("At which hour is the lit LED", parse_hour))
        try:
            return layout_from(*hours)
        except InputError as error:
            user.warn(str(error))


def _ports() -> list[str]:
    try:
        return [array.port for array in respeaker.plugged_in()]
    except DeviceError:  # told when the level is recorded
        return []


def install(draft: Draft, target: Installation, user: Dialogue, label: Label | None = None) -> None:
    """Write the config and the service's files, and on this computer start the service."""
    config = draft.config
    check_live(config)  # these three may refuse, and so come before any writing
    files = target.files(config)
    lacks = list(missing_facts(config, _model(config, target)))
    target.make_folders()
    if kept := draft.save():
        user.say(f"Kept the earlier config as {kept}")
    user.say(f"Wrote {draft.path}")
    try:
        target.write(files, user.say)
        _start(config, target, user)
    finally:
        if label:  # from here on the old password is gone, whatever else fails
            user.show(label)
    # These come last, where they are read.
    if label:
        user.say("Keep this label: the password is stored nowhere.")
        if lacks:
            user.say("The rest is done on the page, once the monitor is at its machine.")
        return
    for lack in lacks:
        user.warn(f"WARNING: {lack}")


def _start(config: Config, target: Installation, user: Dialogue) -> None:
    target.enable()
    if has_login(config) and not target.owns_config_folder:
        user.warn(
            f"note: the page can save changes only if the user {USER} may write in "
            f"{target.config_file.parent}; allow that, or leave out --config"
        )
    if config.gpio.pins(OUTPUTS):
        _set_strict_gpio(target, user)
    for path in target.named_in(config):
        if not os.path.lexists(target.under_root(path)):
            user.warn(f"note: the config names {path}, which is not there; the service needs it")
    if target.is_this_computer:
        target.start(config)
        user.say("The service is running. Log in again, and check it with `listenstick doctor`.")


def refresh(target: Installation, user: Dialogue) -> None:
    """Rewrite the service's files as this release has them, for the config that is installed."""
    if not (installed := target.installed_config()):
        user.say("No service is installed, so there is nothing to refresh.")
        return
    target.config_file = installed
    target.write(target.files(load_config(target.under_root(installed))), user.say)
    if target.is_this_computer:
        target.set_owners()


def _model(config: Config, target: Installation) -> Model:
    """The config's, or the starter while that has yet to be copied to its place."""
    path = config.model and target.under_root(target.seen(config.model))
    return load_model(path if path and os.path.lexists(path) else None)


def _set_strict_gpio(target: Installation, user: Dialogue) -> None:
    try:
        if target.set_strict_gpio():
            user.say(f"Added {STRICT_GPIO} to {target.under_root(BOOT_CONFIG)}")
            user.warn("note: reboot, so that the outputs go off should the monitor be killed")
    except InputError as error:
        user.warn(f"note: a killed monitor's outputs stay on without {STRICT_GPIO} in {error}")
