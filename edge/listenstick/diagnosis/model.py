"""The model file: one ONNX classifier, with everything else in its metadata."""

import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import msgspec
import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import FORMAT_VERSION, METADATA_KEY, Metadata, Stage
from listenstick.errors import InputError
from listenstick.storing import format_version_of, read_whole

# onnxruntime reports to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

MAX_BYTES = 200_000_000
SCORE_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Model:
    metadata: Metadata
    session: onnxruntime.InferenceSession
    own_labels: "Model | None" = None
    skipped: tuple[Stage, ...] = ()  # to measure what each stage adds; never stored

    def scores(self, features: Floats) -> Floats:
        """The classifier's score for each class (columns), for each row of features."""
        inputs = {"features": np.asarray(features, np.float32)}
        scores: Floats = self.session.run(["probabilities"], inputs)[0]
        return scores

    def gives(self, expected: Floats, features: Floats) -> bool:
        """Whether these rows get the scores expected, as far as rounding allows."""
        same = (np.abs(self.scores(features) - expected) <= SCORE_TOLERANCE).all(axis=1)
        # With three classes or more, an SVM's scores jump wherever any two are tied. Rounding
        # differs between processors, and where classes overlap it flips a few rows in 1,000.
        allowed = min(1 + same.size // 100, (same.size - 1) // 2) if expected.shape[1] > 2 else 0
        return bool(np.count_nonzero(~same) <= allowed)


def load_model(path: Path | None = None) -> Model:
    """The model in `path`, or the starter model."""
    return parse_model(*model_content(path))


def model_content(path: Path | None) -> tuple[bytes, str]:
    """The file's bytes, and its name for messages."""
    if path is None:
        starter = resources.files("listenstick") / "models" / "starter.onnx"
        return starter.read_bytes(), "the starter model"
    remedy = "give --model a model file's path"
    return read_whole(path, most_bytes=MAX_BYTES, kind="model", remedy=remedy), str(path)


def parse_model(content: bytes, name: str) -> Model:
    """A model that has passed its self-test."""

    def damaged(cause: str) -> InputError:
        return InputError(f"{name} is damaged ({cause}); copy it again, or train it again")

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its errors reach the user through ours
    try:
        session = onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        text = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
    except Exception as error:  # onnxruntime's errors share no narrower root
        raise damaged("not a readable ONNX file") from error
    if text is None:
        raise InputError(f"{name} is not a listenstick model; make one with listenstick-lab train")
    try:
        version = format_version_of(text)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{name} has format {version}, newer than this listenstick's {FORMAT_VERSION}; "
                "upgrade listenstick"
            )
        metadata = msgspec.json.decode(text, type=Metadata)
    except msgspec.DecodeError as error:
        raise damaged(f"its settings: {error}") from error
    if not _consistent(metadata):
        raise damaged("its features, labels and examples do not match")
    own_labels = parse_model(metadata.own_labels, name) if metadata.own_labels else None
    model = Model(metadata, session, own_labels)
    test = metadata.self_test
    try:
        passed = model.gives(np.array(test.scores), np.array(test.features))
    except Exception as error:
        raise damaged("its self-test does not run") from error
    if not passed:
        raise damaged("it fails its self-test")
    return model


def _consistent(metadata: Metadata) -> bool:
    test, familiar = metadata.self_test, metadata.familiar
    if familiar is None:
        return metadata.recipe == "default"
    rows = [*test.features, *familiar.examples, familiar.scale]
    return (
        bool(familiar.examples)
        and all(len(row) == len(metadata.features) for row in rows)
        and all(len(row) == len(metadata.labels) for row in test.scores)
    )
