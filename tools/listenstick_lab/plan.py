"""The settings of a simulation and a training run."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from listenstick.config import Config, load_config
from listenstick.config.loading import MAX_BYTES, parse_toml
from listenstick.diagnosis.metadata import RecipeName, Settings
from listenstick.errors import InputError
from listenstick.machine.bearing import HEALTHY
from listenstick.storing import read_whole

LEARNERS = {
    "default": "listenstick_lab.training.texture",
    "paper-a": "listenstick_lab.papers.learn_a",
    "paper-b": "listenstick_lab.papers.learn_b",
}
_SEARCHED_SETTINGS = ("k", "alpha", "drift_per_s")

Positive = Annotated[float, Meta(gt=0, le=1e6)]
Modes = Annotated[int, Meta(ge=2, le=16)]
Drift = Annotated[float, Meta(ge=-0.03, le=0.03)]
# msgspec 0.23 crashes on a union of a bounded number and a tuple of fixed length.
_PAIR = Meta(min_length=2, max_length=2)


class Search(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """For each quantity its bounds, or one value that fixes it; the recipe's own if left out."""

    k: Modes | Annotated[tuple[Modes, ...], _PAIR] | None = None
    alpha: Positive | Annotated[tuple[Positive, ...], _PAIR] | None = None
    drift_per_s: Drift | Annotated[tuple[Drift, ...], _PAIR] | None = None
    c: Positive | Annotated[tuple[Positive, ...], _PAIR] | None = None
    gamma: Positive | Annotated[tuple[Positive, ...], _PAIR] | None = None
    population: Annotated[int, Meta(ge=4, le=1000)] | None = None
    iterations: Annotated[int, Meta(ge=2, le=1000)] | None = None
    recordings: Annotated[int, Meta(ge=12)] = 48  # on which `default` tries each K and α

    def bounds(self, name: str, usual: tuple[float, float]) -> tuple[float, float]:
        """The lowest and the highest value to try. They are equal where the value is fixed."""
        given = getattr(self, name)
        if given is None:
            return usual
        return (min(given), max(given)) if isinstance(given, tuple) else (given, given)


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """docs/training.md describes each key."""

    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    count: Annotated[int, Meta(ge=1)] = 4000
    rattling_share: Annotated[float, Meta(ge=0, le=1)] = 0.2
    recipe: RecipeName = "default"
    geometry: bool | None = None  # whether to use the manifest's orders; None: if it has any
    healthy: tuple[str, ...] = (HEALTHY, "normal", "good", "ok")
    folds: Annotated[int, Meta(ge=2, le=100)] = 5
    seconds: Annotated[float, Meta(ge=1, le=3600)] | None = None
    mixtures: Annotated[int, Meta(ge=0, le=100_000)] = 100
    simulated: Annotated[int, Meta(ge=0, le=100_000)] = 3750
    false_alarm_share: Annotated[float, Meta(gt=0, lt=1)] = 0.015
    against_starter: bool = True
    settings: Settings = Settings()
    search: Search = Search()


def read_plan(path: Path | None, **flags: Any) -> Plan:
    """The defaults, overridden by the file and then by the flags that were given."""
    if (recipe := flags.get("recipe")) not in (None, *LEARNERS):
        raise InputError(f"no recipe is named {recipe!r}; choose from {', '.join(LEARNERS)}")
    values = read_toml(path) | {name: value for name, value in flags.items() if value is not None}
    try:
        plan = msgspec.convert(values, Plan)
    except msgspec.ValidationError as error:
        raise InputError(f"{path or 'a flag'}: {error}; docs/training.md lists the keys") from error
    given = values.get("settings", {})
    # A setting that the user wrote down is not searched.
    fixed = {name: getattr(plan.settings, name) for name in _SEARCHED_SETTINGS if name in given}
    if twice := [name for name in fixed if getattr(plan.search, name) is not None]:
        raise InputError(f"{path}: {twice[0]} is in both [settings] and [search]; delete one")
    usual = {} if plan.recipe == "default" else import_module(LEARNERS[plan.recipe]).SETTINGS
    return msgspec.structs.replace(
        plan,
        settings=msgspec.convert(usual | given, Settings),
        search=msgspec.structs.replace(plan.search, **fixed),
    )


def read_toml(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    content = read_whole(path, most_bytes=MAX_BYTES, kind="config", remedy="check its path")
    try:
        return parse_toml(content.decode("utf-8-sig"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML in UTF-8 ({error}); correct it") from error


def machine_config(path: Path | None) -> Config | None:
    """The file, checked, if it describes a machine. The two kinds share no key."""
    own = {field.encode_name for field in msgspec.structs.fields(Config)}
    return load_config(path) if path and own & read_toml(path).keys() else None
