import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.model import parse_model
from listenstick.errors import ListenstickError
from listenstick_lab.training import export

FIELDS = {"recipe": "default", "features": ["x", "y"], "labels": list("abc"), "threshold": 0.5}


@pytest.fixture
def fitted():
    classes = np.arange(3).repeat(30)
    rows = (np.random.default_rng(0).normal(size=(90, 2)) + classes[:, None] + 3).astype(np.float32)
    return CalibratedClassifierCV(SVC(), cv=3, ensemble=False).fit(rows, classes), rows


def test_one_row_may_fall_across_a_border_but_not_two(fitted):
    classifier, rows = fitted
    model = parse_model(export.export(classifier, rows, settings=Settings(), **FIELDS), "")
    scores = classifier.predict_proba(rows)
    scores[0] += 0.05
    assert model.gives(scores, rows)
    scores[1] += 0.05
    assert not model.gives(scores, rows)


def test_a_conversion_that_changes_the_scores_is_refused(fitted, monkeypatch):
    classifier, rows = fitted
    true = classifier.predict_proba
    monkeypatch.setattr(classifier, "predict_proba", lambda x: true(x) + 0.01)
    with pytest.raises(ListenstickError):
        export.export(classifier, rows, settings=Settings(), **FIELDS)


def test_the_frft_order_stands_beside_its_drift(fitted):
    content = export.export(*fitted, settings=Settings(drift_per_s=0.02), **FIELDS)
    frft = parse_model(content, "").metadata.frft
    chirp_hz_per_s = -frft.rate_hz / frft.window_s / np.tan(frft.order * np.pi / 2)
    assert chirp_hz_per_s == pytest.approx(0.02 * frft.line_hz)
