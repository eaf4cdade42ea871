"""Those who are tried: the product, the product with one stage off, and a peer."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import cast, get_args

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.metadata import Stage
from listenstick.diagnosis.model import Model, load_model
from listenstick.diagnosis.pipeline import Pipeline
from listenstick.errors import InputError
from listenstick.results import State, Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser
from listenstick_lab.accuracy.trials import Trial

PEER = "predictive-maintenance-mcp"
PLAIN_THRESHOLD_DB = 5.0

_load_once = cache(load_model)


WITHOUT = ("nothing", *get_args(Stage), "SVM")


class _PlainThreshold(Model):
    """Passes any family that is tall enough, in place of the SVM."""

    def scores(self, features: Floats) -> Floats:
        height_db = 3 * np.expm1(features[:, self.metadata.features.index("flat_db")])
        return (
            np.column_stack([height_db <= PLAIN_THRESHOLD_DB, height_db > PLAIN_THRESHOLD_DB]) * 1.0
        )


def ours(model_file: Path | None, without: str, trial: Trial) -> Verdict:
    x, rate_hz = trial.sound()
    model = _load_once(model_file)
    if without == "SVM":
        model = _PlainThreshold(model.metadata, model.session)
    elif without != "nothing":
        model = replace(model, skipped=(cast(Stage, without),))
    analyser = SensorAnalyser(Pipeline([BearingPosition(trial.bearing)], model))
    return analyser.summary([Block(x[None].astype(np.float32), rate_hz)])[0]


def peer(trial: Trial) -> Verdict:
    """Its own envelope check at its default settings, given the same speed and orders."""
    try:
        from predictive_maintenance_mcp.diagnostics.bearing_analyzer import check_frequency_set
    except ModuleNotFoundError as error:
        raise InputError(f"{PEER} is missing; install listenstick's accuracy extra") from error
    orders, rpm = trial.bearing.orders, trial.bearing.rpm
    assert orders
    assert rpm
    names = {"BPFO": "outer", "BPFI": "inner", "BSF": "ball", "FTF": "cage"}
    hertz = {name: getattr(orders, name.lower()) * rpm / 60 for name in names}
    x, rate_hz = trial.sound()
    found = check_frequency_set(x.astype(np.float64), rate_hz, hertz, rpm)["most_likely_fault"]
    return Verdict("", State.WARNING if found else State.OK, "", (names[found],) if found else ())
