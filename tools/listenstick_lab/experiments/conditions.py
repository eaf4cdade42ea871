"""The accuracy page's tables on the machine's own conditions, and on velocity.

The simulated machines have random bearing orders, and are heard for 6 s at 16 kHz: a motor on an
inverter, either shaft of a pair of gears, and either shaft of a belt drive. The speed is stated up
to 2% off, and the belt's rate up to 3%. A baseline is 6 s of the sound machine.
"""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from listenstick import api
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.baseline.learning import Teacher
from listenstick.diagnosis.model import load_model
from listenstick.machine.units import VIBRATION_UNITS
from listenstick.results import MachineCondition, State, Verdict
from listenstick.sources.simulator import render
from listenstick_lab.datasets import machines
from listenstick_lab.datasets.machines import DRIVES, Machine
from listenstick_lab.experiments.scoring import table
from listenstick_lab.experiments.study import Study
from listenstick_lab.parallel import each

_RATE_HZ, _SECONDS = 16000, 6.0
_SOUND, _FAULTY = 50, 30  # machines of each drive, and with each condition
_FIRST = 200  # the rules were developed on machines with lower numbers
_KNOCKING = {
    "motor": MachineCondition.LOOSENESS,
    "gears": MachineCondition.GEAR_TOOTH,
    "belt": MachineCondition.BELT_SLAP,
}
_GROWING = (MachineCondition.IMBALANCE, MachineCondition.MISALIGNMENT, MachineCondition.FRICTION)

_model = cache(load_model)


def conditions(study: Study) -> str:
    rows = []
    for drive, condition in _KNOCKING.items():
        sound = _machines(study, drive, _SOUND)
        faulty = [machines.with_condition(m, condition, n) for n, m in enumerate(sound[:_FAULTY])]
        rows.append(_row(condition, drive, _verdicts(study, faulty), _verdicts(study, sound)))
    numbers = range(study.size(_SOUND, _SOUND // 5))
    work = partial(_against_baseline, study.model_file)
    found = each(work, list(numbers), doing="Diagnosing", jobs=study.jobs)
    for condition in _GROWING:
        faulty_verdicts = [one[condition] for one in found if condition in one]
        sound_verdicts = [one[None] for one in found]
        rows.append(_row(condition, "each, with a baseline", faulty_verdicts, sound_verdicts))
    heads = ("Condition", "Drive", "Named", "Flagged", "A part blamed")
    return table([*heads, "Named on sound machines", "Sound machines flagged"], rows)


def components(study: Study) -> str:
    rows = []
    for drive in DRIVES:
        sound = _machines(study, drive, 24)
        faulty = [machines.with_fault(m, n) for n, m in enumerate(sound)]
        for told, change in (("declared", lambda m: m), ("not declared", _undeclared)):
            found = _verdicts(study, list(map(change, faulty)))
            pairs = zip(faulty, found, strict=True)
            right = _count([v.faults[:1] == tuple(m.scene.faults) for m, v in pairs])
            green = _count([v.state is State.OK for v in found])
            quiet = _verdicts(study, list(map(change, sound)))
            flagged = _count([v.state.flagged for v in quiet])
            good = _count([v.state is State.OK for v in quiet])
            rows.append([f"{drive.capitalize()}, {told}", right, green, good, flagged])
    return table(["Drive", "Right", "False greens", "Healthy `ok`", "False alarms"], rows)


def imbalance(study: Study) -> str:
    """Given only the speed. The rotor's baseline is its balanced recordings, at 2,560 Hz."""
    assert study.data
    rig, phone = study.data / "unbalance", study.data / "recio"
    balanced = sorted(rig.glob("balanced_*"))
    groups = {
        f"Rotor, {size} weight": [(balanced, f, 1200) for f in sorted(rig.glob(f"{size}_*"))]
        for size in ("large", "small")
    }
    groups["Rotor, balanced, against the other three"] = [
        ([other for other in balanced if other != file], file, 1200) for file in balanced
    ]
    for name in ("imbalance", "new"):
        pairs = [(phone / f"original_{rpm}.flac", rpm) for rpm in (600, 900, 1200, 1500, 1800)]
        groups[f"Recio, `{name}`, against `original`"] = [
            ([usual], file, rpm)
            for usual, rpm in pairs
            if usual.exists() and (file := phone / f"{name}_{rpm}.flac").exists()
        ]
    rows = []
    for name, group in groups.items():
        found = [_compared(study.model_file, *one) for one in group]
        named = [MachineCondition.IMBALANCE in v.conditions for v in found]
        other = [bool(set(v.conditions) - {MachineCondition.IMBALANCE}) for v in found]
        rows.append([name, _count(named), _count(other), _count([v.state.flagged for v in found])])
    return table(["Recordings", "`imbalance`", "Another condition", "Flagged"], rows)


def velocity(study: Study) -> str:
    rows, mm_s = [], 3.0
    for rate_hz in (2560, 25600):
        time_s, errors = np.arange(4 * rate_hz) / rate_hz, []
        for unit in ("g", "m/s2", "mm/s", "in/s"):
            mm, integrate = VIBRATION_UNITS[unit].mm, VIBRATION_UNITS[unit].acceleration
            for hz in (10.0, 24.7, 159.2, 1000.0):
                peak = mm_s * 2**0.5 * (2 * np.pi * hz if integrate else 1) / mm
                x = peak * np.sin(2 * np.pi * hz * time_s)
                found = api.diagnose(x, rate_hz, signal_unit=unit).velocity_mm_s
                errors.append(abs((found or 0) / mm_s - 1))
        rows.append([f"{rate_hz:,} Hz", len(errors), f"{max(errors):.2%}"])
    return table(["Sample rate", "Sines", "Largest error"], rows)


def _machines(study: Study, drive: str, count: int) -> list[Machine]:
    return [machines.machine(drive, _FIRST + n) for n in range(study.size(count, count // 5))]


def _undeclared(machine: Machine) -> Machine:
    rpm = machine.told.resolve().rpm
    return Machine(machine.scene, BearingConfig(rpm=rpm, orders=machine.told.orders))


def _verdicts(study: Study, group: list[Machine]) -> list[Verdict]:
    return each(partial(_verdict, study.model_file), group, doing="Diagnosing", jobs=study.jobs)


def _verdict(model: Path | None, machine: Machine, baseline: Path | None = None) -> Verdict:
    x = render(machine.scene, seconds=_SECONDS, rate_hz=_RATE_HZ, seed=1)
    array = ArrayConfig(rate_hz=_RATE_HZ, baseline=baseline)
    return api.diagnose_source(x, Config(bearings=(machine.told,)), array, _model(model))[0]


def _against_baseline(model: Path | None, number: int) -> dict[MachineCondition | None, Verdict]:
    sound = machines.machine(DRIVES[number % len(DRIVES)], _FIRST + number)
    config, array = Config(bearings=(sound.told,)), ArrayConfig(rate_hz=_RATE_HZ)
    source = api.open_source(render(sound.scene, seconds=_SECONDS, rate_hz=_RATE_HZ), array)
    teacher = Teacher(None)
    api.learn_blocks(teacher, "simulated", source.blocks(), config, array, _model(model))
    takes: dict[MachineCondition | None, Machine] = {None: sound}
    takes |= {c: machines.with_condition(sound, c, number) for c in _GROWING if number < _FAULTY}
    with TemporaryDirectory() as folder:
        teacher.save(path := Path(folder, "baseline.json"), force=True)
        return {name: _verdict(model, take, path) for name, take in takes.items()}


def _compared(model: Path | None, usual: list[Path], file: Path, rpm: float) -> Verdict:
    with TemporaryDirectory() as folder:
        api.learn(usual, output=(path := Path(folder, "baseline.json")), rpm=rpm, model=model)
        return api.diagnose(file, rpm=rpm, baseline=path, model=model)


def _row(name: str, drive: str, faulty: list[Verdict], sound: list[Verdict]) -> list[str]:
    return [
        f"`{name}`",
        drive,
        _count([name in v.conditions for v in faulty]),
        _count([v.state.flagged for v in faulty]),
        _count([bool(v.faults) for v in faulty]),
        _count([name in v.conditions for v in sound]),
        _count([v.state.flagged for v in sound]),
    ]


def _count(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"
