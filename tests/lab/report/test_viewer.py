"""The viewer in Chromium, by touch at 360 px, against SciPy's own envelope analysis."""

import re

import numpy as np
import pytest
import soundfile
from scipy import io, signal, stats
from selenium.webdriver.support.select import Select

import listenstick
from phones import centres, each, phone, tap, touch
from servers import until

MACHINE = ("--rpm", "1800", "--bearing", "6205")
IMS = "7.0921,8.9079,4.1975,0.4433"

# For each mark, how far it is from the top of the curve that is painted under it, in pixels.
_OFF_THE_CURVE = """
const canvas = document.querySelector('.envelope canvas'), frame = canvas.getBoundingClientRect();
const { width, height } = canvas;
const { data } = canvas.getContext('2d').getImageData(0, 0, width, height);
const inked = (x, y) => data[4 * (y * width + x) + 3] > 20 && data[4 * (y * width + x)] < 120;
return [...document.querySelectorAll('.envelope .mark')].map(mark => {
  const box = mark.getBoundingClientRect();
  const x = Math.floor(box.x + box.width / 2 - frame.x);
  let top = 0;
  while (top < height && ![x - 1, x, x + 1].some(column => inked(column, top))) top++;
  return box.y + box.height / 2 - frame.y - top;
});
"""
# Keeps what is played aloud, and no more.
_EAVESDROP = """
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function () {
  if (this.loop) window.played = [...this.buffer.getChannelData(0)];
  start.call(this);
};
"""


@pytest.fixture(scope="module")
def browser(lacking):
    with phone(lacking) as opened:
        yield opened
        assert not opened.get_log("browser")


def choose(browser, name, text, panel=""):
    node = browser.find_element("css selector", f"{panel} select[aria-label='{name}']")
    (option,) = [each for each in Select(node).options if text in each.text]
    option.click()


def figures(browser, selector):
    return [*map(float, re.findall(r"-?\d+\.\d+", each(browser, selector)[0]))]


def line_hz(x, rate_hz, near_hz):
    """In the textbook envelope spectrum."""
    band = signal.butter(4, (2000, 5500), "bandpass", fs=rate_hz, output="sos")
    envelope = np.abs(signal.hilbert(signal.sosfiltfilt(band, x)))
    size = min(x.size, 3 * rate_hz)
    hz, power = signal.welch(envelope, rate_hz, nperseg=size, nfft=16 * size)
    return hz[np.where(np.abs(hz - near_hz) < 3, power, 0).argmax()]


@pytest.mark.parametrize(
    ("name", "channel", "rate_hz", "rpm", "described", "order", "side"),
    [
        ("cwru/105.mat", "X105_DE_time", 12_000, 1797, {"bearing": "6205"}, 5.4152, 1),
        # An outer race has hardly any sidebands. This is the plainest in the whole life.
        ("ims/life/2004.02.19.00.52.39.wav", None, None, 2000, {"orders": IMS}, 7.0921, -2),
        ("fstf-air/inner_1800.mat", "x", 44_100, 1800, {"bearing": "6205"}, 5.4152, 1),
    ],
)
def test_the_cursors_read_what_scipy_finds_and_each_mark_is_on_the_curve(
    report, browser, data, name, channel, rate_hz, rpm, described, order, side
):
    flags = {"rpm": rpm, **described} | ({"channel": channel} if channel else {})
    words = [word for key, value in flags.items() for word in (f"--{key}", value)]
    page = report(data / name, *words, *(["--rate", rate_hz] if rate_hz else []))
    verdict = listenstick.diagnose(data / name, rate_hz, **flags)
    x, rate_hz = (
        (io.loadmat(data / name)[channel].ravel(), rate_hz)
        if channel
        else soundfile.read(data / name)
    )
    fault_hz = line_hz(x, rate_hz, order * rpm / 60)
    spacing_hz = line_hz(x, rate_hz, fault_hz + side * rpm / 60) - fault_hz
    bin_hz = page.takes[0]["envelope"]["bin_hz"]

    browser.get(page.path.as_uri())
    until(lambda: each(browser, ".envelope .mark"))
    harmonics = centres(browser, ".envelope .mark:not(.sideband)")
    assert len(harmonics) == len(verdict.lines) > 2
    for (across, down), line in reversed([*zip(harmonics, verdict.lines, strict=True)]):
        touch(browser, (across + 2, down + 10))  # a finger is not exact
        read_hz, _, read_db = figures(browser, ".envelope .centre")
        assert read_db == line.db
    assert read_hz == pytest.approx(fault_hz, abs=bin_hz)
    assert figures(browser, ".envelope .lines")[:2] == pytest.approx(
        [2 * fault_hz, verdict.lines[1].db], abs=2 * bin_hz
    )

    for _ in range(2):  # and again, zoomed
        off_px = browser.execute_script(_OFF_THE_CURVE)
        assert max(map(abs, off_px)) <= 2
        tap(browser, ".envelope button", "+")

    choose(browser, "Cursor", "Sidebands", ".envelope")
    (one, _), (next_one, _), *_ = centres(browser, ".rate.trace .tick")
    ((centre, down),) = centres(browser, ".envelope .cursor:not(.faint)")
    touch(browser, (centre + side * (next_one - one), down))
    read_spacing_hz, orders = figures(browser, ".envelope .spacing")
    assert read_spacing_hz == pytest.approx(abs(spacing_hz), abs=bin_hz)
    assert orders == pytest.approx(abs(side), abs=0.03)
    assert len(each(browser, ".envelope .lines span")) == 6
    assert "less likely by" in each(browser, ".runner-up")[0]


def test_ticks_stand_where_theory_puts_them_whatever_was_heard(report, browser, takes):
    orders = "3.62,5.38,2.36,0.4"  # the inner race is heard near 5.42
    heard = listenstick.diagnose(takes / "inner.wav", rpm=1770, orders=orders)
    browser.get(report(takes / "inner.wav", "--rpm", 1770, "--orders", orders).path.as_uri())
    (shaft, _), (twice, _), *_ = centres(browser, ".rate.trace .tick")
    ticks, marks = (
        centres(browser, kind) for kind in (".rate.inner .tick", ".mark:not(.sideband)")
    )
    turns = [1 + (places[2][0] - shaft) / (twice - shaft) for places in (ticks, marks)]
    assert turns == pytest.approx([3 * 5.38, heard.lines[2].found_hz / (1770 / 60)], abs=0.02)
    tap(browser, ".rates button", "Inner race")
    assert re.search(r"0\.[6-9]% over theory", each(browser, ".envelope .reading")[0])

    browser.get(report(takes / "sound.wav", *MACHINE).path.as_uri())
    assert each(browser, ".rate text") == ["shaft", "BPFO", "BPFI", "2 BSF", "FTF"]
    assert not each(browser, ".mark")


def test_fingers_zoom_it_and_the_axis_turns_to_orders(report, browser, takes):
    def spacing_px():
        (first, _), (second, _), *_ = centres(browser, ".rate.trace .tick")
        return second - first

    browser.get(report(takes / "inner.wav", *MACHINE).path.as_uri())
    whole_px, ((_, down),) = spacing_px(), centres(browser, ".envelope .u-over")
    (width_px,) = each(browser, ".envelope .u-over", "node.offsetWidth")
    touch(browser, [(100 + step, down) for step in range(0, 101, 20)])
    assert spacing_px() == pytest.approx(whole_px * width_px / 100, rel=0.03)
    before_px, ((_, down),) = spacing_px(), centres(browser, ".envelope .u-over")
    touch(browser, *([(200 + side * step, down) for step in (30, 45, 60)] for side in (-1, 1)))
    assert spacing_px() == pytest.approx(2 * before_px, rel=0.03)
    choose(browser, "Axis", "Orders")
    assert "orders" in each(browser, ".envelope svg text")
    assert spacing_px() == pytest.approx(2 * before_px, rel=0.03)


def test_the_waveform_has_its_figures_and_plays_whole_or_filtered(report, browser, takes):
    page = report(takes / "inner.wav", *MACHINE)
    x, rate_hz = soundfile.read(
        takes / "inner.wav", 48_000, round(16_000 * page.takes[0]["start_s"])
    )
    x -= x.mean()
    browser.get(page.path.as_uri())
    peak = np.abs(x).max()
    wanted = x.std(), peak, peak / x.std(), stats.kurtosis(x, fisher=False)
    assert [*map(float, each(browser, ".statistics b"))] == pytest.approx(wanted, rel=0.006)
    assert len(each(browser, ".spectrum .band")) > 2

    def played(button):
        browser.execute_script("window.played = null")
        tap(browser, ".players button", button)
        return np.array(until(lambda: browser.execute_script("return window.played")))

    browser.execute_script(_EAVESDROP)
    assert np.corrcoef(played("Play"), x)[0, 1] > 0.9999
    tap(browser, ".spectrum button", "+")
    low_hz, high_hz = map(int, re.findall(r"\d+", each(browser, ".players button")[1]))
    assert (low_hz, high_hz) == pytest.approx((8000 / 3, 16000 / 3), abs=2)
    hz, gains = signal.welch(played("Hz"), rate_hz)
    gains_db = 10 * np.log10(gains / signal.welch(x, rate_hz)[1])
    at_db = np.interp([low_hz / 2, low_hz, 4000, high_hz], hz, gains_db)
    assert at_db[1:] == pytest.approx([-3, 0, -3], abs=0.5)
    assert at_db[0] < -24
    tap(browser, ".players button", "Stop")
    assert "Stop" not in each(browser, ".players button")


def test_then_and_now(report, browser, takes, tmp_path):
    (tmp_path / "pump").mkdir()
    for month, take in {1: "sound", 2: "sound", 3: "inner"}.items():
        (tmp_path / f"pump/2024-0{month}-14.wav").hardlink_to(takes / f"{take}.wav")
    browser.get(report("pump", *MACHINE, "--series").path.as_uri())
    touch(browser, centres(browser, ".envelope .mark")[0])
    _, _, now_db, then_db = figures(browser, ".envelope .centre")
    assert now_db > then_db + 15
    assert each(browser, ".waterfall .when") == ["14 Jan 24", "14 Feb 24", "14 Mar 24"]
    assert each(browser, ".waterfall .level") == [f"{db} dB" for db in (then_db, then_db, now_db)]
    choose(browser, "Compare with", "Nothing")
    assert "then" not in each(browser, ".envelope .centre")[0]
    choose(browser, "Show", "14 Feb")
    assert not each(browser, ".envelope .mark")
    touch(browser, centres(browser, ".trend .point")[1])
    assert each(browser, ".trend .reading")[0].startswith("14 Feb 2024; ok; Overall level, dB: ")
