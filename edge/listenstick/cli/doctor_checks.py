"""The round that `doctor` makes. It takes nothing from a monitor that is running."""

import os
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import chdir
from dataclasses import replace

import msgspec
import numpy as np

from listenstick.cli import doctor_sound, live
from listenstick.cli.doctor_sound import Finding, Outcome, judged
from listenstick.cli.program import warn
from listenstick.cli.setup_system import UNIT
from listenstick.config import ArrayConfig, Config
from listenstick.config.outputs import INPUTS, OUTPUTS
from listenstick.config.schema import speed_varies
from listenstick.diagnosis.model import Model, load_model
from listenstick.errors import ListenstickError
from listenstick.hardware import errors, respeaker
from listenstick.hardware.ring import DARK, LEDS, OFF, WHITE, Layout
from listenstick.monitor.control import ask
from listenstick.monitor.folder import is_held, state_folder
from listenstick.monitor.pins import open_pins
from listenstick.stream import analyser_for

_WINDOWS = 3
_LED_S = 0.1


def examine(config: Config, arrays: Sequence[ArrayConfig]) -> Iterator[Finding]:
    try:
        monitored = is_held(state_folder(config))
    except ListenstickError as error:
        yield judged("permissions", str(error), "join the group listenstick, and log in again")
        return
    yield _monitor(config) if monitored else _no_monitor(config)
    try:
        model = load_model(config.model)
    except ListenstickError as error:
        yield _failed("model", error)
        return
    loads: list[float] = []
    for array in arrays:
        for finding in _array(config, array, model, loads):
            yield replace(finding, array=array.name)
    if loads:
        yield doctor_sound.pace(sum(loads))
    yield _pins(config, monitored)


def _array(
    config: Config, array: ArrayConfig, model: Model, loads: list[float]
) -> Iterator[Finding]:
    """Stops at the first failure that leaves nothing to hear."""
    check = "array"
    try:
        if not array.device:
            plugged = respeaker.find(array.port)
            yield judged(check, f"a ReSpeaker on USB port {plugged.port}", None)
            check = "firmware"
            plugged.check_firmware()
            yield judged(check, str(plugged.firmware), None)
            check = "control"
            yield from _control(array)
        check = "sound"
        loads.append((yield from _hearing(config, array, model)))
    except ListenstickError as error:
        yield _failed("permissions" if isinstance(error, errors.Forbidden) else check, error)


def _control(array: ArrayConfig) -> Iterator[Finding]:
    try:
        usb = respeaker.ReSpeaker(array.port, Layout(array.first_led_deg, array.leds_clockwise))
    except errors.Held:
        yield Finding("ring", Outcome.NOTE, "the monitor drives it; see that its pattern moves")
        return
    with usb:
        if refused := ", ".join(usb.refused_settings):
            remedy = "plug it in again, and if that is no help flash the six-channel firmware anew"
            yield judged("control", f"the array did not switch off {refused}", remedy)
        else:
            found = (
                f"settings read back; it puts the loudest sound at {usb.direction_deg()} degrees"
            )
            yield judged("control", found, None)
        for lit in range(LEDS):
            usb.show(tuple(WHITE if led == lit else OFF for led in range(LEDS)))
            time.sleep(_LED_S)
        usb.show(DARK)
    yield judged(
        "ring",
        "it took a light to run once round. With the USB socket at 6 o'clock, that starts at 3 and "
        "goes anticlockwise; if it did not, run `sudo listenstick setup`",
        None,
    )


def _hearing(config: Config, array: ArrayConfig, model: Model) -> Generator[Finding, None, float]:
    """Returns the processor's seconds for each second of sound."""
    analyser = analyser_for(
        config, msgspec.structs.replace(array, running_dbfs=None), model, live=True
    )
    seconds = _WINDOWS * analyser.window_s + 0.1
    warn(f"Listening for {seconds:.0f} s...")
    blocks = list(live.blocks(config, array, seconds=seconds))
    samples, rate_hz = np.concatenate([b.samples for b in blocks], axis=-1), blocks[0].rate_hz
    yield judged("permissions", "this user may listen", None)
    breaks = sum(block.gap for block in blocks[1:])
    remedy = "close other programs, and check the cable and the power supply"
    found = f"{seconds:.0f} s at {rate_hz:g} Hz, with {breaks or 'no'} break{'s' * (breaks != 1)}"
    yield judged("sound", found, remedy if breaks else None)
    yield from doctor_sound.microphones(samples, rate_hz)
    yield doctor_sound.running_level(
        samples, rate_hz, array.running_dbfs, speed_varies=speed_varies(config)
    )

    began = time.process_time()
    heard = [each.verdict for block in blocks for each in analyser.push(block)]
    load = (time.process_time() - began) / seconds
    for bearing in config.bearings:
        verdicts = [verdict for verdict in heard if verdict.bearing == bearing.name]
        yield doctor_sound.speed_lock(bearing.resolve(), verdicts)
    return load


def _pins(config: Config, monitored: bool) -> Finding:
    """No output is switched on, since a PLC or a horn may be wired to it."""
    used = config.gpio.pins(OUTPUTS + INPUTS)
    if not used:
        return Finding("pins", Outcome.NOTE, "the config has no [gpio] pins")
    if monitored:
        return Finding("pins", Outcome.NOTE, "the monitor holds them, and its check is above")
    os.environ.setdefault("GPIOZERO_PIN_FACTORY", "lgpio")  # as in the unit
    try:
        # lgpio makes a pipe in the working folder.
        with tempfile.TemporaryDirectory() as folder, chdir(folder), open_pins(config.gpio) as pins:
            inputs = [f"{name} is {'closed' if on else 'open'}" for name, on in pins.read().items()]
    except ListenstickError as error:
        return _failed("pins", error)
    return judged("pins", ", ".join([f"{len(used)} can be used", *inputs]), None)


def _monitor(config: Config) -> Finding:
    """What it says of itself covers the ring and the pins, which it holds."""
    status = ask(state_folder(config))
    if status is None:
        remedy = "check that its state folder can be written, and restart the service"
        return judged("monitor", "it runs, and does not answer", remedy)
    if problems := status["instrument"]["problems"]:
        return Finding("monitor", Outcome.FAIL, " ".join(problems))
    return judged("monitor", "it runs, and has no trouble with sound, ring, pins or disk", None)


def _no_monitor(config: Config) -> Finding:
    found = f"none is running on {state_folder(config)}"
    if UNIT.exists():
        return judged("monitor", found, "see `journalctl -u listenstick`, and start the service")
    return Finding("monitor", Outcome.NOTE, f"{found}; `sudo listenstick setup` starts one")


def _failed(check: str, error: ListenstickError) -> Finding:
    return Finding(check, Outcome.FAIL, str(error))
