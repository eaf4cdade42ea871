import base64
import json
import re
import shutil

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import listenstick
from listenstick.cli import app as device
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick_lab.report import charts, pages
from listenstick_lab.report.inputs import MOST_SUBJECTS
from servers import chromium, until
from snapshots import MARKUP

MACHINE = ("--rpm", "1800", "--bearing", "6205")


def test_it_gives_the_verdict_of_diagnose_first_and_then_its_evidence(report, takes):
    words = ["diagnose", str(takes / "inner.wav"), *MACHINE, "--json"]
    said = json.loads(CliRunner().invoke(device, words).stdout)
    page = report(takes / "inner.wav", *MACHINE)
    assert (page.status, page.states, said["faults"]) == (0, [said["state"]], ["inner"])
    order = [said["advice"], said["reason"], "Lines found", "Modes", "Singular"]
    assert sorted(order, key=page.text.index) == order
    for line in said["lines"]:
        assert f"{line['found_hz']:.1f}" in page.text
    (take,) = page.takes
    harmonics = [mark["harmonic"] for mark in take["families"][0]["marks"]]
    assert {*harmonics} == {None, *(line["harmonic"] for line in said["lines"])}
    assert str(takes.parent) not in page.html
    assert page.text.index("inner, bearing 6205") < page.text.index(said["advice"])

    clip = np.frombuffer(base64.b64decode(take["sound"]["samples"]), "<i2")
    original, _ = soundfile.read(takes / "inner.wav", clip.size, round(16000 * take["start_s"]))
    assert clip * take["sound"]["peak"] / 32767 == pytest.approx(
        original - original.mean(), abs=1e-4
    )


def test_a_baseline_is_drawn_where_the_same_sound_lies(report, takes):
    listenstick.learn(takes / "sound.wav", output="b.json", rpm=1800, bearing="6205")
    (viewer,) = report(takes / "sound.wav", *MACHINE, "--baseline", "b.json").viewers
    then, now = (viewer["takes"][viewer[which]] for which in ("compared", "shown"))

    def power(take, kind, low_hz, high_hz):
        db = np.frombuffer(base64.b64decode(take[kind]["tenths"]), "<i2") / 10
        return 10 ** (
            db[round(low_hz / take[kind]["bin_hz"]) : round(high_hz / take[kind]["bin_hz"])] / 10
        )

    for band in ((891, 1122), (2245, 2828)):  # third octaves
        ratio = power(then, "spectrum", *band).mean() / power(now, "spectrum", *band).mean()
        assert 10 * np.log10(ratio) == pytest.approx(0, abs=1.5)
    ratio = power(then, "envelope", 28, 31).max() / power(now, "envelope", 28, 31).max()
    assert 10 * np.log10(ratio) == pytest.approx(0, abs=3)  # the shaft's line


@pytest.mark.parametrize(
    ("settings", "unit", "scale"),
    [
        ("", "", 1),
        ('signal_unit = "m/s2"', "g", 1 / 9.80665),
        ('signal_unit = "in/s"', "mm/s", 25.4),
        ("sensitivity_mv_per_g = 100\nfull_scale_v = 5", "g", 50),
    ],
)
def test_the_curves_are_in_the_sensors_unit(report, takes, tmp_path, settings, unit, scale):
    (tmp_path / "c.toml").write_text(f"[[array]]\n{settings}")
    (take,) = report(takes / "sound.wav", *MACHINE, "--config", "c.toml").takes
    x, _ = soundfile.read(takes / "sound.wav", 48_000, round(16_000 * take["start_s"]))
    assert (take["unit"], take["waveform"]["rms"]) == (unit, pytest.approx(scale * x.std(), 1e-3))
    assert take["sound"]["peak"] == pytest.approx(take["waveform"]["peak"])


def test_a_recording_of_two_samples_spoils_no_report(report, takes):
    soundfile.write("two.wav", [0.1, -0.2], 16_000)
    assert report("two.wav", takes / "sound.wav", *MACHINE).states == ["unknown", "ok"]


def test_folders_with_spaces_are_left_out_too(tmp_path):
    (folder := tmp_path / "First Last" / "my models").mkdir(parents=True)
    text = f"{folder}/gone/a.onnx: it is 3 mm/s, and {folder}/b c.json is over 1 / 2 of a/b"
    assert (
        pages.without_paths(text, {}) == "a.onnx: it is 3 mm/s, and b c.json is over 1 / 2 of a/b"
    )


def test_a_report_keeps_to_its_size_and_the_worst_keep_their_evidence(report, takes, monkeypatch):
    monkeypatch.setattr(pages, "MOST_BYTES", 900_000)
    x, rate_hz = soundfile.read(takes / "sound.wav", 48_000)
    for n in range(30):
        soundfile.write(f"{n}.wav", x, rate_hz)
    page = report(*(f"{n}.wav" for n in range(30)), takes / "inner.wav", *MACHINE)
    assert page.path.stat().st_size < 900_000
    assert len(page.states) == 31 > len(page.takes) > 5
    assert page.takes[0]["families"][0]["part"] == "inner"
    assert "left out" in page.text


def test_many_come_worst_first_and_an_unread_one_is_named(report, takes):
    page = report(
        takes / "sound.wav", takes / "silent.wav", "gone.wav", takes, *MACHINE, "--no-clips"
    )
    assert page.states[1:] == ["unknown", "ok"]
    assert page.states[0] in ("warning", "damage")
    assert page.status == 1
    assert "gone.wav: no such file" in page.text
    assert [take["sound"] for take in page.takes] == [None] * 3


def test_an_array_adds_the_direction(report, takes, tmp_path):
    sound, _ = soundfile.read(takes / "inner.wav", 6 * 16000, dtype="float32")
    heard = render_array([Placed(sound, 120)], Room(reverberation_s=0.2))
    soundfile.write(tmp_path / "array.wav", heard.T, 16000)
    page = report("array.wav", "--array", "respeaker", *MACHINE)
    assert "Direction" in page.charts
    assert int(re.search(r"azimuth (\d+)", page.text)[1]) == pytest.approx(120, abs=10)


def test_without_the_machine_it_says_what_it_still_can(report, takes):
    page = report(takes / "inner.wav")
    assert page.states == ["warning"]
    assert [family["part"] for family in page.takes[0]["families"]] == ["unexplained impacts"]


def test_thinning_loses_no_line():
    rng = np.random.default_rng(0)
    for size in (1, 1500, 1501, 99_991):
        y = rng.normal(size=size)
        x, kept = charts.peaks(np.arange(size), y)
        assert kept.size <= 1500
        assert np.array_equal(kept, y[x])
        assert y.argmax() in x


@pytest.mark.parametrize(
    ("inputs", "output", "words"),
    [
        (["take.wav"], "take.wav.txt", "end the name with .html"),
        (["take.wav"], "mine.html", "is not a report"),
        (["take.wav"], "nowhere/r.html", "no such folder"),
        (["take.wav", "model.onnx"], "r.html", "different reports"),
        (["model.onnx", "--rpm", "1800"], "r.html", "leave out the flags"),
        (["model.onnx"], "r.html", "damaged"),
        ([f"{n}.wav" for n in range(MOST_SUBJECTS + 1)] + ["--no-series"], "r.html", "too many"),
        (["gone.wav"], "r.html", "no such file"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(report, takes, tmp_path, inputs, output, words):
    shutil.copy(takes / "sound.wav", "take.wav")
    (tmp_path / "mine.html").write_text("mine")
    (tmp_path / "model.onnx").write_text("no model")
    page = report(*inputs, output=output)
    assert (page.status, page.errors.count("\n")) == (1, 1)
    assert words in page.errors
    assert page.html == ("mine" if output == "mine.html" else "")


def test_in_a_browser_it_is_whole_alone_and_prints_on_three_pages(report, takes, tmp_path, lacking):
    name = json.dumps(MARKUP, ensure_ascii=False)
    settings = f"machine = {name}\n[[bearing]]\nname = {name}\nrpm = 1800\ndesignation = 6205"
    (tmp_path / "c.toml").write_text(settings, encoding="utf-8")
    shutil.copy(takes / "inner.wav", "a&b {{c}}.wav")
    report(takes / "silent.wav")  # an earlier report may be replaced
    page = report("a&b {{c}}.wav", "--config", "c.toml")
    assert len(page.trends) == 1
    assert all(
        link.startswith(("data:", "#"))
        for link in re.findall(r'(?:src|srcset|href)="(.*?)"', page.html)
    )
    with chromium(lacking) as browser:
        browser.get(page.path.as_uri())
        ask = browser.execute_script
        assert ask("return document.querySelector('h2').textContent").count(MARKUP) == 2
        assert ask("return [...document.images].map(each => each.naturalWidth > 0)") == [True] * 2
        until(lambda: ask("return document.querySelectorAll('canvas').length") == 5)
        assert not browser.get_log("browser")
        for paper in ({"paperWidth": 8.27, "paperHeight": 11.69}, {}):  # A4 and Letter
            pdf = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", paper)["data"])
            assert len(re.findall(rb"/Type /Page\b", pdf)) == 3


def test_a_direction_needs_an_array(report, takes):
    assert report(takes / "inner.wav", *MACHINE, "--direction", "90").status == 1
