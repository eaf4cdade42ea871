"""What a voting recipe provides to training and cross-validation."""

from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick_lab.plan import Plan
from listenstick_lab.record import Searched

Indices: TypeAlias = NDArray[np.intp]
Folds: TypeAlias = list[tuple[Indices, Indices]]  # rows to fit on and rows to test on


@dataclass(frozen=True)
class Fitted:
    classifier: Any  # has predict_proba, takes all the recipe's features, and skl2onnx converts it
    chosen: dict[str, Any]  # its settings, in JSON's types
    searches: list[Searched] = field(default_factory=list)


class Learner(Protocol):
    """The workstation's module for a recipe. It sees one fold's training recordings at a time.

    Both functions run in a worker, and must give the same answer for the same `plan.seed`.
    """

    SECONDS: float  # of each recording that are used, unless the plan says otherwise
    SETTINGS: dict[str, Any]  # where the recipe's defaults differ from those of Settings

    def search_settings(self, clips: list[Floats], plan: Plan) -> tuple[Settings, list[Searched]]:
        """`plan.settings` with what the features depend on, from a clip of some recordings."""

    def fit(self, features: Floats, classes: Indices, folds: Folds, plan: Plan) -> Fitted:
        """`classes` count from 0, and `folds` are for the searches: each fits on every class."""
