"""Models whose frames vote: the paper recipes, and the default recipe without geometry."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice
from typing import cast

import numpy as np
from msgspec.structs import replace

from listenstick.arrays import Floats
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.metadata import USABLE_BAND, Familiar, RecipeName, Settings
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.recipes import voting
from listenstick.errors import InputError
from listenstick.machine.bearing import Bearing
from listenstick.results import Verdict
from listenstick.sources.manifest import Row
from listenstick_lab.datasets.recordings import CheckedRow, row_windows
from listenstick_lab.plan import LEARNERS, Plan
from listenstick_lab.training import splits, texture
from listenstick_lab.training.export import export
from listenstick_lab.training.record import (
    CHECKED,
    Answer,
    Built,
    Job,
    RecipeTrainer,
    Searched,
    announced,
)
from listenstick_lab.training.search import search_settings
from listenstick_lab.training.splits import Indices
from listenstick_lab.training.work import Work

_CLIPS = 12  # that a paper's search for its settings listens to
_EXAMPLES = 256
# How far a frame may lie from the examples: this many times as far as 95% of the training frames
# lie from those of other recordings, within limits that are in standard deviations.
_MARGIN, _REACH = 1.3, (0.5, 2.0)
_RIPPLE_UNIT = 0.9  # how far apart two floors' ripples lie whose correlation is 0.6


@dataclass(frozen=True)
class Frames:
    """The feature rows of a recording."""

    windows: dict[int, Floats]  # the usable ones, by number

    @property
    def features(self) -> Floats:
        return np.vstack(list(self.windows.values()))


def fitted_to(recordings: Sequence[CheckedRow], plan: Plan) -> Plan:
    """The plan with the band, and the default recipe's frame, that these recordings all allow."""
    settings = plan.settings
    lowest_hz = min(recording.rate_hz for recording in recordings)
    if lowest_hz < settings.rate_hz:
        band_hz = min(USABLE_BAND * lowest_hz, settings.band_hz or math.inf)
        settings = replace(settings, band_hz=round(band_hz, 1))
    if plan.recipe == "default":
        shortest = math.floor(min(one.seconds for one in recordings) * settings.rate_hz)
        window_s = max(
            texture.FRAMES * settings.frame / settings.rate_hz, settings.shortest_window_s
        )
        settings = replace(
            settings, frame=min(settings.frame, shortest), shortest_window_s=window_s
        )
    return replace(plan, settings=settings)


def seconds(plan: Plan) -> float:
    return plan.seconds or _learner(plan.recipe).SECONDS


def build(jobs: Sequence[Job], plan: Plan, work: Work) -> list[Built]:
    if plan.recipe == "default":
        goal = "the balanced error, in unseen recordings"
        tuned = [
            search_settings(
                partial(_error, job.tuning, plan, work), job.tuning, plan, work, goal=goal
            )
            for job in announced(jobs)
        ]
    else:
        clips = [
            [job.tuning[at] for at in splits.spread(job.tuning, _CLIPS, plan.seed)] for job in jobs
        ]
        tuned = work.each(_paper_settings, [(c, plan) for c in clips], doing="Searching settings")
    calls = []
    for job, (settings, searches) in zip(jobs, tuned, strict=True):
        frames = _measured(job.rows, plan.recipe, settings, seconds(plan), work)
        calls.append((job.rows, frames, replace(plan, settings=settings), searches))
    return work.each(_fit, calls, doing="Fitting the classifier")


def verdicts(rows: Sequence[Row], model: Model, plan: Plan, work: Work) -> list[Verdict]:
    """The device's vote on frames that have mostly been measured already."""
    measured = _measured(rows, plan.recipe, model.metadata.settings, seconds(plan), work)
    ballots = (voting.ballots(one.features, model) for one in measured)
    return [verdict_on(voting.tally(votes, model, Bearing())) for votes in ballots]


def usable_windows(row: Row, settings: Settings) -> Iterator[tuple[int, Floats]]:
    for number, window in enumerate(row_windows(row, settings.shortest_window_s)):
        heard = measure(window.samples, window.rate_hz, Setup(settings=settings))
        if not heard.unfit(votes=True):
            yield number, heard.at_model_rate(levelled=False)


def _learner(recipe: RecipeName) -> RecipeTrainer:
    return cast(RecipeTrainer, import_module(LEARNERS[recipe]))


def _paper_settings(rows: list[Row], plan: Plan) -> tuple[Settings, list[Searched]]:
    windows = [next(usable_windows(row, plan.settings))[1] for row in rows]
    clips = [voting.in_band(channels[:1], plan.settings)[0] for channels in windows]
    return _learner(plan.recipe).search_settings(clips, plan)


def _measured(
    rows: Sequence[Row], recipe: RecipeName, settings: Settings, length_s: float, work: Work
) -> list[Frames]:
    count = math.ceil(length_s / settings.shortest_window_s)
    calls = [(row, recipe, settings, count) for row in rows]
    return work.each(_frames, calls, doing="Measuring frames")


def _frames(row: Row, recipe: RecipeName, settings: Settings, count: int) -> Frames:
    windows = list(islice(usable_windows(row, settings), count))
    if not windows:
        raise InputError(f"line {row.line} has no usable stretch as long as a frame; delete it")
    return Frames({at: voting.window_features(recipe, x, settings) for at, x in windows})


def _table(rows: Sequence[Row], frames: Sequence[Frames]) -> tuple[Floats, Indices, Indices]:
    """The features, classes and groups of all frames."""
    features = [one.features for one in frames]
    sizes = list(map(len, features))
    classes = np.unique([row.label for row in rows], return_inverse=True)[1]
    return np.vstack(features), classes.repeat(sizes), splits.group_numbers(rows).repeat(sizes)


def _error(rows: list[Row], plan: Plan, work: Work, settings: Settings) -> float:
    rows = [rows[at] for at in splits.spread(rows, plan.search.recordings, plan.seed)]
    frames = _measured(rows, plan.recipe, settings, settings.shortest_window_s, work)
    features, classes, groups = _table(rows, frames)
    return texture.error(features, classes, splits.inner_folds(groups, classes, plan.seed))


def _fit(rows: list[Row], frames: list[Frames], plan: Plan, searches: list[Searched]) -> Built:
    labels = sorted({row.label for row in rows})
    features, classes, groups = _table(rows, frames)
    # The frames of a very small class are repeated, so that every inner fold holds some.
    repeats = np.where(np.bincount(classes) < splits.INNER_FOLDS, splits.INNER_FOLDS, 1)[classes]
    features = features.repeat(repeats, axis=0)
    classes, groups = classes.repeat(repeats), groups.repeat(repeats)
    folds = splits.inner_folds(groups, classes, plan.seed)
    fitted = _learner(plan.recipe).fit(features, classes, folds, plan)
    names = list(voting.frame_recipe(plan.recipe).FEATURES)
    familiar = _familiar(features, names, groups)

    answers = {}
    for at in splits.spread(rows, CHECKED // 2, plan.seed):
        number, own = next(iter(frames[at].windows.items()))
        known = voting.is_familiar(own, names, familiar)
        votes = np.bincount(fitted.classifier.predict_proba(own).argmax(axis=1), known, len(labels))
        slack = 1 / len(own) if len(own) > 2 else 0  # one frame, on a border between classes
        answers[at] = Answer(number, dict(zip(labels, votes / len(own), strict=True)), slack)
    content = export(
        fitted.classifier,
        features,
        recipe=plan.recipe,
        settings=plan.settings,
        features=names,
        labels=labels,
        threshold=0.5,
        familiar=familiar,
    )
    return Built(
        content=content, searches=searches + fitted.searches, chosen=fitted.chosen, answers=answers
    )


def _familiar(features: Floats, names: list[str], groups: Indices) -> Familiar:
    deviation, ripples = features.std(axis=0, dtype=np.float64), voting.ripple_columns(names)
    scale = np.where(ripples, _RIPPLE_UNIT, np.where(deviation > 0, deviation, 1))
    points = features / scale
    # Each example is the frame farthest from those before it, so that few cover all.
    examples: list[int] = []
    gaps, nearest, apart = np.full((3, len(points)), np.inf)
    while len(examples) < _EXAMPLES and gaps.max() > 0:
        examples.append(at := int(gaps.argmax()))
        far, unlike = voting.distances(points[at], points, ripples)
        gaps, nearest = np.minimum(gaps, np.maximum(far, unlike)), np.minimum(nearest, far)
        apart = np.minimum(apart, np.where(groups == groups[at], np.inf, far))
    usual = np.quantile(apart, 0.95, method="higher")
    reach = max(np.clip(_MARGIN * usual, *_REACH), _MARGIN * nearest.max())
    return Familiar(examples=features[examples].tolist(), scale=scale.tolist(), reach=float(reach))
