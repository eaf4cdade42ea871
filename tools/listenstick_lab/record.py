"""How a model was trained and how it scored: the `training` part of its metadata."""

from typing import Any

import msgspec


class Rate(msgspec.Struct, frozen=True):
    """A count of recordings, and the 95% Wilson interval of its share."""

    count: int
    total: int
    low: float
    high: float


class Confusion(msgspec.Struct, frozen=True):
    labels: list[str]  # one for each row
    answers: list[str]  # one for each column
    counts: list[list[int]]


class Assessment(msgspec.Struct, frozen=True, kw_only=True):
    split: str  # bearing, recording or rig; for a fixed model none, or "trained on"
    method: str  # a sentence or two that say how far the figures can be trusted
    counts: dict[str, dict[str, int]]  # outcomes for faults, clear_faults and healthy
    rates: dict[str, Rate]  # right, wrong, missed and false_alarms, where any could occur
    confusion: Confusion
    warnings: list[str]


class Searched(msgspec.Struct, frozen=True, kw_only=True):
    optimiser: str
    goal: str  # what was minimised
    chosen: dict[str, int | float]
    history: list[float]  # the best value so far, generation by generation


class Training(msgspec.Struct, frozen=True, kw_only=True):
    recordings: int
    labels: dict[str, int]  # recordings of each
    rigs: list[str]
    added: dict[str, int]  # mixtures of these recordings with simulated faults; simulated machines
    plan: dict[str, Any]  # holds the seed
    searches: list[Searched]
    chosen: dict[str, Any]  # the classifier's settings
    assessment: Assessment | None  # None if there were too few recordings to leave any out
