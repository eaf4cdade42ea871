"""Training and cross-validation. A fold's model is built by the very code that builds the last."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from listenstick.diagnosis.model import model_content, parse_model
from listenstick.errors import InputError
from listenstick.machine.bearing import FAULTS, HEALTHY
from listenstick.sources.bearing_table import BearingTable
from listenstick.sources.manifest import Row
from listenstick.storing import write_whole
from listenstick_lab.datasets.recordings import CheckedRow, remembered
from listenstick_lab.evaluation import (
    Counts,
    Evaluation,
    assess,
    count_outcomes,
    diagnose_row,
    loudness_warnings,
)
from listenstick_lab.plan import Plan, Search
from listenstick_lab.training import by_orders, by_votes, checks, splits
from listenstick_lab.training.checks import trainable
from listenstick_lab.training.export import amended
from listenstick_lab.training.record import Built, Job, Training
from listenstick_lab.training.work import Work, open_work

# In a set this many times the size of the search's sample, one search serves all folds, so that
# the set is measured only once. Its recordings are then never scored.
_LARGE = 5
_MOST_SCORED = 1000  # which gives intervals of a few percent


@dataclass(frozen=True)
class CrossValidation:
    split: str
    method: str
    whole: Job
    jobs: list[Job]  # one for each fold
    tests: list[list[Row]]


def design(rows: list[Row], plan: Plan, split: str | None = None) -> CrossValidation:
    if split is not None and split not in splits.SPLITS:
        raise InputError(f"--split {split!r} is unknown; give {', '.join(splits.SPLITS)}")
    split, why = (split, "") if split else splits.choose_split(rows)
    groups = {row: splits.group(row, split) for row in rows}
    notes = []
    kept: set[str] = set()  # groups that every fold trains on
    tuning = None
    if len(rows) > _LARGE * plan.search.recordings and split != "rig":
        sample = _sample(rows, plan)
        if 2 * len(taken := {groups[row] for row in sample}) <= len(set(groups.values())):
            tuning, kept = sample, taken
            notes.append(
                f"K, alpha and the drift were searched on {len(sample)} that are not scored."
            )
    by_label = defaultdict(set)
    for row in rows:
        by_label[row.label].add(groups[row])
    if split != "rig" and (lone := sorted(x for x, own in by_label.items() if len(own) == 1)):
        kept = kept.union(*(by_label[label] for label in lone))
        notes.append(f"Not scored, having only one {split}: {', '.join(lone)}.")

    free = [row for row in rows if groups[row] not in kept]
    dealt = splits.deal(
        [groups[row] for row in free], [row.label for row in free], plan.folds, plan.seed
    )
    scored = set(sorted(free, key=lambda row: splits.shuffled(row.line, plan.seed))[:_MOST_SCORED])
    jobs, tests = [], []
    for fold in sorted(set(dealt.tolist())):
        out = {row for row, at in zip(free, dealt, strict=True) if at == fold}
        others = [row for row in rows if row not in out]
        if trainable(others, plan):
            jobs.append(Job(others, tuning or others))
            tests.append([row for row in free if row in out and row in scored])

    method = (
        f"Cross-validated in {len(jobs)} folds, split by {split}{why and ', since '}{why}. "
        f"Each of {sum(map(len, tests))} recordings was diagnosed by a model whose searches and "
        f"training had not heard {'it' if split == 'recording' else f'its {split}'}."
    )
    if split == "recording":
        notes.insert(0, "It may have heard the same bearing, so expect less on another.")
    return CrossValidation(
        split, " ".join([method, *notes]), Job(rows, tuning or rows), jobs, tests
    )


def _sample(rows: list[Row], plan: Plan) -> list[Row]:
    """Rows at random, in the set's own proportions, with at least one of each label."""
    mixed = sorted(rows, key=lambda row: splits.shuffled(("search", row.line), plan.seed))
    first_of_each = {row.label: row for row in reversed(mixed)}.values()
    return sorted({*mixed[: plan.search.recordings], *first_of_each}, key=lambda row: row.line)


def train(
    manifest: Path,
    output: Path,
    plan: Plan,
    *,
    split: str | None = None,
    table: BearingTable | None = None,
    jobs: int | None = None,
) -> Training:
    """Write a model of the manifest's recordings, and return the account that it holds."""
    kept = _place_for_work(output, manifest)
    recordings, plan = checks.checked_recordings(manifest, plan, table=table, jobs=jobs)
    rows = [recording.row for recording in recordings]
    if any(row.file == output.resolve() for row in rows):
        raise InputError(f"{output} is one of the recordings; give -o another name")
    layout = design(rows, plan, split)
    with open_work(kept, jobs=jobs) as work:
        final, *folds = _build([layout.whole, *layout.jobs], recordings, plan, work, confirm=True)
        scored = _score(layout, folds, recordings, plan, work) if folds else None
        training = Training(
            recordings=len(rows),
            labels=dict(sorted(Counter(row.label for row in rows).items())),
            rigs=sorted({row.rig or "unnamed" for row in rows}),
            added=final.added,
            plan=msgspec.to_builtins(plan),
            searches=final.searches,
            chosen=final.chosen,
            assessment=scored.assessment if scored else None,
            starter=_starter(scored.rows, work) if scored and plan.against_starter else None,
            answers=[*final.answers.items()],
        )
        heard = remembered(rows, [recording.marks for recording in recordings])
        write_whole(
            output, amended(final.content, training=msgspec.to_builtins(training), heard=heard)
        )
    return training


def cross_validate(
    recordings: list[CheckedRow], plan: Plan, *, split: str | None = None, work: Work
) -> Evaluation:
    """The score of the plan's recipe. Calls with the same `work` share their measurements."""
    rows = [recording.row for recording in recordings]
    plan = checks.with_geometry_settled(plan, rows)
    layout = design(rows, plan, split)
    if not layout.jobs:
        raise InputError(f"no {layout.split} can be left out; give each label two or more")
    return _score(layout, _build(layout.jobs, recordings, plan, work), recordings, plan, work)


def score_recipe(
    manifest: Path,
    plan: Plan,
    *,
    split: str | None,
    table: BearingTable | None = None,
    jobs: int | None,
) -> Evaluation:
    recordings, plan = checks.checked_recordings(manifest, plan, table=table, jobs=jobs)
    with open_work(None, jobs=jobs) as work:
        return cross_validate(recordings, plan, split=split, work=work)


def _place_for_work(output: Path, manifest: Path) -> Path:
    """A file beside the output, once it is clear that the output can be written."""
    target = output.resolve()
    if target == manifest.resolve() or (target.exists() and not target.is_file()):
        raise InputError(f"{output} is the manifest or a folder; give -o a name such as site.onnx")
    probe = target.with_name(f".{target.name}.probe")
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(
            f"{output}: cannot be written ({error.strerror}); give -o another folder"
        ) from error
    return target.with_name(f".{target.name}.work")


def _build(
    jobs: Sequence[Job], recordings: list[CheckedRow], plan: Plan, work: Work, confirm: bool = False
) -> list[Built]:
    """A model for each job. With `confirm`, the device must agree with the first."""
    own: dict[int, Job] = {}  # for the models that vote on the user's own labels, beside the SVM
    if plan.geometry:
        models = by_orders.build(jobs, [recording.row for recording in recordings], plan, work)
        own = {
            at: Job(_own(job.rows), _own(job.tuning))
            for at, job in enumerate(jobs)
            if checks.own_labels(job.rows)
        }
    else:
        models = by_votes.build(jobs, by_votes.fitted_to(recordings, plan), work)
    if confirm:
        checks.confirm(models[0], jobs[0].rows, work)
    # The plan's bounds are meant for the classifier of the four faults.
    usual = plan.settings
    search = Search(k=usual.k, alpha=usual.alpha, drift_per_s=usual.drift_per_s)
    voted = by_votes.fitted_to(recordings, replace(plan, search=search))
    for at, votes in zip(own, by_votes.build(list(own.values()), voted, work), strict=True):
        if confirm and at == 0:
            checks.confirm(votes, own[0].rows, work)
        content = amended(models[at].content, own_labels=votes.content)
        models[at] = replace(models[at], content=content)
    return models


def _starter(rows: list[Row], work: Work) -> Counts:
    content, _ = model_content(None)
    calls = [(content, row) for row in rows]
    verdicts = work.each(diagnose_row, calls, doing="Diagnosing with the starter")
    return count_outcomes(rows, verdicts, {*FAULTS, *checks.own_labels(rows)})


def _own(rows: list[Row]) -> list[Row]:
    """The rows with only the user's own labels; to that vote, one without any is healthy."""
    return [
        replace(row, label="+".join(sorted(checks.own_labels([row]))) or HEALTHY) for row in rows
    ]


def _score(
    layout: CrossValidation,
    models: list[Built],
    recordings: list[CheckedRow],
    plan: Plan,
    work: Work,
) -> Evaluation:
    folds = [(model.content, test) for model, test in zip(models, layout.tests, strict=True)]
    method = layout.method
    if plan.geometry:
        calls = [(content, row) for content, test in folds for row in test]
        verdicts = work.each(diagnose_row, calls, doing="Diagnosing what each fold left out")
    else:
        verdicts = []
        for content, test in folds:
            verdicts += by_votes.verdicts(test, parse_model(content, "a fold's model"), plan, work)
        method += f" Each recording's first {by_votes.seconds(plan):g} s were used."
    rows = [row for _, test in folds for row in test]
    order = sorted(range(len(rows)), key=lambda at: rows[at].line)
    return assess(
        [rows[at] for at in order],
        [verdicts[at] for at in order],
        {*FAULTS, *checks.own_labels(rows)},
        split=layout.split,
        method=method,
        warnings=loudness_warnings(recordings),
    )
