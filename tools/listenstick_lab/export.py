"""From a fitted classifier to one model file that the device has been shown to agree with."""

import warnings
from typing import Any

import msgspec
import numpy as np
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import FORMAT_VERSION, METADATA_KEY, Metadata, SelfTest
from listenstick.diagnosis.model import SCORE_TOLERANCE, parse_model
from listenstick.errors import ListenstickError

_SELF_TEST_ROWS = 12


def export(classifier: Any, rows: Floats, **fields: Any) -> bytes:
    """The file's content. `rows` are the training features and `fields` those of Metadata."""
    scores = classifier.predict_proba(rows)
    # Rows from all along the range of scores, since saturated ones would hide a change.
    ranked = np.argsort(scores[:, -1], kind="stable")
    levels = np.linspace(0, scores[:, -1].max(), _SELF_TEST_ROWS)
    chosen = ranked[np.searchsorted(scores[ranked, -1], levels)]
    test = SelfTest(rows[chosen].tolist(), scores[chosen].round(6).tolist())
    metadata = Metadata(format_version=FORMAT_VERSION, self_test=test, **fields)

    # skl2onnx reads two attributes that scikit-learn has deprecated; its version is capped.
    warnings.filterwarnings("ignore", "Attribute `prob[AB]_`", FutureWarning)
    graph = to_onnx(
        classifier,
        name="listenstick",
        initial_types=[("features", FloatTensorType([None, rows.shape[1]]))],
        options={"zipmap": False},
        target_opset={"": 17, "ai.onnx.ml": 3},
    )
    graph.metadata_props.add(key=METADATA_KEY, value=msgspec.json.encode(metadata).decode())
    content: bytes = graph.SerializeToString()
    if np.abs(parse_model(content, "the new model").scores(rows) - scores).max() > SCORE_TOLERANCE:
        raise ListenstickError("the exported model disagrees with the fitted one; try a smaller C")
    return content
