"""Running the device's diagnosis over a manifest, and setting its verdicts against the labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec
import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import recall_score

from listenstick.api import Source, diagnose_source, learn_blocks, open_source
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.baseline.learning import Teacher
from listenstick.diagnosis.model import Model, load_model, model_content, parse_model
from listenstick.errors import InputError
from listenstick.machine.bearing import FAULTS, HEALTHY
from listenstick.machine.speeds import same_speed
from listenstick.results import State, Verdict
from listenstick.sources.bearing_table import BearingTable
from listenstick.sources.manifest import Row
from listenstick_lab.datasets.recordings import (
    CheckedRow,
    bearing_mark,
    read_rows,
    recalled,
    row_config,
    survey,
)
from listenstick_lab.parallel import each
from listenstick_lab.plan import Plan

Counts = dict[str, dict[str, int]]

_UNEXPLAINED, _UNKNOWN = "(unexplained)", "(unknown)"
_WIDEST_MATRIX = 12  # labels; simulations have dozens of combinations

# Labels that name no part, and so are scored only as flagged or not.
DAMAGED, IMBALANCE = "damaged", "imbalance"

MOST_FALSE_ALARMS = 0.1  # as a share of the healthy recordings, for a model that is fit to use

_parsed = lru_cache(maxsize=2)(parse_model)


def diagnose_rows(rows: list[Row], model_file: Path | None, *, jobs: int | None) -> list[Verdict]:
    content, name = model_content(model_file)
    parse_model(content, name)  # a bad model is refused before any work
    return each(partial(diagnose_row, content), rows, doing="Diagnosing", jobs=jobs)


def diagnose_row(model: bytes, row: Row) -> Verdict:
    """What `listenstick diagnose` would say, given the row's facts as flags."""
    return diagnose_as(row, row_config(row), _parsed(model, "the model"))


def diagnose_as(
    row: Row,
    told: BearingConfig,
    model: Model,
    source: Source | None = None,
    baseline: Path | None = None,
) -> Verdict:
    """The verdict on the row's file, or on other samples at the row's rate."""
    array = msgspec.structs.replace(_sensor(row), baseline=baseline)
    (verdict,) = diagnose_source(
        row.file if source is None else source, Config(bearings=(told,)), array, model
    )
    return replace(verdict, spectrum=None)


def _sensor(row: Row) -> ArrayConfig:
    kind: Literal["respeaker"] | None = "respeaker" if row.array else None
    return ArrayConfig(type=kind, rate_hz=row.rate_hz, channel=row.channel)


def against_healthy(row: Row, rows: Sequence[Row], model: Model) -> Verdict | None:
    """With a baseline of the same unit's healthy rows at that speed, if they make one."""
    teacher = Teacher(None)
    with TemporaryDirectory() as folder, suppress(InputError):
        for usual in rows:
            alike = (usual.unit, usual.rig) == (row.unit, row.rig)
            if alike and not usual.faults and same_speed(usual.rpm, row.rpm):
                array, config = _sensor(usual), Config(bearings=(row_config(usual),))
                blocks = open_source(usual.file, array).blocks()
                learn_blocks(teacher, usual.file.name, blocks, config, array, model)
        teacher.save(path := Path(folder, "baseline.json"))
        return diagnose_as(row, row_config(row), model, baseline=path)
    return None


def outcome(row: Row, verdict: Verdict, known: Collection[str] = FAULTS) -> str:
    """right, wrong or missed for a fault; ok, false alarm or not judged for a healthy bearing.

    `known` are the faults that the model can name. DAMAGED and IMBALANCE are flagged or not.
    """
    if not row.faults:
        if verdict.state.flagged:
            return "false alarm"
        return "ok" if verdict.state is State.OK else "not judged"
    if not set(row.faults) & set(known):
        if {DAMAGED, IMBALANCE} & set(row.faults):
            return "flagged" if verdict.state.flagged else "not flagged"
        return "not scored"
    first = verdict.faults[0] if verdict.faults else None
    if first in row.faults:
        return "right"
    # A damaged ball also beats at the cage's rate.
    return "missed" if first is None or (first == "cage" and "ball" in row.faults) else "wrong"


def count_outcomes(
    rows: Sequence[Row], verdicts: Sequence[Verdict], known: Collection[str] = FAULTS
) -> Counts:
    """The outcomes by kind of recording. Every score is from here.

    `faults` have a part to name. `damaged` are those and the bearings whose part is not stated.
    """
    results = [(row, v, outcome(row, v, known)) for row, v in zip(rows, verdicts, strict=True)]

    def group(*names: str, clear: bool = False) -> dict[str, int]:
        counts = Counter(result for row, _, result in results if row.clear or not clear)
        part = {name.replace(" ", "_"): counts[name] for name in names}
        return {"total": sum(part.values())} | part

    def states(verdicts: list[Verdict], ok: str = "false_green") -> dict[str, int]:
        flagged = sum(verdict.state.flagged for verdict in verdicts)
        green = sum(verdict.state is State.OK for verdict in verdicts)
        rest = len(verdicts) - flagged - green
        return {"total": len(verdicts), "flagged": flagged, ok: green, "not_judged": rest}

    damaged = [(row, v) for row, v, _ in results if set(row.faults) & {DAMAGED, *known}]
    unbalanced = [v for row, v, _ in results if row.label == IMBALANCE and IMBALANCE not in known]
    parts = sum(bool(verdict.faults) for verdict in unbalanced)
    named = sum(IMBALANCE in verdict.conditions for verdict in unbalanced)
    extra = sum(r == "right" and not set(v.faults) <= set(row.faults) for row, v, r in results)
    return {
        "faults": group("right", "wrong", "missed") | {"extra": extra},
        "clear_faults": group("right", "wrong", "missed", clear=True),
        "damaged": states([verdict for _, verdict in damaged]),
        "clear_damaged": states([verdict for row, verdict in damaged if row.clear]),
        "imbalance": states(unbalanced, "ok") | {"named": named, "blamed_on_a_part": parts},
        "healthy": group("ok", "false alarm", "not judged"),
    }


def count_lines(groups: Counts) -> list[str]:
    lines = []
    for name, counts in groups.items():
        parts = ", ".join(f"{n} {result}" for result, n in counts.items() if result != "total")
        if counts["total"]:
            lines.append(f"{name} ({counts['total']}): {parts}".replace("_", " ").capitalize())
    return lines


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
    counts: Counts  # from `count_outcomes`
    rates: dict[str, Rate]  # right, wrong, missed, false_alarms and false_greens, where possible
    confusion: Confusion
    warnings: list[str]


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
    counts = count_outcomes(rows, verdicts, known)
    faults, healthy = counts["faults"], counts["healthy"]
    shares = {name: (faults[name], faults["total"]) for name in ("right", "wrong", "missed")}
    shares["false_alarms"] = (healthy["false_alarm"], healthy["total"])
    shares["false_greens"] = (counts["damaged"]["false_green"], counts["damaged"]["total"])
    outcomes = [outcome(row, v, known) for row, v in zip(rows, verdicts, strict=True)]
    if unscored := {row.label for row, r in zip(rows, outcomes, strict=True) if r == "not scored"}:
        method += (
            f" Not scored: {', '.join(sorted(unscored))}, since the model knows only "
            f"{', '.join(sorted(known))}."
        )
    assessment = Assessment(
        split=split,
        method=method,
        counts=counts,
        rates={name: rate(*share) for name, share in shares.items() if share[1]},
        confusion=_confusion(rows, verdicts),
        warnings=warnings,
    )
    return Evaluation(list(rows), list(verdicts), outcomes, assessment)


def score_model(
    manifest: Path,
    model_file: Path | None,
    plan: Plan,
    *,
    table: BearingTable | None = None,
    jobs: int | None,
) -> Evaluation:
    """The figures of a fixed model, which may have been trained on these very recordings."""
    model = load_model(model_file)
    recordings = survey(manifest, *read_rows(manifest, plan, table), to_split=False, jobs=jobs)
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
    unbalanced = [n for n, row in enumerate(rows) if row.label == IMBALANCE]
    if unbalanced and IMBALANCE not in known_faults(model):  # it shows only against a baseline
        compared = {n: v for n in unbalanced if (v := against_healthy(rows[n], rows, model))}
        verdicts = [compared.get(n, verdict) for n, verdict in enumerate(verdicts)]
        method += (
            f" {len(compared)} of the {len(unbalanced)} with imbalance had a baseline, learned "
            "from the healthy recordings of the same unit at that speed."
        )
    warnings = loudness_warnings(recordings)
    split = "trained on" if trained else "none"
    return assess(
        rows, verdicts, known_faults(model), split=split, method=method, warnings=warnings
    )


def known_faults(model: Model) -> set[str]:
    known = {fault for label in model.metadata.labels for fault in label.split("+")} - {HEALTHY}
    return known | (known_faults(model.own_labels) if model.own_labels else set())


def rate(count: int, total: int) -> Rate:
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return Rate(count, total, round(float(low), 4), round(float(high), 4))


def loudness_warnings(recordings: Sequence[CheckedRow]) -> list[str]:
    """A sentence if the level gives the label away: in the whole set, or else on each rig."""
    if found := _loudness(recordings, ""):
        return [found]
    rigs = sorted({one.row.rig or "" for one in recordings} - {""})
    parts = {rig: [one for one in recordings if one.row.rig == rig] for rig in rigs}
    return [found for rig, own in parts.items() if (found := _loudness(own, f" on rig {rig}"))]


def _loudness(recordings: Sequence[CheckedRow], where: str) -> str | None:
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
        nearest = several[np.abs(means - levels[:, None]).argmin(axis=1)]
        accuracy = recall_score(classes, nearest, labels=several, average="macro")
        chance = 1 / several.size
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


def starter_leads(
    own: Counts, starter: Counts, group: str = "faults", result: str = "right"
) -> bool:
    ours, its = (
        c[group][result] + c["healthy"]["ok"] - c["healthy"]["false_alarm"] for c in (own, starter)
    )
    return its > ours


def against_starter(own: Counts, starter: Counts) -> list[str]:
    """A model's counts beside the starter's on the same recordings, and which did better."""
    shown = {
        "Faults right": ("faults", "right"),
        "Wrong": ("faults", "wrong"),
        "Flagged": ("damaged", "flagged"),
        "False greens": ("damaged", "false_green"),
        "Healthy ok": ("healthy", "ok"),
        "False alarms": ("healthy", "false_alarm"),
    }
    table = [["On the same recordings", "this model", "the starter"]]
    for name, (group, result) in shown.items():
        table.append(
            [name, *(f"{c[group][result]} of {c[group]['total']}" for c in (own, starter))]
        )

    alarms, healthy = own["healthy"]["false_alarm"], own["healthy"]["total"]
    if starter_leads(own, starter):
        advice = "The starter is better on these recordings. Use it, by leaving out --model."
    elif alarms > starter["healthy"]["false_alarm"]:
        advice = "This model raises more false alarms than the starter. Add healthy recordings."
    elif alarms > MOST_FALSE_ALARMS * healthy:
        advice = (
            f"This model flags {alarms} of {healthy} healthy recordings, and the starter no fewer, "
            "so neither is fit for them. If the machine rattles, give its machine_type."
        )
    elif starter_leads(own, starter, "damaged", "flagged"):
        advice = "The starter is better at telling faulty from healthy, though it names no more."
    else:
        advice = "This model does at least as well as the starter on these recordings."
    return [*_aligned(table), advice]


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in table
    ]


def _matrix(confusion: Confusion) -> list[str]:
    counts = np.array(confusion.counts)
    shown = [
        at for at, x in enumerate(confusion.labels) if len(counts) <= _WIDEST_MATRIX or "+" not in x
    ]
    columns = [at for at in range(counts.shape[1]) if at in shown or counts[shown, at].any()]
    table = [["label / answer", *(confusion.answers[at] for at in columns)]]
    table += [[confusion.labels[at], *map(str, counts[at, columns])] for at in shown]
    note = "(Labels of several faults are in the totals only.)"
    return _aligned(table) + [note] * (len(shown) < len(counts))
