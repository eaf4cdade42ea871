"""The forms that state the machine and its bearings."""

import hashlib

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from listenstick.config import BearingConfig, Config
from listenstick.descriptions import describe_bearing, number_notes
from listenstick.errors import InputError
from listenstick.machine.types import machine_type_named
from listenstick.monitor.events import same_name
from listenstick.monitor.service import Service
from listenstick.system import facts
from listenstick.system.settings import Settings
from listenstick.web.app import ask, chosen, field, number, typed
from listenstick.web.wording import for_fitters

_DESCRIPTIONS = {"designation": "bearing", "geometry": "geometry", "orders": "orders"}  # and flags
_IN_THE_FORM = "rpm", "ratio", *_DESCRIPTIONS, "vanes", "teeth", "machine_type", "outer_ring_turns"
_LONGEST = 200  # characters in a field


def fact_views(service: Service, settings: Settings) -> Blueprint:
    views = Blueprint("facts", __name__, url_prefix="/setup")

    @views.post("/machine")
    def machine() -> ResponseReturnValue:
        with field("machine") as text:
            name = facts.checked_name(text)
        with field("machine_type") as text:
            kind = machine_type_named(text).value
        with settings.changing(f"The machine is now {name!r}, of the type {kind}.") as draft:
            draft.set(machine=name, machine_type=kind)
        return {"reload": True}

    @views.post("/bearing")
    def bearing() -> ResponseReturnValue:
        """The one that `bearing` names, or with no such field a new one."""
        with field("name") as text:
            name = facts.checked_name(text)
        with settings.changing(f"The facts of {name!r} were set on the page.") as draft:
            config, added = draft.config, "bearing" not in request.form
            if added or not config.bearings:
                old = config.completed(BearingConfig(name=name))
            else:
                old = chosen("bearing", config.bearings)
            if typed("seen") not in ("", form_of(old)["seen"]):
                raise InputError("somebody has changed this bearing meanwhile; load the page again")
            settings.check(draft)  # so that what is wrong already is blamed on no field
            with field("name"):
                others = [each for each in config.bearings if each is not old]
                if any(same_name(each.name, name) for each in others):
                    raise InputError("another bearing has this name; give each its own")
            new = _as_typed(replace(old, name=name), config)
            with field("rpm"):  # what a bearing can still be refused for is its speed
                facts.save_bearing(draft, old, new)
                settings.check(draft)
        return {"reload": True}

    @views.post("/remove")
    def remove() -> ResponseReturnValue:
        name = chosen("bearing", service.config.bearings).name
        ask(f"Stop watching {name!r}? An alarm that it has stays until it is ended.")
        with settings.changing(f"{name!r} is no longer watched.") as draft:
            draft.remove("bearing", name)
        return {"reload": True}

    @views.get("/catalogue")
    def catalogue() -> ResponseReturnValue:
        """What a number is taken for, while it is typed."""
        with field("designation") as text:
            blank = service.config.completed(BearingConfig())
            found = facts.changed_bearing(blank, bearing=_short(text))
        return {"text": for_fitters(". ".join([describe_bearing(found), *number_notes([found])]))}

    return views


def form_of(bearing: BearingConfig) -> dict[str, str]:
    """Its facts as the form shows them. Sent back as they are, they change nothing."""
    speeds = bearing.rpm if isinstance(bearing.rpm, tuple) else (bearing.rpm,)
    lists = {key: getattr(bearing, key) or () for key in ("geometry", "orders")}
    told = [getattr(bearing, key) for key in _IN_THE_FORM]
    return {
        "seen": hashlib.sha256(repr(told).encode()).hexdigest()[:16],
        "name": bearing.name,
        "rpm": "-".join(f"{rpm:.12g}" for rpm in speeds if rpm),
        "ratio": "" if bearing.ratio == 1 else repr(bearing.ratio),
        **{key: str(getattr(bearing, key) or "") for key in ("designation", "vanes", "teeth")},
        **{key: "; ".join(f"{n:.12g}" for n in numbers) for key, numbers in lists.items()},
    }


def _as_typed(old: BearingConfig, config: Config) -> BearingConfig:
    """Field by field, so that an error is known for one field's. An empty field unsays a fact."""
    blank = dict.fromkeys(("rpm", "vanes", "teeth", *_DESCRIPTIONS))
    new = replace(old, ratio=1.0, outer_ring_turns=bool(typed("outer_ring_turns")), **blank)
    with field("machine_type") as text:
        new = replace(new, machine_type=machine_type_named(text).value if text else None)
        new = config.completed(new)
    with field("ratio") as text:
        new = facts.changed_bearing(new, ratio=_short(text) or None)
    with field("rpm") as text:
        if not text:
            raise InputError("give the motor's speed, from its plate, or its drive's range")
        new = facts.changed_bearing(new, rpm=_short(text))
    given = [key for key in _DESCRIPTIONS if typed(key)]
    for key in given:
        with field(key) as text:
            if key != given[0]:
                raise InputError("the bearing is described twice; leave this or the other empty")
            new = facts.changed_bearing(new, **{_DESCRIPTIONS[key]: _short(text)})
    for key in filter(typed, ("vanes", "teeth")):
        with field(key) as text:
            if (count := number(text, least=1, most=10_000)) % 1:
                raise InputError("give a whole number")
            new = facts.changed_bearing(new, None, **{key: int(count)})
    return new


def _short(text: str) -> str:
    if len(text) > _LONGEST:
        raise InputError(f"that is over {_LONGEST} characters; shorten it")
    return text
