"""Models whose frames vote, from the manifest to the device."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

from analysers import analyser_of, block_of
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.recipes import voting
from listenstick.machine.bearing import Bearing
from listenstick.sources.manifest import read_manifest
from listenstick_lab.plan import read_plan
from listenstick_lab.training.train import score_recipe

# The device's commands, in a process that cannot import what only the workstation has.
DEVICE = """
import sys
for name in ("listenstick_lab", "sklearn", "skl2onnx", "onnx", "joblib", "matplotlib", "dask"):
    sys.modules[name] = None
from listenstick.cli import app
sound, state, *models = sys.argv[1:]
for model in models:
    for command in (["diagnose"], ["monitor", "--state-dir", state, "--replay"]):
        app([*command, sound, "--model", model, "--json"], standalone_mode=False)
        print("end")
"""


def heard(model, samples, rate_hz=16000):
    return analyser_of(Bearing(), model=load_model(model)).summary([block_of(samples, rate_hz)])[0]


def samples(row):
    return soundfile.read(row.file, dtype="float32")[0]


@pytest.mark.parametrize("gain", [0.01, 1.0])
def test_own_labels_are_named_at_an_unseen_speed_and_loudness(site, own_model, gain):
    verdicts = [heard(own_model, gain * samples(site.row(s, 1350))) for s in ("inner", "outer")]
    assert [verdict.faults for verdict in verdicts] == [("rumble",), ("tick tock",)]
    assert heard(own_model, gain * samples(site.row("healthy", 1350))).state == "ok"


def test_strange_sound_is_not_forced_into_a_class(site, own_model):
    verdict = heard(own_model, samples(site.row("whine", 1500)))
    assert (verdict.state, verdict.faults) == ("unknown", ())
    assert "unlike anything" in verdict.reason


def test_a_model_of_one_rig_abstains_on_other_machines(data, site, lab, tmp_path):
    rows = [r for r in read_manifest(data / "manifest.csv") if r.rig == "fstf"]
    manifest = site.manifest("fstf", [replace(row, orders=None) for row in rows])
    fixed = "[search]\nk = 4\nalpha = 200\ndrift_per_s = 0\nc = 10\ngamma = 0.03"
    plan = site.plan("fstf", f"folds = 2\nseconds = 4\nagainst_starter = false\n{fixed}")
    lab("train", manifest, "-o", tmp_path / "m.onnx", "--config", plan)
    others = [soundfile.read(file)[0][:80_000, 0] for file in (data / "machine-noise").iterdir()]
    verdicts = [heard(tmp_path / "m.onnx", x) for x in others]
    assert [(v.state, v.cause) for v in verdicts] == [("unknown", "unfamiliar")] * 8


def test_a_dead_channel_has_no_vote(site, own_model):
    x = samples(site.row("outer", 1350))
    assert heard(own_model, [np.zeros_like(x), x]).faults == ("tick tock",)


def test_sound_that_is_too_short_or_narrow_is_not_judged(site, own_model):
    x = samples(site.row("healthy", 1350))
    short, narrow = heard(own_model, x[:8000]), heard(own_model, x[::2], 8000)
    assert (short.state, narrow.state) == ("unknown", "unknown")
    assert "Too short" in short.reason
    assert "16000 Hz or more" in narrow.advice


@pytest.mark.parametrize(
    ("votes", "state", "faults"),
    [
        ([6, 2, 1, 1], "ok", ()),
        ([1, 9, 0, 0], "damage", ("rumble",)),
        ([4, 2, 4, 0], "warning", ("tick tock",)),
        ([5, 5, 0, 0], "unknown", ()),
        ([4, 0, 0, 6], "unknown", ()),
        ([0, 4, 0, 6], "unknown", ()),
    ],
)
def test_a_verdict_needs_a_majority(own_model, votes, state, faults):
    verdict = verdict_on(voting.tally(np.array(votes, float), load_model(own_model), Bearing()))
    assert (verdict.state, verdict.faults) == (state, faults)


def test_the_sample_rate_cannot_be_learned_as_a_label(site, lab, tmp_path):
    rows = [site.row("healthy", rpm) for rpm in (1200, 1500)]
    rows += [site.row("outer", rpm, rate_hz=8000) for rpm in (1200, 1500)]
    plan = site.plan("fixed", "folds = 2\n[search]\nk = 4\nalpha = 200\nc = 10\ngamma = 0.02")
    lab("train", site.manifest("rates", rows), "-o", tmp_path / "m.onnx", "--config", plan)
    assert load_model(tmp_path / "m.onnx").metadata.settings.band_hz == 3760
    noise = np.random.default_rng(0).normal(size=(1, 16000))
    spectrum = np.abs(np.fft.rfft(voting.in_band(noise, Settings(band_hz=3760))[0]))
    assert np.median(spectrum[4000:]) < 0.02 * np.median(spectrum[:3700])


def test_every_recipe_runs_on_a_device_without_the_lab(site, lab, own_model, tmp_path):
    rows = [site.row(sound, rpm) for sound in ("healthy", "outer") for rpm in (1200, 1500)]
    models = [own_model]
    for recipe, frames in (("paper-a", 16), ("paper-b", 2)):
        plan = site.plan(
            recipe,
            "folds = 2\n[search]\npopulation = 4\niterations = 2\n"
            f"[settings]\nframe = 2000\nmost_frames = {frames}",
        )
        models.append(tmp_path / f"{recipe}.onnx")
        flags = ["-o", models[-1], "--recipe", recipe, "--config", plan]
        result = lab("train", site.manifest("two", rows), *flags)
        assert result.exit_code == 0, result.stderr
        assert load_model(models[-1]).metadata.recipe == recipe
    done = subprocess.run(
        [sys.executable, "-c", DEVICE, rows[-1].file, tmp_path / "state", *models],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    firsts = [json.loads(part.split("\n")[0]) for part in done.stdout.split("end\n")[:-1]]
    assert [line["faults"] for line in firsts[::2]] == [["tick tock"], ["outer"], ["outer"]]
    assert all("frames" in json.dumps(line) for line in firsts[1::2])
    assert len(firsts) == 6


def test_shuffled_labels_score_no_better_than_chance(site):
    """They would score perfectly if a fold had heard what it is scored on."""
    labels = ["healthy", "odd"] * 4
    rows = [site.row("healthy", 1000 + 100 * n, label=x, line=n) for n, x in enumerate(labels)]
    plan = site.plan("sharp", "folds = 4\n[search]\nk = 4\nalpha = 200\nc = 1000\ngamma = 0.5")
    manifest = site.manifest("shuffled", rows)
    outcomes = score_recipe(manifest, read_plan(plan), split=None, jobs=1).outcomes
    assert outcomes.count("right") + outcomes.count("ok") <= 6


def test_real_bearings_are_known_at_an_unseen_speed(data, site, lab, tmp_path):
    rig = [r for r in read_manifest(data / "manifest.csv") if r.rig == "hit-spectraquest"]
    rows = [replace(row, orders=None) for row in rig]
    seen = site.manifest("seen", [row for row in rows if row.rpm != 600])
    unseen = site.manifest("unseen", [row for row in rows if row.rpm == 600])
    plan = site.plan("usual", "folds = 2\n[search]\nk = 4\nalpha = 200")
    printed = lab("train", seen, "-o", tmp_path / "m.onnx", "--config", plan).stdout
    assert "split by recording, since there is only one bearing labelled healthy" in printed
    assert "Loudness alone predicts" in printed
    assert re.search(r"Faults right +\d+ of 12 +0 of 12", printed)  # the starter has no orders
    score = json.loads(lab("evaluate", unseen, "--model", tmp_path / "m.onnx", "--json").stdout)
    assert score["faults"]["right"] + score["healthy"]["ok"] >= 6
    assert "Same bearings" in score["method"]
