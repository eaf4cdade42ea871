"""What the steps of training hand on, and the account of them that a model file holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import msgspec

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.sources.manifest import Row
from listenstick_lab.evaluation import Assessment, Counts
from listenstick_lab.parallel import progress
from listenstick_lab.plan import Plan
from listenstick_lab.training.splits import Folds, Indices


class Searched(msgspec.Struct, frozen=True, kw_only=True):
    optimiser: str
    goal: str  # what was minimised
    chosen: dict[str, int | float]
    history: list[float]  # the best value so far, generation by generation


class Answer(msgspec.Struct, frozen=True):
    """What the workstation's classifier made of one window of a recording."""

    window: int
    scores: dict[str, float]
    slack: float = 0.0  # by which rounding could change them


class Training(msgspec.Struct, frozen=True, kw_only=True):
    recordings: int
    labels: dict[str, int]  # recordings of each
    rigs: list[str]
    added: dict[str, int]  # mixtures of these recordings with simulated faults; simulated machines
    plan: dict[str, Any]  # holds the seed
    searches: list[Searched]
    chosen: dict[str, Any]  # the classifier's settings
    assessment: Assessment | None  # None if there were too few recordings to leave any out
    starter: Counts | None = None  # its outcomes on the recordings of the assessment
    # By the row's place in the manifest. Code that answers otherwise measures otherwise.
    answers: list[tuple[int, Answer]] = []


@dataclass(frozen=True)
class Fitted:
    classifier: Any  # has predict_proba, takes all the recipe's features, and skl2onnx converts it
    chosen: dict[str, Any]  # its settings, in JSON's types
    searches: list[Searched] = field(default_factory=list)


class RecipeTrainer(Protocol):
    """The workstation's module for a recipe. It sees one fold's training recordings at a time.

    Both functions run in a worker, and must give the same answer for the same `plan.seed`.
    """

    SECONDS: float  # of each recording that are used, unless the plan says otherwise
    SETTINGS: dict[str, Any]  # where the recipe's defaults differ from those of Settings

    def search_settings(self, clips: list[Floats], plan: Plan) -> tuple[Settings, list[Searched]]:
        """`plan.settings` with what the features depend on, from a clip of some recordings."""

    def fit(self, features: Floats, classes: Indices, folds: Folds, plan: Plan) -> Fitted:
        """`classes` count from 0, and `folds` are for the searches: each fits on every class."""


CHECKED = 24  # recordings on which the device must give the answers of the workstation


class Job(msgspec.Struct, frozen=True):
    """One model to build: the final one, or a fold's."""

    rows: list[Row]
    tuning: list[Row]  # those of them that the searches for K, α and the drift may use


def announced(jobs: Sequence[Job]) -> Iterator[Job]:
    for number, job in enumerate(jobs, start=1):
        progress(f"Searching for model {number} of {len(jobs)}, on {len(job.rows)} recordings")
        yield job


class Built(msgspec.Struct, frozen=True, kw_only=True):
    content: bytes  # a model file that does not yet say how it was trained
    searches: list[Searched]
    chosen: dict[str, Any]
    answers: dict[int, Answer]  # by the row's place in the job
    added: dict[str, int] = {}
