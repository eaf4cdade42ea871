"""What each stage of the diagnosis adds, with the classifier trained again without it.

Without VMD the modes are six equal bands. Without the SVM, a fault is named when its family
averages 5 dB over what noise reaches. The whole table takes about ten minutes.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import get_args

from listenstick.diagnosis.metadata import Stage
from listenstick_lab.datasets import trials
from listenstick_lab.experiments.scoring import drowned, recorded, results_of, table
from listenstick_lab.experiments.study import Study
from listenstick_lab.plan import Plan, Search
from listenstick_lab.training import by_orders
from listenstick_lab.training.work import open_work

_MACHINES = 2000  # simulated for each classifier; with fewer, their chance differences would rule


def stages(study: Study) -> str:
    groups = (
        [t for name in ("manifest.csv", "more.csv", "adi.csv") for t in recorded(study, name)],
        [trial for group in drowned(study).values() for trial in group],
        trials.shafts(24, rpms=(800, 1000), seconds=6, exciter_db=26),
        trials.shafts(48, rpms=(900, 1800), seconds=6, drift_per_s=0.03),
    )
    search = Search(c=30, gamma=0.002)  # the starter's
    machines = study.size(_MACHINES, 100)
    plan = Plan(seed=study.seed, simulated=machines, search=search)
    rows = []
    with tempfile.TemporaryDirectory() as folder, open_work(None, jobs=study.jobs) as work:
        for stage in ("nothing", *get_args(Stage), "SVM"):
            skipped = tuple(each for each in get_args(Stage) if each == stage)
            (file := Path(folder, f"{stage}.onnx")).write_bytes(
                by_orders.without(skipped, plan, work)
            )
            real, *others = results_of(replace(study, model_file=file), *groups, without=stage)
            blamed = real.where(lambda trial: not trial.row.faults).share(lambda v: v.faults)
            right = (each.cells("Right")[0] for each in others)
            rows.append([stage, *real.cells("Right", "Wrong"), blamed, *right])
    heads = ("Right", "Wrong", "Healthy, a part blamed", "Right in noise", "Screens", "Ramps")
    return table(["Switched off", *heads], rows)
