"""From verdicts to figures, and to the words that say how far those can be trusted."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from listenstick.diagnosis.model import Model, load_model
from listenstick.machine.bearing import HEALTHY
from listenstick.results import State, Verdict
from listenstick.sources.manifest import Row
from listenstick_lab.evaluate import diagnose_rows
from listenstick_lab.fingerprints import bearing_mark, recalled
from listenstick_lab.plan import Plan
from listenstick_lab.record import Assessment, Confusion, Rate
from listenstick_lab.scoring import Score, count_lines, outcome
from listenstick_lab.survey import Recording, read_rows, survey

_Z = 1.96
_UNEXPLAINED, _UNKNOWN = "(unexplained)", "(unknown)"
_WIDEST_MATRIX = 12  # labels; simulations have dozens of combinations


@dataclass(frozen=True)
class Evaluation:
    rows: list[Row]
    verdicts: list[Verdict]
    outcomes: list[str]
    assessment: Assessment


def assess(
    rows: Sequence[Row],
    verdicts: Sequence[Verdict],
    known: Collection[str],
    *,
    split: str,
    method: str,
    warnings: list[str],
) -> Evaluation:
    counts = Score.of(rows, verdicts, known).counts()
    faults, healthy = counts["faults"], counts["healthy"]
    shares = {name: (faults[name], faults["total"]) for name in ("right", "wrong", "missed")}
    shares["false_alarms"] = (healthy["false_alarm"], healthy["total"])
    assessment = Assessment(
        split=split,
        method=method,
        counts=counts,
        rates={name: rate(*share) for name, share in shares.items() if share[1]},
        confusion=_confusion(rows, verdicts),
        warnings=warnings,
    )
    outcomes = [outcome(row, v, known) for row, v in zip(rows, verdicts, strict=True)]
    return Evaluation(list(rows), list(verdicts), outcomes, assessment)


def score_model(
    manifest: Path, model_file: Path | None, plan: Plan, *, jobs: int | None
) -> Evaluation:
    """The figures of a fixed model, which may have been trained on these very recordings."""
    model = load_model(model_file)
    recordings = survey(manifest, *read_rows(manifest, plan), to_split=False, jobs=jobs)
    heard, rows = recalled(model.metadata.heard), [one.row for one in recordings]
    verdicts = diagnose_rows(rows, model_file, jobs=jobs)
    trained = sum(not heard.isdisjoint(one.marks.tolist()) for one in recordings)
    bearings = sum(bearing_mark(row) in heard for row in rows)
    method = "A fixed model, on recordings that are not among those it was trained on."
    if trained:
        method = (
            f"The model was trained on {trained} of these {len(rows)} recordings, so the figures "
            "say nothing of how it will do on others."
        )
    elif bearings:
        method += f" Same bearings: it was trained on the bearing in {bearings} of them."
    warnings = loudness_warnings(recordings)
    split = "trained on" if trained else "none"
    return assess(
        rows, verdicts, known_faults(model), split=split, method=method, warnings=warnings
    )


def known_faults(model: Model) -> set[str]:
    known = {fault for label in model.metadata.labels for fault in label.split("+")} - {HEALTHY}
    return known | (known_faults(model.own_labels) if model.own_labels else set())


def rate(count: int, total: int) -> Rate:
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return Rate(count, total, round(max(centre - half, 0.0), 4), round(min(centre + half, 1.0), 4))


def loudness_warnings(recordings: Sequence[Recording]) -> list[str]:
    """A sentence if the level gives the label away: in the whole set, or else on each rig."""
    if found := _loudness(recordings, ""):
        return [found]
    rigs = sorted({one.row.rig or "" for one in recordings} - {""})
    parts = {rig: [one for one in recordings if one.row.rig == rig] for rig in rigs}
    return [found for rig, own in parts.items() if (found := _loudness(own, f" on rig {rig}"))]


def _loudness(recordings: Sequence[Recording], where: str) -> str | None:
    levels = np.array([one.level_db for one in recordings])
    tasks = {
        "the label": np.array([one.row.label for one in recordings]),
        "whether a recording is healthy": np.array([not one.row.faults for one in recordings]),
    }
    for task, labels in tasks.items():
        names, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        several = np.flatnonzero(sizes > 1)
        if several.size < 2:
            continue
        # Each recording takes the class whose other recordings' mean level is nearest.
        sums = np.bincount(classes, levels)
        own = classes[:, None] == np.arange(names.size)
        means = ((sums - own * levels[:, None])[:, several]) / (sizes - own)[:, several]
        right = several[np.abs(means - levels[:, None]).argmin(axis=1)] == classes
        accuracy, chance = np.mean((np.bincount(classes, right) / sizes)[several]), 1 / several.size
        if accuracy >= chance + 0.6 * (1 - chance):
            return (
                f"Loudness alone predicts {task}{where} (balanced accuracy {accuracy:.0%}, by "
                f"chance {chance:.0%}). A good score may only mean that the classes were recorded "
                "differently; record each at several loads and distances."
            )
    return None


def _confusion(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> Confusion:
    pairs = Counter((row.label, _answer(row, v)) for row, v in zip(rows, verdicts, strict=True))
    labels = sorted({label for label, _ in pairs}, key=lambda x: (x != HEALTHY, x.count("+"), x))
    others = {answer for _, answer in pairs} - set(labels)
    answers = labels + sorted(others, key=lambda x: (x in (_UNEXPLAINED, _UNKNOWN), x))
    return Confusion(labels, answers, [[pairs[x, answer] for answer in answers] for x in labels])


def _answer(row: Row, verdict: Verdict) -> str:
    if verdict.faults:
        return row.label if set(verdict.faults) == set(row.faults) else verdict.faults[0]
    if verdict.state.flagged:
        return _UNEXPLAINED
    return HEALTHY if verdict.state is State.OK else _UNKNOWN


def lines(assessment: Assessment) -> list[str]:
    """The assessment as text."""
    rates = [
        f"{name.replace('_', ' ').capitalize()}: {r.count} of {r.total}, {r.count / r.total:.0%} "
        f"(95% interval {r.low:.0%} to {r.high:.0%})"
        for name, r in assessment.rates.items()
    ]
    return [
        assessment.method,
        "",
        *_matrix(assessment.confusion),
        "",
        *count_lines(assessment.counts),
        *rates,
        *(f"Warning: {warning}" for warning in assessment.warnings),
    ]


def _matrix(confusion: Confusion) -> list[str]:
    counts = np.array(confusion.counts)
    shown = [
        at for at, x in enumerate(confusion.labels) if len(counts) <= _WIDEST_MATRIX or "+" not in x
    ]
    columns = [at for at in range(counts.shape[1]) if at in shown or counts[shown, at].any()]
    table = [["label / answer", *(confusion.answers[at] for at in columns)]]
    table += [[confusion.labels[at], *map(str, counts[at, columns])] for at in shown]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    text = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in table
    ]
    return text + ["(Labels of several faults are in the totals only.)"] * (
        len(shown) < len(counts)
    )
