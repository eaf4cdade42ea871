"""The page's JSON: what `listenstick status --json` prints, and each bearing's spectrum."""

from typing import Any

import numpy as np

from listenstick.monitor.records import snapshot_record
from listenstick.monitor.snapshot import Snapshot
from listenstick.results import Spectrum

MOST_POINTS = 400  # about a phone's width


def status_record(snapshot: Snapshot) -> dict[str, Any]:
    record = snapshot_record(snapshot)
    for view, bearing in zip(snapshot.bearings, record["bearings"], strict=True):
        bearing["spectrum"] = view.spectrum and _thinned(view.spectrum)
    return record


def _thinned(spectrum: Spectrum) -> dict[str, Any]:
    """Point i is the highest bin from i to i + 1 steps, so that no line is lost."""
    step = -(-spectrum.db.size // MOST_POINTS)
    db = np.maximum.reduceat(spectrum.db, np.arange(0, spectrum.db.size, step))
    return {"step_hz": step * float(spectrum.bin_hz), "db": db.astype(float).round(1).tolist()}
