"""Commissioning as a few steps, each of which knows whether it is done."""

import hashlib
import os
from contextlib import suppress
from dataclasses import asdict, dataclass

import msgspec
from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from listenstick.config import Config
from listenstick.config.directions import aim_of, steerable
from listenstick.config.schema import speed_varies
from listenstick.follow.learner import USABLE_S
from listenstick.machine.types import MachineType
from listenstick.monitor.learning import BaselineState
from listenstick.monitor.service import Service
from listenstick.monitor.status import BearingView
from listenstick.results import Cause
from listenstick.storing import write_whole
from listenstick.system import facts
from listenstick.system.checks import Check, CheckResult, missing_facts, run_checks
from listenstick.system.settings import Settings
from listenstick.system.setup import LEVEL_S
from listenstick.web.app import ask, one_at_a_time
from listenstick.web.facts import form_of
from listenstick.web.wording import for_fitters

TYPES = {
    MachineType.ROTATING: "Motor, pump, fan or gearbox",
    MachineType.SCREEN: "Vibrating screen",
    MachineType.CRUSHER: "Crusher",
    MachineType.MILL: "Mill",
    MachineType.RECIPROCATING: "Piston compressor or engine",
}
_NO_SHAFT = (
    "No shaft is heard. If the machine is stopped, the room's noise would be learned as its sound. "
    "Is it running now?"
)
_CHECKS = "checks.json"


@dataclass(frozen=True)
class Step:
    done: bool
    text: str = ""
    share: float | None = None  # of one that takes its time


class _Checked(msgspec.Struct):
    facts: str  # a digest of those under which they were made
    checks: list[Check]


def step_views(service: Service, settings: Settings) -> Blueprint:
    views = Blueprint("steps", __name__)

    @views.get("/setup")
    def page() -> str:
        config = service.config
        return render_template(
            "setup.html",
            config=config,
            steps=steps_of(service),
            types=TYPES,
            forms=[*map(form_of, config.bearings)],
            rings=service.rings,
            checks=_last_checks(service),
            speed_varies=speed_varies(config),
            aim_of=aim_of,
            steerable=steerable,
        )

    @views.get("/setup/steps")
    def progress() -> ResponseReturnValue:
        return {name: asdict(step) for name, step in steps_of(service).items()}

    @views.post("/setup/level")
    @one_at_a_time
    def level() -> ResponseReturnValue:
        if not any(view.status.heard.rpm for view in service.snapshot().bearings):
            ask(_NO_SHAFT)
        names = [array.name for array in service.config.arrays]
        levels = [facts.running_dbfs(service.captures[name].blocks(LEVEL_S)) for name in names]
        with settings.changing("The running machine's level was recorded.") as draft:
            for name, dbfs in zip(names, levels, strict=True):
                draft.set_in("array", name, running_dbfs=dbfs)
        return {"reload": True}

    @views.post("/setup/checks")
    @one_at_a_time
    def checks() -> ResponseReturnValue:
        config, quiet = service.config, lambda text: None
        found = run_checks(config, config.arrays, quiet, service.hear, simulated=service.simulated)
        checked = _Checked(_digest(config), [*found])
        write_whole(service.folder / _CHECKS, msgspec.json.encode(checked))
        return {"reload": True}

    return views


def steps_of(service: Service) -> dict[str, Step]:
    config, checks = service.config, _last_checks(service)
    names = [bearing.name for bearing in config.bearings]
    views = [view for view in service.snapshot().bearings if view.name in names]
    lacks = [*missing_facts(config, service.watch.reloader.loaded.model)]
    arrays = [array for array in config.arrays if steerable(array)]
    unaimed = [b.name for b in config.bearings if not all(aim_of(b, a) for a in arrays)]
    levelled = all(array.running_dbfs is not None for array in config.arrays)
    failed = sum(check.outcome is CheckResult.FAIL for check in checks)
    baseline = views[0].baseline
    learning = baseline.state is BaselineState.LEARNING
    return {
        "machine": Step(bool(config.machine), config.machine or ""),
        "bearings": Step(
            not lacks, "A speed or a number is missing." if lacks else ", ".join(names)
        ),
        "aim": Step(not unaimed, f"No direction yet: {', '.join(unaimed)}." if unaimed else ""),
        "speed": Step(
            levelled and all(map(_shaft_is_heard, views)),
            " ".join(_speed_text(view, named=len(views) > 1) for view in views),
        ),
        "checks": Step(bool(checks) and not failed, f"{failed} failed." if failed else ""),
        "learning": Step(
            not learning,
            for_fitters(baseline.text),
            baseline.learned_s / USABLE_S if learning else None,
        ),
    }


def _shaft_is_heard(view: BearingView) -> bool:
    return bool(view.status.heard.rpm) and view.status.heard.cause is not Cause.SPEED_MISSTATED


def _speed_text(view: BearingView, *, named: bool) -> str:
    heard, whose = view.status.heard, f" of {view.name}" * named
    if heard.rpm and _shaft_is_heard(view):
        return f"I hear the shaft{whose} at {heard.rpm:,.0f} rpm."
    if heard.cause is Cause.NOT_HEARD_YET:
        return f"I am listening for the shaft{whose}."
    return for_fitters(f"I do not hear the shaft{whose}. {heard.reason} {heard.advice}".strip())


def _last_checks(service: Service) -> list[Check]:
    """None, once a fact that they were made under has changed."""
    with suppress(OSError, msgspec.DecodeError):
        last = msgspec.json.decode((service.folder / _CHECKS).read_bytes(), type=_Checked)
        if last.facts == _digest(service.config):
            return last.checks
    return []


def _digest(config: Config) -> str:
    checked = msgspec.json.encode((config.arrays, config.bearings), enc_hook=os.fspath)
    return hashlib.sha256(checked).hexdigest()
