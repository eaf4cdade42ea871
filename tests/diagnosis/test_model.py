import json
from importlib import resources
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest

from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.score.features import FEATURES
from listenstick.errors import InputError
from listenstick_lab.datasets.scenes import machine_types, write_recording
from listenstick_lab.plan import read_plan
from listenstick_lab.training.checks import agrees
from listenstick_lab.training.record import Training

STARTER = (resources.files("listenstick") / "models/starter.onnx").read_bytes()


def with_metadata(change):
    graph = onnx.load_from_string(STARTER)
    values = json.loads(graph.metadata_props[0].value)
    change(values)
    graph.metadata_props[0].value = json.dumps(values)
    return graph.SerializeToString()


def with_a_changed_weight():
    graph = onnx.load_from_string(STARTER)
    (svm,) = (node for node in graph.graph.node if node.op_type == "SVMClassifier")
    next(field for field in svm.attribute if field.name == "coefficients").floats[0] += 1
    return graph.SerializeToString()


def without_metadata():
    graph = onnx.load_from_string(STARTER)
    del graph.metadata_props[:]
    return graph.SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(b"", "damaged", id="empty"),
        pytest.param(STARTER[:5000], "damaged", id="cut short"),
        pytest.param(with_a_changed_weight(), "self-test", id="changed weight"),
        pytest.param(without_metadata(), "not a listenstick model", id="foreign"),
        pytest.param(
            with_metadata(lambda m: m.update(format_version=9, x=1)), "upgrade", id="newer"
        ),
        pytest.param(with_metadata(lambda m: m["settings"].update(k=10**6)), "settings.k", id="k"),
    ],
)
def test_a_bad_model_gets_one_line(tmp_path, capfd, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        load_model(tmp_path / "m.onnx")
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.onnx: No such file"):
        load_model(tmp_path / "absent.onnx")


def test_the_starter_has_heard_only_simulations():
    assert load_model().metadata.training["rigs"] == ["simulated"]


def test_the_starter_is_not_stale(tmp_path):
    """It fails once the simulator, the measurement or the evidence changes. Run `make starter`."""
    metadata = load_model().metadata
    training = msgspec.convert(metadata.training, Training)
    plan = msgspec.structs.replace(
        read_plan(Path(__file__).parents[2] / "models/starter.toml"), geometry=True
    )
    assert training.plan == json.loads(msgspec.json.encode(plan))
    assert metadata.features == list(FEATURES)
    assert sum(bool(answer.scores) for _, answer in training.answers) >= 10
    types = machine_types(plan.count, plan.rattling_share)
    stale = [
        number
        for number, answer in training.answers
        if not agrees(STARTER, write_recording(tmp_path, plan.seed, number, types[number]), answer)
    ]
    # Another processor's rounding may tip one close choice of peaks.
    assert len(stale) <= 2


@pytest.mark.parametrize(("flipped", "same"), [(8, True), (40, False)])
def test_a_few_tied_rows_in_a_thousand_may_differ_with_several_classes(flipped, same):
    model = load_model(Path(__file__).parents[1] / "frozen/paper-a.onnx")
    rows = np.tile(np.float32(model.metadata.self_test.features[0]), (1000, 1))
    expected = model.scores(rows)
    expected[:flipped] += 0.05
    assert model.gives(expected, rows) == same
