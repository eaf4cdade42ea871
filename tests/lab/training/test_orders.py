"""The default recipe with geometry, on a small site's recordings."""

import json

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.model import load_model
from listenstick.machine.types import MachineType
from listenstick_lab.plan import Plan, Search
from listenstick_lab.training import examples, looks
from listenstick_lab.training.train import train
from listenstick_lab.training.work import open_work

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


def test_the_stored_machines_are_not_stale():
    """It fails once the simulator, the measurement or the evidence changes. Run `make starter`."""
    machines = examples.machines(Plan().simulated + 1)
    with open_work(None, jobs=1) as work:
        *stored, further = looks.of_machines(machines, work)
        numbers = [*range(0, len(stored), 83), len(stored)]
        *fresh, last = looks.measured([machines[n] for n in numbers], Settings(), 16, work)

    def alike(one, other):
        pairs = zip(one, other, strict=True)
        return [look.truth for look in one] == [look.truth for look in other] and all(
            np.allclose(a.features, b.features, atol=0.05) for a, b in pairs
        )

    assert alike(further, last)
    assert sum(len(look.truth) for own in fresh for look in own) > len(fresh)
    # Another processor's rounding may tip a close choice of peaks.
    assert sum(not alike(stored[n], own) for n, own in zip(numbers, fresh, strict=False)) <= 3


def test_a_small_sites_model_does_nearly_as_well_as_the_starter_on_other_machines(site, tmp_path):
    rows = [site.row(s, rpm, geometry=True) for s in ("healthy", "outer") for rpm in (1500, 1800)]
    plan = Plan(mixtures=12, folds=2, search=Search(k=6, alpha=800, c=30, gamma=0.002))
    train(site.manifest("small", rows), tmp_path / "m.onnx", plan, jobs=1)
    cases = [(77, number, MachineType.ROTATING) for number in range(150)]
    others = [examples.Example(case=c, faults=examples.random_case(*c).faults) for c in cases]
    with open_work(None, jobs=1) as work:
        heard = [look for own in looks.measured(others, Settings(), 1, work) for look in own]
    features = np.vstack([look.features[: len(look.faults)] for look in heard])
    truth = np.array([true for look in heard for true in look.truth[: len(look.faults)]])
    starter, trained = (
        model.scores(features)[:, 1] > model.metadata.threshold
        for model in (load_model(), load_model(tmp_path / "m.onnx"))
    )
    assert trained[truth].sum() >= 0.9 * starter[truth].sum() > 40
    assert trained[~truth].sum() <= starter[~truth].sum() + 1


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
