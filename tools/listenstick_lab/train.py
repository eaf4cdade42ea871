"""Fitting the default recipe's SVM: one binary classifier that scores every candidate fault."""

from functools import partial
from itertools import islice

import msgspec
import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick.diagnosis.bearing import FAULTS
from listenstick.diagnosis.evidence import FEATURES
from listenstick.diagnosis.listener import UnusableError, prepare, window_seconds
from listenstick.diagnosis.manifest import Row
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.pooling import pooled
from listenstick.diagnosis.recipes import default
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.errors import InputError
from listenstick_lab.evaluate import row_bearing, row_windows
from listenstick_lab.export import export
from listenstick_lab.parallel import each
from listenstick_lab.plan import Plan
from listenstick_lab.scoring import Score

_FOLDS = 5


def train_default(rows: list[Row], plan: Plan, *, jobs: int | None) -> tuple[bytes, Score]:
    """The model file's content, and its cross-validated score."""
    rows = [row for row in rows if set(row.faults) <= set(FAULTS)]
    if lacking := [str(row.line) for row in rows if row.rpm is None or row.orders is None]:
        raise InputError(f"lines {', '.join(lacking)} of the manifest lack rpm or orders; add them")
    measured = each(partial(_findings, plan.settings), rows, doing="Measuring", jobs=jobs)
    looks = [(row, found) for row, both in zip(rows, measured, strict=True) for found in both]
    pairs = [(row, candidate) for row, found in looks for candidate in found.candidates]
    features = np.array([default.feature_row(candidate) for _, candidate in pairs])
    truth = np.array([candidate.fault in row.faults for row, candidate in pairs], int)
    units = np.array([row.unit or str(row.file) for row, _ in pairs])
    if min(len(set(units[truth == side])) for side in (0, 1)) < 2 * _FOLDS or all(
        r.faults for r in rows
    ):
        raise InputError(f"too few bearings; give healthy ones, and {2 * _FOLDS} faulty or more")

    folds = GroupKFold(_FOLDS, shuffle=True, random_state=plan.seed)
    unseen = cross_val_predict(
        _classifier(plan),
        features,
        truth,
        groups=units,
        cv=folds,
        method="predict_proba",
        n_jobs=jobs or -1,
    )[:, 1]
    scores = np.split(unseen, np.cumsum([len(found.candidates) for _, found in looks])[:-1])
    healthy = [
        s.max(initial=0) for (row, _), s in zip(looks, scores, strict=True) if not row.faults
    ]
    threshold = float(np.clip(np.quantile(healthy, 1 - plan.false_alarm_share), 0.5, 0.99))
    # A recording's last look is the pooled one, which is what `diagnose` reports.
    final = {
        row: _verdict(found, s, threshold) for (row, found), s in zip(looks, scores, strict=True)
    }
    score = Score.of(list(final), list(final.values()))

    training = {
        "recordings": len(rows),
        "rigs": sorted({row.rig or "unnamed" for row in rows}),
        "plan": msgspec.to_builtins(plan),
        "split": f"{_FOLDS} folds by bearing; the threshold was set on the same folds",
        "score": score.counts(),
    }
    content = export(
        _classifier(plan).fit(features, truth),
        features,
        recipe="default",
        settings=plan.settings,
        features=list(FEATURES),
        labels=list(FAULTS),
        threshold=round(threshold, 4),
        training=training,
    )
    return content, score


def _classifier(plan: Plan) -> Pipeline:
    svm = SVC(C=plan.c, gamma=plan.gamma)
    return make_pipeline(StandardScaler(), CalibratedClassifierCV(svm, cv=3, ensemble=False))


def _findings(settings: Settings, row: Row) -> list[default.Findings]:
    """The recording as the device may meet it: its first window alone, then all pooled."""
    bearing = row_bearing(row)
    spectra = []
    for window in islice(row_windows(row, window_seconds(bearing, settings)), default.MOST_WINDOWS):
        try:
            channels, band_hz = prepare(window.samples, window.rate_hz, bearing, settings)
        except UnusableError:
            continue
        spectra.append(default.window_spectra(channels, bearing, settings, band_hz=band_hz))
    looks = [spectra[0], pooled(spectra)] if len(spectra) > 1 else spectra
    return [default.findings(look, bearing) for look in looks]


def _verdict(found: default.Findings, scores: Floats, threshold: float) -> Verdict:
    faults = tuple(c.fault for c in default.named(found.candidates, scores, threshold))
    return Verdict("", State.WARNING if faults else State.OK, "", faults)
