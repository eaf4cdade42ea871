import base64
import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app as device
from listenstick.machine.bearing import Bearing, Orders
from listenstick.results import Line, Spectrum, State, Verdict
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick_lab.report import charts
from listenstick_lab.report.inputs import MOST_SUBJECTS
from listenstick_lab.report.spectrum import families
from servers import chromium, until
from snapshots import MARKUP

MACHINE = ("--rpm", "1800", "--bearing", "6205")


def test_it_gives_the_verdict_of_diagnose_first_and_then_its_evidence(report, takes):
    words = ["diagnose", str(takes / "inner.wav"), *MACHINE, "--json"]
    said = json.loads(CliRunner().invoke(device, words).stdout)
    page = report(takes / "inner.wav", *MACHINE)
    assert (page.status, page.states, said["faults"]) == (0, [said["state"]], ["inner"])
    order = [said["advice"], said["reason"], "Envelope spectrum", "Trend", "Modes", "Singular"]
    assert sorted(order, key=page.text.index) == order
    for line in said["lines"]:
        assert f"{line['found_hz']:.1f}" in page.text
        assert f"{line['harmonic']}×" in page.charts["Envelope spectrum"]
    assert "sidebands" in page.charts["Envelope spectrum"]
    assert str(takes.parent) not in page.html

    wav = base64.b64decode(re.search(r'audio/wav;base64,(.*?)"', page.html)[1])
    clip, _ = soundfile.read(io.BytesIO(wav))
    start = 16000 * int(re.search(r"from about (\d+) s", page.text)[1])
    original, _ = soundfile.read(takes / "inner.wav", clip.size, start)
    assert np.corrcoef(clip, original)[0, 1] > 0.999


def test_many_come_worst_first_and_an_unread_one_is_named(report, takes):
    page = report(
        takes / "sound.wav", takes / "silent.wav", "gone.wav", takes, *MACHINE, "--no-clips"
    )
    assert page.states[1:] == ["unknown", "ok"]
    assert page.states[0] in ("warning", "damage")
    assert page.status == 1
    assert "gone.wav: no such file" in page.text
    assert "audio/" not in page.html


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
    assert "unexplained impacts" in page.charts["Envelope spectrum"]


def test_only_sidebands_that_stand_in_the_spectrum_are_marked():
    db = np.zeros(2000)
    db[[130, 160, 190, 320, 380]] = 15  # 160 Hz, beside a shaft at 30 Hz
    db[100] = 4  # noise
    lines = (Line("inner", 1, 162, 160, 15), Line("inner", 2, 324, 320, 15))
    verdict = Verdict("b", State.WARNING, "", ("inner",), 1800, lines)
    bearing = Bearing(rpm=1700, orders=Orders(3.6, 5.4, 2.4, 0.4))
    inner, *others = families(verdict, Spectrum(1.0, db), bearing)
    assert [peak.hz for peak in inner.sidebands] == [130, 190, 380]
    rates = {family.name: family.rate_hz for family in others}
    assert rates == pytest.approx({"outer": 108, "ball": 144, "cage": 12, "shaft": 30})
    db[[148, 172]] = 15  # a ball's are a cage's turn away
    ball = replace(verdict, faults=("ball",), lines=(replace(lines[0], fault="ball"),))
    assert [p.hz for p in families(ball, Spectrum(1.0, db), bearing)[0].sidebands] == [148, 172]


def test_a_rough_ball_is_marked_at_the_cages_rate_and_has_no_sidebands():
    db = np.zeros(2000)
    db[[12, 24, 36, 48]] = 15
    lines = tuple(Line("ball", n, 12 * n, 12 * n, 15) for n in (1, 2, 3))
    verdict = Verdict("b", State.WARNING, "", ("ball",), 1800, lines)
    bearing = Bearing(rpm=1800, orders=Orders(3.6, 5.4, 2.4, 0.4))
    heard, *others = families(verdict, Spectrum(1.0, db), bearing)
    assert (heard.name, heard.rate_hz, heard.sidebands) == ("cage", 12, [])
    assert {family.name: family.rate_hz for family in others}["ball"] == 144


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


def test_in_a_browser_it_is_whole_alone_and_prints_on_two_pages(report, takes, tmp_path, lacking):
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
        assert ask("return [...document.images].map(each => each.naturalWidth > 0)") == [True] * 3
        assert until(lambda: ask("return document.querySelector('audio').duration || 0")) == 3
        assert not browser.get_log("browser")
        for paper in ({"paperWidth": 8.27, "paperHeight": 11.69}, {}):  # A4 and Letter
            pdf = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", paper)["data"])
            assert len(re.findall(rb"/Type /Page\b", pdf)) == 2


def test_a_direction_needs_an_array(report, takes):
    assert report(takes / "inner.wav", *MACHINE, "--direction", "90").status == 1
