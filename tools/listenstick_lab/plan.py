"""The settings of a simulation and a training run. The starter model's are the defaults."""

import tomllib
from importlib import resources
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from listenstick.diagnosis.metadata import Settings
from listenstick.errors import InputError


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0)]
    count: Annotated[int, Meta(ge=1)]
    c: Annotated[float, Meta(gt=0)]
    gamma: Annotated[float, Meta(gt=0)]
    false_alarm_share: Annotated[float, Meta(gt=0, lt=1)]
    settings: Settings


def read_plan(path: Path | None, **flags: int | None) -> Plan:
    """The starter's plan, overridden by the file and then by the flags that were given."""
    starter = resources.files("listenstick") / "models" / "starter.toml"
    values = tomllib.loads(starter.read_text("utf-8"))
    try:
        own = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
        given = {name: value for name, value in flags.items() if value is not None}
        return msgspec.convert(values | own | given, Plan)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}; compare it with models/starter.toml") from error
