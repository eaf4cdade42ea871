"""From a fitted classifier to one model file that the device has been shown to agree with."""

import warnings
from typing import Any

import msgspec
import numpy as np
import onnx
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import (
    FORMAT_VERSION,
    METADATA_KEY,
    Frft,
    Metadata,
    SelfTest,
    Settings,
)
from listenstick.diagnosis.model import parse_model
from listenstick.dsp.frft import order_for_chirp
from listenstick.errors import ListenstickError

_SELF_TEST_ROWS = 12
_LINE_HZ = 100.0  # a typical fault's, for which the FRFT order is stated


def export(classifier: Any, rows: Floats, *, settings: Settings, **fields: Any) -> bytes:
    """The file's content. `rows` are the training features and `fields` those of Metadata."""
    scores = classifier.predict_proba(rows)
    # Rows from all along the range of scores, since saturated ones would hide a change.
    ranked = np.argsort(scores[:, -1], kind="stable")
    levels = np.linspace(0, scores[:, -1].max(), _SELF_TEST_ROWS)
    chosen = np.unique(ranked[np.searchsorted(scores[ranked, -1], levels)])
    metadata = Metadata(
        format_version=FORMAT_VERSION,
        settings=settings,
        frft=_frft(settings),
        self_test=SelfTest(rows[chosen].tolist(), scores[chosen].round(6).tolist()),
        training={},
        **fields,
    )

    # skl2onnx reads two attributes that scikit-learn has deprecated; its version is capped.
    warnings.filterwarnings("ignore", "Attribute `prob[AB]_`", FutureWarning)
    graph = to_onnx(
        classifier,
        name="listenstick",
        initial_types=[("features", FloatTensorType([None, rows.shape[1]]))],
        options={"zipmap": False},
        target_opset={"": 17, "ai.onnx.ml": 3},
    )
    # They come out of a set, whose order differs from one process to the next.
    opsets = sorted({(opset.domain, opset.version) for opset in graph.opset_import})
    del graph.opset_import[:]
    graph.opset_import.extend(onnx.helper.make_opsetid(*opset) for opset in opsets)
    content = _with(graph, metadata)
    if not parse_model(content, "the new model").gives(scores, rows):
        raise ListenstickError("the exported model disagrees with the fitted one; try a smaller C")
    return content


def amended(content: bytes, **fields: Any) -> bytes:
    """The model file with these fields of its Metadata replaced."""
    metadata = parse_model(content, "the new model").metadata
    return _with(onnx.load_from_string(content), msgspec.structs.replace(metadata, **fields))


def _with(graph: onnx.ModelProto, metadata: Metadata) -> bytes:
    onnx.helper.set_model_props(graph, {METADATA_KEY: msgspec.json.encode(metadata).decode()})
    content: bytes = graph.SerializeToString()
    return content


def _frft(settings: Settings) -> Frft:
    window_s, rate_hz = settings.shortest_window_s, settings.rate_hz
    chirp = settings.drift_per_s * _LINE_HZ
    order = order_for_chirp(chirp, size=round(window_s * rate_hz), rate_hz=rate_hz)
    return Frft(order=order, line_hz=_LINE_HZ, window_s=window_s, rate_hz=rate_hz)
