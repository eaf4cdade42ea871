import json
import shutil
from importlib import resources

import msgspec
import onnx
import pytest
from markupsafe import escape

from listenstick_lab.evaluation import Assessment, Confusion, Rate
from listenstick_lab.training.record import Searched, Training
from snapshots import MARKUP

GOOD = Assessment(
    split="bearing",
    method="Each bearing was left out in turn.",
    counts={},
    rates={"right": Rate(46, 50, 0.81, 0.97), "false_alarms": Rate(1, 20, 0.01, 0.24)},
    confusion=Confusion(["healthy", MARKUP], ["healthy", MARKUP], [[19, 1], [4, 46]]),
    warnings=[],
)


@pytest.fixture
def trained(tmp_path):
    """The starter model, with another account of its training."""

    def write(training):
        model = onnx.load(resources.files("listenstick") / "models" / "starter.onnx")
        (entry,) = model.metadata_props
        entry.value = json.dumps(json.loads(entry.value) | {"training": training})
        onnx.save(model, tmp_path / "site.onnx")
        return "site.onnx"

    return write


def account(assessment):
    search = Searched(optimiser="Aquila", goal="error", chosen={"C": 12.5}, history=[0.3, 0.1, 0.1])
    training = Training(
        recordings=70,
        labels={"healthy": 20, MARKUP: 50},
        rigs=[MARKUP],
        added={},
        plan={"seed": 7},
        searches=[search],
        chosen={"C": 12.5},
        assessment=assessment,
    )
    return msgspec.to_builtins(training)


def test_the_score_comes_first_and_labels_stay_text(report, trained):
    page = report(trained(account(GOOD)))
    assert page.states == ["ok"]
    order = ["46 of 50 faults named rightly; 1 of 20 healthy flagged", GOOD.method, "C=12.5"]
    assert sorted(order, key=page.text.index) == order
    assert f"healthy 19 1 {escape(MARKUP)} 4 46" in page.text
    assert "<img src=x" not in page.html
    assert "46 of 50" in page.charts["On recordings left out of training"]
    assert "Search: Aquila" in page.charts


@pytest.mark.parametrize(
    ("change", "tone"),
    [
        ({"warnings": ["Loudness alone predicts the label."]}, "warning"),
        ({"split": "recording"}, "warning"),
        ({"rates": {"right": GOOD.rates["right"]}}, "warning"),
        ({"rates": GOOD.rates | {"right": Rate(30, 50, 0.5, 0.7)}}, "damage"),
        ({"rates": GOOD.rates | {"false_alarms": Rate(5, 20, 0.1, 0.5)}}, "damage"),
        ({"rates": GOOD.rates | {"false_alarms": Rate(0, 3, 0, 0.56)}}, "warning"),
        (None, "unknown"),
    ],
)
def test_a_doubtful_score_is_not_green(report, trained, change, tone):
    assessment = change and msgspec.structs.replace(GOOD, **change)
    page = report(trained(account(assessment)))
    assert page.states == [tone]
    assert all(warning in page.text for warning in (change or {}).get("warnings", ()))


def test_the_starter_says_that_its_score_is_on_simulations_and_fits_a_phone(report, browser):
    page = report(resources.files("listenstick") / "models" / "starter.onnx")
    assert page.states == ["unknown"]
    assert "SIMULATED On harsh simulations" in page.text
    assert "several faults" in page.text
    assert page.cut_on_a_phone(browser) == []


@pytest.mark.parametrize(("right", "tone"), [(46, "ok"), (47, "damage")])
def test_a_model_that_the_starter_beats_is_not_green(report, trained, right, tone):
    def counts(right):
        return {
            "faults": {"total": 50, "right": right, "wrong": 0},
            "damaged": {"total": 50, "flagged": right, "false_green": 50 - right},
            "healthy": {"total": 20, "ok": 19, "false_alarm": 1},
        }

    own = msgspec.structs.replace(GOOD, counts=counts(46))
    page = report(trained(account(own) | {"starter": counts(right)}))
    assert page.states == [tone]
    assert ("The starter is better" in page.text) == (tone == "damage")
    result = "WEAK" if tone == "damage" else "met"
    assert f"46 + 19 - 1 at least the starter&#39;s {right} + 19 - 1 {result}" in page.text


def test_many_labels_are_listed_and_no_recording_is_lost(report, trained):
    labels = [f"kind {n}" for n in range(12)] + ["a+b", "a+c"]
    counts = [[1 + (row == column) for column in range(14)] for row in range(14)]
    many = msgspec.structs.replace(GOOD, confusion=Confusion(labels, labels, counts))
    text = report(trained(account(many))).text
    assert "kind 11: 2 several faults: 2 several faults kind 0: 2" in text
    assert "several faults: 6" in text


def test_a_model_with_no_account_is_refused(report, trained):
    assert "does not say how it was trained" in report(trained({})).errors


def test_each_figure_behind_the_grade_stands_beside_its_bound(report, trained):
    assert (
        "Scored on simulations alone no no met "
        "Healthy but flagged 1 of 20 (5.0%) at most 2 (10%) met "
        "Fault named rightly 46 of 50 (92.0%) at least 40 (80%) met "
        "Healthy recordings scored 20 at least 10 met "
        "Faulty recordings scored 50 at least 10 met "
        "Left out of training by bearing by bearing or rig met "
        "Cautions from training 0 none met"
    ) in report(trained(account(GOOD))).text


@pytest.mark.parametrize(
    ("name", "count", "total", "row", "tone"),
    [
        ("right", 28, 35, "28 of 35 (80.0%) at least 28 (80%) met", "ok"),
        ("right", 28, 36, "28 of 36 (77.8%) at least 29 (80%) WEAK", "damage"),
        ("right", 9, 9, "Faulty recordings scored 9 at least 10 CAUTION", "warning"),
        ("false_alarms", 3, 30, "3 of 30 (10.0%) at most 3 (10%) met", "ok"),
        ("false_alarms", 3, 29, "3 of 29 (10.3%) at most 2 (10%) WEAK", "damage"),
        ("false_alarms", 0, 10, "Healthy recordings scored 10 at least 10 met", "ok"),
    ],
)
def test_the_grade_turns_at_the_bound_that_is_shown(report, trained, name, count, total, row, tone):
    rates = GOOD.rates | {name: Rate(count, total, 0, 1)}
    page = report(trained(account(msgspec.structs.replace(GOOD, rates=rates))))
    assert row in page.text
    assert page.states == [tone]


def test_the_starter_is_reported_by_name_and_its_report_is_replaced(report, tmp_path):
    for _ in range(2):
        page = report("starter", output=None)
    assert "The starter model SIMULATED" in page.text
    assert "Scored on simulations alone yes no SIMULATED" in page.text
    assert [path.name for path in tmp_path.iterdir()] == ["starter-report.html"]


def test_the_starter_is_reported_alone(report, takes):
    assert "give one model alone" in report("starter", takes / "sound.wav").errors


def test_a_folder_that_is_called_starter_means_itself(report, takes, tmp_path):
    (tmp_path / "starter").mkdir()
    shutil.copy(takes / "sound.wav", tmp_path / "starter")
    page = report("starter", "--rpm", 1770, "--bearing", 6205)
    assert "sound.wav" in page.text
    assert "for the starter model, run this in another folder" in page.errors
