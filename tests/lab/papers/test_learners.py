"""The two recipes' features on the device, and their searches and fits on the workstation."""

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.model_selection import StratifiedKFold

from listenstick.diagnosis.recipes import paper_a, paper_b
from listenstick_lab.experiments.paper_a import SCREEN_RATE_HZ, screen_sound
from listenstick_lab.papers import learn_a, learn_b
from listenstick_lab.plan import Plan, Search, read_plan
from listenstick_lab.training.search import paper_svm
from listenstick_lab.training.splits import balanced

RECIPES = {"paper-a": paper_a, "paper-b": paper_b}


def plan_for(recipe, **search):
    plan = read_plan(None, recipe=recipe)
    return replace(plan, search=Search(population=6, iterations=4, **search))


def folds_of(classes):
    return list(StratifiedKFold(3).split(classes, classes))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("frame", [64, 1001])
def test_odd_sound_still_gives_numbers(recipe, frame):
    n = np.arange(frame)
    noise = np.random.default_rng(0).standard_normal(frame)
    kinds = [
        0 * n,
        0 * n + 3,
        n == 9,
        n % 2,
        n,
        np.sin(n),
        np.sign(noise),
        1e-12 * noise,
        3e9 * noise,
    ]
    window = np.concatenate(kinds)[None].astype(np.float32)
    settings = replace(plan_for(recipe).settings, frame=frame, most_frames=99)
    features = RECIPES[recipe].frame_features(window, settings)
    assert features.shape == (len(kinds), len(RECIPES[recipe].FEATURES))
    assert np.isfinite(features.astype(np.float32)).all()


def test_paper_a_is_deaf_to_gain_and_offset():
    settings = plan_for("paper-a").settings
    x = np.random.default_rng(0).standard_normal((1, 2000))
    expected = paper_a.frame_features(x, settings)
    np.testing.assert_allclose(paper_a.frame_features(500 + 30 * x, settings), expected, atol=1e-6)


def test_paper_a_tells_a_screens_fault_from_its_exciter():
    plan = plan_for("paper-a")
    settings = replace(plan.settings, rate_hz=SCREEN_RATE_HZ)
    sounds = [screen_sound(fault, build=1, seconds=2)[None] for fault in (None, "outer")]
    features = np.vstack([paper_a.frame_features(sound, settings) for sound in sounds])
    classes = np.arange(2).repeat(len(features) // 2)
    fitted = learn_a.fit(features[::2], classes[::2], folds_of(classes[::2]), plan)
    assert fitted.classifier.score(features[1::2], classes[1::2]) > 0.85


def test_paper_a_keeps_to_the_plans_bounds():
    clips = list(np.random.default_rng(0).standard_normal((2, 1500)))
    settings, (searched,) = learn_a.search_settings(clips, plan_for("paper-a", k=5, alpha=(50, 80)))
    assert settings.k == 5
    assert 50 <= settings.alpha <= 80
    assert searched.chosen == {"k": 5, "alpha": settings.alpha}


def test_the_svm_search_finds_the_narrow_kernel_that_stripes_need():
    x = np.random.default_rng(0).random((150, 1))
    classes = (8 * x[:, 0]).astype(int) % 2
    free, held = (
        paper_svm(
            x, classes, folds_of(classes), Plan(search=Search(population=6, iterations=6, gamma=g))
        )
        for g in (None, 0.123)
    )
    assert free.history[-1] < 0.15
    assert (held.chosen["gamma"], held.history[-1] > 0.3) == (0.123, True)


@pytest.mark.parametrize("drift_per_s", [0, 0.02, -0.01])
def test_paper_b_finds_the_shafts_drift(drift_per_s):
    rng, time_s = np.random.default_rng(0), np.arange(-16_000, 16_000) / 16_000
    turns = time_s + drift_per_s * time_s**2 / 2
    clips = [
        (1 + np.cos(2 * np.pi * hz * turns)) * rng.standard_normal(turns.size) for hz in (70, 160)
    ]
    settings, _ = learn_b.search_settings(clips, plan_for("paper-b"))
    assert settings.drift_per_s == pytest.approx(drift_per_s)


@pytest.mark.parametrize("telling", ["weighted_kurtosis", "filtered_rms"])
def test_paper_b_keeps_the_route_and_the_feature_that_tell(telling):
    classes = np.arange(3).repeat(20)
    features = np.random.default_rng(0).uniform(1, 2, (60, len(paper_b.FEATURES)))
    features[:, paper_b.FEATURES.index(telling)] += 3 * classes
    fitted = learn_b.fit(features, classes, folds_of(classes), plan_for("paper-b"))
    assert fitted.chosen["features"] == [telling]
    errors = fitted.chosen["errors"]
    assert errors.pop(fitted.chosen["route"]) == 0
    assert errors.popitem()[1] > 0.4
    assert fitted.classifier.score(features, classes) == 1


def test_a_large_class_is_thinned_evenly_and_a_small_one_kept():
    assert balanced(np.array([0] * 9 + [1] * 2), most=3).tolist() == [0, 4, 8, 9, 10]
