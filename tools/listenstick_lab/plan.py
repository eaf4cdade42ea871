"""The settings of a simulation and a training run. The starter model's are the defaults."""

import tomllib
from importlib import resources
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from listenstick.diagnosis.metadata import Settings
from listenstick.errors import InputError

Positive = Annotated[float, Meta(gt=0, le=1e6)]
Modes = Annotated[int, Meta(ge=2, le=16)]
Drift = Annotated[float, Meta(ge=-0.03, le=0.03)]


class Search(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """For each quantity its bounds, or one value that fixes it; the recipe's own if left out."""

    k: Modes | tuple[Modes, Modes] | None = None
    alpha: Positive | tuple[Positive, Positive] | None = None
    drift_per_s: Drift | tuple[Drift, Drift] | None = None
    c: Positive | tuple[Positive, Positive] | None = None
    gamma: Positive | tuple[Positive, Positive] | None = None
    population: Annotated[int, Meta(ge=4, le=1000)] | None = None
    iterations: Annotated[int, Meta(ge=2, le=1000)] | None = None

    def bounds(self, name: str, usual: tuple[float, float]) -> tuple[float, float]:
        """The lowest and the highest value to try. They are equal where the value is fixed."""
        given = getattr(self, name)
        if given is None:
            return usual
        return (min(given), max(given)) if isinstance(given, tuple) else (given, given)


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0)]
    count: Annotated[int, Meta(ge=1)]
    c: Annotated[float, Meta(gt=0)]
    gamma: Annotated[float, Meta(gt=0)]
    false_alarm_share: Annotated[float, Meta(gt=0, lt=1)]
    settings: Settings
    search: Search = Search()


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
