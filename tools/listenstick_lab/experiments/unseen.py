"""What neither paper measured: bearings and rigs that training has not heard.

Split by bearing, the recordings of the only combined fault cannot be scored. Each rig has one
healthy bearing, so that is always judged by other rigs' idea of health.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure
from msgspec.structs import replace

from listenstick.machine.bearing import FAULTS
from listenstick.sources.manifest import Row, read_manifest
from listenstick_lab.datasets.recordings import survey
from listenstick_lab.datasets.scenes import write_recordings
from listenstick_lab.evaluation import Assessment, assess, diagnose_rows
from listenstick_lab.experiments.reproduction import Reproduction, illustrated
from listenstick_lab.experiments.study import STATES, ResultTable, Study, credits
from listenstick_lab.plan import Plan, Search, read_plan
from listenstick_lab.training.train import cross_validate
from listenstick_lab.training.work import open_work

_COLUMNS = ("Right", "Wrong", "Missed", "False alarms", "Healthy not judged")
_SIMULATED_SEED = 2**31  # far from any that a model was trained with


@illustrated
def unseen_paper_a(study: Study, figure: Figure) -> Reproduction:
    reported = "96.67%, on windows of the recordings that it was trained on."
    return _cross_validated("paper-a", reported, study, figure)


@illustrated
def unseen_paper_b(study: Study, figure: Figure) -> Reproduction:
    reported = "96.25%, on segments of the recordings that it was trained on."
    return _cross_validated("paper-b", reported, study, figure)


@illustrated
def unseen_default(study: Study, figure: Figure) -> Reproduction:
    return _cross_validated("default", "Neither has this recipe.", study, figure)


@illustrated
def starter(study: Study, figure: Figure) -> Reproduction:
    method = "It was trained on simulations alone, so every bearing and rig here is new to it."
    with _recordings(study) as rows:
        verdicts = diagnose_rows(rows, None, jobs=study.jobs)
    scored = assess(rows, verdicts, FAULTS, split="all", method=method, warnings=[]).assessment
    return _outcome("The starter model", "Neither has this model.", [scored], study, figure)


def _cross_validated(recipe: str, reported: str, study: Study, figure: Figure) -> Reproduction:
    plan = read_plan(None, recipe=recipe, seed=study.seed)
    plan = _hurried(plan) if study.quick else plan
    with _recordings(study) as rows, open_work(None, jobs=study.jobs) as work:
        splits = ["bearing", "rig"] if len({row.rig for row in rows}) > 1 else ["bearing"]
        recordings = survey(Path("manifest"), rows, [], jobs=study.jobs)
        scored = [
            cross_validate(recordings, plan, split=split, work=work).assessment
            for split in study.size(splits, splits[-1:])
        ]
    return _outcome(
        f"The {recipe} recipe on what it has not heard", reported, scored, study, figure
    )


def _hurried(plan: Plan) -> Plan:
    usual = plan.settings
    search = Search(k=usual.k, alpha=usual.alpha, drift_per_s=0, population=4, iterations=2)
    settings = replace(usual, frame=1000, most_frames=2)
    return replace(
        plan, folds=2, seconds=1, mixtures=40, simulated=0, settings=settings, search=search
    )


@contextmanager
def _recordings(study: Study) -> Iterator[list[Row]]:
    """Those that are healthy or have a fault of the bearing itself."""
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for row in study.rows if set(row.faults) <= set(FAULTS)]
        if not rows:
            seed = _SIMULATED_SEED + study.seed
            count = study.size(80, 20)
            rows = read_manifest(
                write_recordings(Path(folder), count=count, seed=seed, jobs=study.jobs)
            )
        elif study.quick:
            rows = list({(r.rig, r.label): r for r in rows if r.label in STATES[:2]}.values())
        yield rows


def _outcome(
    title: str, reported: str, scored: list[Assessment], study: Study, figure: Figure
) -> Reproduction:
    rows = []
    for one, axes in zip(scored, figure.subplots(1, len(scored), squeeze=False)[0], strict=True):
        faults, healthy = one.counts["faults"], one.counts["healthy"]
        cells = [f"{faults[name]} of {faults['total']}" for name in ("right", "wrong", "missed")]
        cells += [
            f"{healthy[name]} of {healthy['total']}" for name in ("false_alarm", "not_judged")
        ]
        rows.append((one.split, *cells))

        labels, answers, counts = one.confusion.labels, one.confusion.answers, one.confusion.counts
        axes.imshow(counts, cmap="Blues", vmax=2 * max(map(max, counts)))
        for y, line in enumerate(counts):
            for x, count in enumerate(line):
                axes.text(x, y, str(count or ""), ha="center", va="center")
        axes.set_xticks(range(len(answers)), answers, rotation=45, ha="right")
        axes.set_yticks(range(len(labels)), labels)
        axes.set(title=f"Unheard: {one.split}", xlabel="Answer", ylabel="Label")
    return Reproduction(
        title=title,
        reported=reported,
        method=" ".join(one.method for one in scored),
        tables=[ResultTable(dict.fromkeys(("Unheard", *_COLUMNS), ""), rows)],
        credits=credits(study.rows),
    )
