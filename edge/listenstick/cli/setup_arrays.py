"""The steps of `setup` that use the hardware: which arrays, how loud, and which LED is which."""

import numpy as np
import typer

from listenstick.cli import live
from listenstick.cli.program import printable, say, warn
from listenstick.cli.setup_draft import Draft
from listenstick.cli.setup_facts import choose_name, question
from listenstick.config.schema import speed_varies
from listenstick.diagnosis import quality
from listenstick.diagnosis.quality import level_dbfs
from listenstick.errors import InputError
from listenstick.hardware import respeaker
from listenstick.hardware.errors import DeviceError
from listenstick.hardware.ring import DARK, LED_STEP_DEG, LEDS, OFF, WHITE, Layout
from listenstick.messages import doubt_reason

LEVEL_S = 5.0
_QUARTER = LEDS // 4


def place(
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

    name = choose_name("array", name, existing, needed=given)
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


def record_level(draft: Draft, name: str, *, wanted: bool | None, ask: bool) -> None:
    """A failure stops the setup only where --listen was given."""
    array = draft.array(name)
    go = array.running_dbfs is None if wanted is None else wanted
    varies = speed_varies(draft.config)
    if wanted is None and ask:
        how = "at its slowest working speed" if varies else "as usual"
        text = f"Record the level at {name!r} now? The machine must be running {how}"
        go = typer.confirm(printable(text), default=go)
    if not go:
        return
    try:
        heard = list(live.blocks(draft.config, array, seconds=LEVEL_S))
        samples = np.concatenate([block.samples for block in heard], axis=-1)
        if all(defects := [quality.defect(x) for x in samples]) and defects[0]:
            raise DeviceError(f"{doubt_reason(defects[0])} See `listenstick doctor`")
    except DeviceError as error:
        if wanted:
            raise
        warn(f"note: no running level for {name!r}: {error}. Then run setup again with --listen")
        return
    level = round(level_dbfs(samples, heard[0].rate_hz), 1)
    draft.set_in("array", name, running_dbfs=level)
    say(f"{name}: took {level} dBFS as the running machine's level")
    if varies:
        warn(
            "note: a machine that is much quieter counts as stopped, and is not listened to; "
            "unless this was its slowest working speed, run `setup --listen` again at that speed"
        )


def calibrate_ring(draft: Draft, name: str) -> None:
    array = draft.array(name)
    if array.device:
        return
    try:
        with respeaker.ReSpeaker(array.port) as usb:
            text = f"Find out which LED of {name!r} is which, so that its ring can point?"
            if not typer.confirm(printable(text), default=True):
                return
            try:
                layout = _layout(usb)
            finally:
                usb.show(DARK)
    except DeviceError as error:
        warn(f"note: the LEDs of {name!r} stay as they were set: {error}")
        return
    draft.set_in("array", name, first_led_deg=layout.first_deg, leds_clockwise=layout.clockwise)


def _layout(usb: respeaker.ReSpeaker) -> Layout:
    """The second LED gives the sense of counting, and catches a misreading of the first."""
    say("Read the ring as a clock, looking at the LEDs, with the USB socket at 6.")
    while True:
        hours = []
        for lit in (0, _QUARTER):
            usb.show(tuple(WHITE if led == lit else OFF for led in range(LEDS)))
            hours.append(question("At which hour is the lit LED", _hour))
        step = (hours[1] - hours[0]) % LEDS
        if step in (_QUARTER, LEDS - _QUARTER):
            return Layout((90 - LED_STEP_DEG * hours[0]) % 360, clockwise=step == _QUARTER)
        warn("Those two LEDs are three hours apart; look again.")


def _hour(text: str) -> int:
    if text not in map(str, range(1, 13)):
        raise InputError("give a whole hour, from 1 to 12")
    return int(text)


def _ports() -> list[str]:
    try:
        return [array.port for array in respeaker.plugged_in()]
    except DeviceError:  # told when the level is recorded
        return []
