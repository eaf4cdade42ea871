"""The default recipe with geometry, on a small site's recordings."""

import json

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.model import load_model
from listenstick_lab.training import examples

PLAN = """
mixtures = 24
simulated = 8
folds = 2
[search]
recordings = 12
k = [4, 5]
alpha = 200
population = 4
iterations = 2
"""


def test_faults_never_recorded_are_known_and_an_own_label_is_kept(site, lab, tmp_path):
    rows = [site.row(s, rpm, geometry=True) for s in ("healthy", "whine") for rpm in (1500, 1800)]
    model = tmp_path / "m.onnx"
    flags = ["-o", model, "--config", site.plan("site", PLAN)]
    result = lab("train", site.manifest("site", rows), *flags)
    assert result.exit_code == 0, result.stderr
    training = load_model(model).metadata.training
    assert training["added"] == {"mixtures": 24, "simulated": 8}
    assert [search["optimiser"] for search in training["searches"]] == ["grid", "rwoa", "aquila"]
    assert str(site.folder).encode() not in model.read_bytes()

    later = [site.row(s, 1650, geometry=True) for s in ("healthy", "inner", "outer", "whine")]
    score = lab("evaluate", site.manifest("later", later), "--model", model, "--json").stdout
    firsts = [one["faults"][:1] for one in json.loads(score)["recordings"]]
    assert firsts == [[], ["inner"], ["outer"], ["whine"]]


@pytest.mark.parametrize("gain", [0.001, 1.0])
def test_a_mixed_fault_has_its_level_over_the_floor(site, tmp_path, gain):
    noise = gain * np.random.default_rng(0).normal(size=64000)
    soundfile.write(tmp_path / "noise.wav", noise, 16000, "FLOAT")
    row = replace(site.row("healthy", 1500, geometry=True), file=tmp_path / "noise.wav")
    (take,) = examples.mixtures([row], [1500], 1, seed=0)
    (window,) = take.windows(Settings(), 1)
    added = window.samples[0] - noise[: window.samples.shape[-1]]
    levels_db = examples.random_case(*take.case).scene.faults
    power = sum(10 ** (levels_db[fault] / 10) for fault in take.faults)
    assert added.var() / gain**2 == pytest.approx(power, rel=0.2)
