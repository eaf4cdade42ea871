"""Those who are tried: the product, the product with one stage off, and a peer."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis import spectra
from listenstick.diagnosis.evidence import Evidence
from listenstick.diagnosis.listener import Listener
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.recipes import default
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.errors import InputError
from listenstick.sources.blocks import Block, windows
from listenstick_lab.accuracy.trials import Trial

PEER = "predictive-maintenance-mcp"
PLAIN_THRESHOLD_DB = 5.0

_load_once = cache(load_model)


def _equal_bands(rest: Complexes, settings: Settings) -> Floats:
    band = np.arange(rest.size) * settings.k // rest.size
    return spectra.passed(rest.size) * np.eye(settings.k, dtype=np.float32)[:, band]


def _over_threshold(candidates: list[Evidence], *_: Any) -> list[Evidence]:
    return [c for c in candidates if c.features["flat_db"] > PLAIN_THRESHOLD_DB]


# The device has no such switches, so each stage is replaced for the length of one trial.
WITHOUT: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "nothing": nullcontext,
    "SSVD": lambda: patch.object(
        spectra, "ssvd", lambda x, **_: SimpleNamespace(kept=0 * x, rest=x)
    ),
    "VMD": lambda: patch.object(spectra, "mode_gains", _equal_bands),
    "FRFT": lambda: patch.object(spectra, "best_glide", lambda *_, **__: 0.0),
    "flattening": lambda: patch.multiple(
        spectra,
        flattened=lambda spectrum, **_: spectrum,
        beats=lambda rows, bins: np.ones((len(rows), bins), np.float32),
    ),
    "SVM": lambda: patch.object(default, "named", _over_threshold),
}


def ours(model_file: Path | None, without: str, trial: Trial) -> Verdict:
    x, rate_hz = trial.sound()
    listener = Listener(trial.bearing, _load_once(model_file))
    with WITHOUT[without]():
        block = Block(x[None].astype(np.float32), rate_hz)
        for window in windows([block], window_s=listener.window_s):
            listener.add(window.samples, rate_hz)
        return listener.summary()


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
