"""The checks of `doctor`. They take nothing from a monitor that is running."""

import math
import shlex
import statistics
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import msgspec
import numpy as np

from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, Config
from listenstick.config.outputs import INPUTS, OUTPUTS
from listenstick.config.schema import speed_varies
from listenstick.diagnosis.measure.levels import STOPPED_BELOW_DB, level_dbfs
from listenstick.diagnosis.model import Model, load_model
from listenstick.diagnosis.screening import screen
from listenstick.errors import ListenstickError
from listenstick.hardware import errors, respeaker
from listenstick.hardware.gpio import outputs_persist
from listenstick.hardware.ring import DARK, LEDS, OFF, WHITE
from listenstick.machine.bearing import Bearing
from listenstick.messages import doubt_text
from listenstick.monitor.capture import Hear, as_live
from listenstick.monitor.control import ask
from listenstick.monitor.folder import is_held, state_folder
from listenstick.monitor.pins import exercise_pins
from listenstick.monitor.ring import layout_of
from listenstick.results import Cause, Verdict
from listenstick.stream import analyser_for
from listenstick.system.service import STRICT_GPIO, UNIT

_WINDOWS = 3
_LED_S = 0.1
_LEAST_HEADROOM_DB = 6.0  # a damaged bearing's impacts need room above the healthy machine's peaks
_MOST_SPREAD_DB = 9.0  # two sound microphones can differ by 6 dB
_MOST_LOAD = 0.7  # of one core: a Pi that is hot slows down


class CheckResult(StrEnum):
    PASS = "pass"
    NOTE = "note"  # not checked, or worth knowing
    FAIL = "fail"


@dataclass(frozen=True)
class Check:
    check: str
    outcome: CheckResult
    text: str  # for a failure, the cause and then the remedy
    array: str | None = None


def _checked(check: str, found: str, remedy: str | None) -> Check:
    """A failure if there is a remedy."""
    if remedy:
        return Check(check, CheckResult.FAIL, f"{found}; {remedy}")
    return Check(check, CheckResult.PASS, found)


def run_checks(
    config: Config,
    arrays: Sequence[ArrayConfig],
    warn: Callable[[str], None],
    hear: Hear,
    *,
    simulated: bool = False,
) -> Iterator[Check]:
    """A `simulated` array has sound, but nothing on USB."""
    errors.require_linux("doctor")
    try:
        monitored = is_held(state_folder(config))
    except ListenstickError as error:
        yield _checked("permissions", str(error), "join the group listenstick, and log in again")
        return
    yield _monitor(config) if monitored else _no_monitor(config)
    try:
        model = load_model(config.model)
    except ListenstickError as error:
        yield _failed("model", error)
        return
    for lack in missing_facts(config, model):
        yield Check("config", CheckResult.FAIL, lack)
    loads: list[float] = []
    for array in map(as_live, arrays):
        sound = _sound(config, array, model, warn, hear)
        for check in _array(array, sound, loads, on_usb=not (array.device or simulated)):
            yield replace(check, array=array.name)
    if loads:
        yield pace(sum(loads))
    yield _pins(config, monitored)
    if config.gpio.pins(OUTPUTS):
        yield _released_pins()


def missing_facts(config: Config, model: Model) -> Iterator[str]:
    """What keeps this config from ever naming a failing part, each with its remedy."""
    if model.metadata.votes:  # it goes by likeness to its examples, and not by defect frequencies
        return
    for bearing in (each.resolve() for each in config.bearings):
        flags = ["--rpm R"] * (bearing.rpm is None) + ["--bearing NUMBER"] * (not bearing.orders)
        if flags:
            lacks = ["speed"] * (bearing.rpm is None) + ["geometry"] * (not bearing.orders)
            flags[:0] = ["--name", shlex.quote(bearing.name)] * (len(config.bearings) > 1)
            yield (
                f"no failing part of {bearing.name!r} can ever be named without its "
                f"{' and '.join(lacks)}; run `sudo listenstick setup {' '.join(flags)}`"
            )


def _array(
    array: ArrayConfig, sound: Generator[Check, None, float], loads: list[float], *, on_usb: bool
) -> Iterator[Check]:
    """Stops at the first failure that leaves nothing to hear."""
    check = "array"
    try:
        if on_usb:
            plugged = respeaker.find(array.port)
            yield _checked(check, f"a ReSpeaker on USB port {plugged.port}", None)
            check = "firmware"
            plugged.check_firmware()
            yield _checked(check, str(plugged.firmware), None)
            check = "control"
            yield from _control(array)
        check = "sound"
        loads.append((yield from sound))
    except ListenstickError as error:
        yield _failed("permissions" if isinstance(error, errors.Forbidden) else check, error)


def _control(array: ArrayConfig) -> Iterator[Check]:
    try:
        usb = respeaker.ReSpeaker(array.port, layout_of(array))
    except errors.Held:
        yield Check("ring", CheckResult.NOTE, "the monitor drives it; see that its pattern moves")
        return
    with usb:
        if refused := ", ".join(usb.refused_settings):
            remedy = "plug it in again, and if that is no help flash the six-channel firmware anew"
            yield _checked("control", f"the array did not switch off {refused}", remedy)
        else:
            found = (
                f"settings read back; it puts the loudest sound at {usb.direction_deg()} degrees"
            )
            yield _checked("control", found, None)
        for lit in range(LEDS):
            usb.show(tuple(WHITE if led == lit else OFF for led in range(LEDS)))
            time.sleep(_LED_S)
        usb.show(DARK)
    yield _checked(
        "ring",
        "it took a light to run once round. With the USB socket at 6 o'clock, that starts at 3 and "
        "goes anticlockwise; if it did not, run `sudo listenstick setup`",
        None,
    )


def _sound(
    config: Config, array: ArrayConfig, model: Model, warn: Callable[[str], None], hear: Hear
) -> Generator[Check, None, float]:
    """Returns the processor's seconds for each second of sound."""
    analyser = analyser_for(
        config, msgspec.structs.replace(array, running_dbfs=None), model, live=True
    )
    seconds = _WINDOWS * analyser.window_s + 0.1
    warn(f"Listening for {seconds:.0f} s...")
    blocks = list(hear(array, seconds))
    samples, rate_hz = np.concatenate([b.samples for b in blocks], axis=-1), blocks[0].rate_hz
    yield _checked("permissions", "this user may listen", None)
    breaks = sum(block.gap for block in blocks[1:])
    remedy = "close other programs, and check the cable and the power supply"
    found = f"{seconds:.0f} s at {rate_hz:g} Hz, with {breaks or 'no'} break{'s' * (breaks != 1)}"
    yield _checked("sound", found, remedy if breaks else None)
    yield from microphones(samples, rate_hz, array=array.type is not None)
    yield running_level(samples, rate_hz, array.running_dbfs, speed_varies=speed_varies(config))

    began = time.thread_time()
    heard = [each.verdict for block in blocks for each in analyser.push(block)]
    load = (time.thread_time() - began) / seconds
    for bearing in config.bearings:
        verdicts = [verdict for verdict in heard if verdict.bearing == bearing.name]
        yield speed_lock(bearing.resolve(), verdicts)
    return load


def _pins(config: Config, monitored: bool) -> Check:
    """No output is switched on, since a PLC or a horn may be wired to it."""
    used = config.gpio.pins(OUTPUTS + INPUTS)
    if not used:
        return Check("pins", CheckResult.NOTE, "the config has no [gpio] pins")
    if monitored:
        return Check("pins", CheckResult.NOTE, "the monitor holds them, and its check is above")
    try:
        levels = exercise_pins(config.gpio)
    except ListenstickError as error:
        return _failed("pins", error)
    inputs = [f"{name} is {'closed' if on else 'open'}" for name, on in levels.items()]
    return _checked("pins", ", ".join([f"{len(used)} can be used", *inputs]), None)


def _released_pins() -> Check:
    check, persist = "released pins", outputs_persist()
    if persist is None:
        text = "this kernel does not say what becomes of them; have the PLC watch the heartbeat"
        return Check(check, CheckResult.NOTE, text)
    if persist:
        remedy = f"run `sudo listenstick setup`, which sets {STRICT_GPIO}, and reboot"
        return _checked(check, "the kernel keeps a killed monitor's outputs on", remedy)
    return _checked(check, "the kernel lets go of a killed monitor's outputs", None)


def _monitor(config: Config) -> Check:
    """What it says of itself covers the ring and the pins, which it holds."""
    status = ask(state_folder(config))
    if status is None:
        remedy = "check that its state folder can be written, and restart the service"
        return _checked("monitor", "it runs, and does not answer", remedy)
    if problems := status["instrument"]["problems"]:
        return Check("monitor", CheckResult.FAIL, " ".join(problems))
    return _checked("monitor", "it runs, and has no trouble with sound, ring, pins or disk", None)


def _no_monitor(config: Config) -> Check:
    found = f"none is running on {state_folder(config)}"
    if UNIT.exists():
        return _checked("monitor", found, "see `journalctl -u listenstick`, and start the service")
    return Check("monitor", CheckResult.NOTE, f"{found}; `sudo listenstick setup` starts one")


def _failed(check: str, error: ListenstickError) -> Check:
    return Check(check, CheckResult.FAIL, str(error))


def microphones(samples: Floats, rate_hz: float, *, array: bool = True) -> Iterator[Check]:
    """Numbered from 1, as on the board."""
    levels = [level_dbfs(x[np.newaxis], rate_hz) for x in samples]
    defects = screen(samples, rate_hz, array=array).faults
    working = [level for level, defect in zip(levels, defects, strict=True) if not defect]
    usual = statistics.median_high(working or levels)
    for number, (x, level, defect) in enumerate(zip(samples, levels, defects, strict=True), 1):
        # One knock near the array, such as the fitter's own, is no reason to move it.
        peak = float(np.quantile(np.abs(x), 0.9999))
        headroom_db = max(0.0, -20 * math.log10(peak)) if peak > 0 else math.inf
        found, remedy = f"{level:.0f} dBFS, {headroom_db:.0f} dB of headroom", None
        if headroom_db < _LEAST_HEADROOM_DB and (not defect or defect.cause is Cause.CLIPPING):
            remedy = "move it further from the machine, or lower its gain"
        elif defect:
            found, remedy = (each.rstrip(".") for each in doubt_text(defect))
            remedy = f"{remedy[0].lower()}{remedy[1:]}; replace it if that is no help"
        elif len(samples) > 2 and abs(level - usual) > _MOST_SPREAD_DB:
            found += f", where the others have {usual:.0f} dBFS"
            remedy = "clear the holes of all microphones, and keep draughts off the board"
        yield _checked(f"microphone {number}", found, remedy)


def running_level(
    samples: Floats, rate_hz: float, recorded_dbfs: float | None, *, speed_varies: bool
) -> Check:
    again = "run `sudo listenstick setup --listen` while the machine runs"
    again += " at its slowest working speed" * speed_varies
    if recorded_dbfs is None:
        text = f"none is recorded to tell a stopped machine by; {again}"
        return Check("running level", CheckResult.NOTE, text)
    level = level_dbfs(samples, rate_hz)
    remedy = None
    if level < recorded_dbfs - STOPPED_BELOW_DB:
        remedy = f"start the machine; if it is running, {again}"
    elif level > recorded_dbfs + STOPPED_BELOW_DB and not speed_varies:
        remedy = f"if the machine is well, and was stopped when that was recorded, {again}"
    return _checked("running level", f"{level:.0f} dBFS, and {recorded_dbfs:.0f} recorded", remedy)


def speed_lock(bearing: Bearing, verdicts: Sequence[Verdict]) -> Check:
    """Locked means that the speed was measured in most windows."""
    if bearing.rpm is None:
        remedy = "run `sudo listenstick setup --rpm R`"
        return _checked("speed", f"{bearing.name}: no speed is given", remedy)
    given = " to ".join(f"{rpm:.0f}" for rpm in (bearing.rpm, bearing.top_rpm) if rpm)
    speeds = [verdict.rpm for verdict in verdicts if verdict.rpm is not None]
    misstated = 2 * sum(v.cause is Cause.SPEED_MISSTATED for v in verdicts) > len(verdicts)
    if 2 * len(speeds) > len(verdicts):
        found = f"locked on {statistics.median(speeds):.0f} rpm ({given} given)"
        remedy = "check rpm and ratio with a tachometer"
        return _checked("speed", f"{bearing.name}: {found}", remedy if misstated else None)
    if verdicts and all(v.cause not in (None, Cause.NOT_HEARD_RUNNING) for v in verdicts):
        last = verdicts[-1]
        return _checked(
            "speed", f"{bearing.name}: {last.reason.rstrip('.')}", last.advice or "retry"
        )
    return _checked(
        "speed",
        f"{bearing.name}: no shaft is heard near {given} rpm",
        "check that the machine runs, check rpm and ratio with a tachometer, or move closer",
    )


def pace(load: float) -> Check:
    """`load` is the processor's seconds for each second of sound, over all arrays."""
    remedy = "watch fewer bearings from this computer, cool it, or take a faster one"
    found = f"the analysis takes {load:.0%} of one core"
    return _checked("pace", found, remedy if load > _MOST_LOAD else None)
