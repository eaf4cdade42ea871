"""A fitter with a phone and no shell, in Chromium, against the real monitor on the rig."""

import re
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soxr
from scipy.io import loadmat

from listenstick.hardware.ring import GREEN, LEDS, OFF, WHITE
from phones import Client, each, fill, phone, submit, tap
from receivers import SECRET, mail_server, webhook
from rig import bearing, until
from rig.sounds import from_azimuth
from servers import accepts, free_port

FOR_A_SHELL = re.compile(r"--[a-z]|`|\[\w+\]|[a-z]_[a-z]|\bconfig\b")


@pytest.fixture
def browser(lacking):
    with phone(lacking) as browser:
        yield browser


def at_the_bench(rig, *urls):
    """The page's address and the label's password, of a monitor that knows nothing else."""
    port, config = free_port(), rig.home / "etc/listenstick/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'[page]\nlisten = "127.0.0.1"\nport = {port}\n')
    flags = [word for url in urls for word in ("--notify", url)]
    label = rig.run("setup", "--root", rig.home, "--page", *flags)
    monitor = rig.start("monitor", config, "--state-dir", rig.home / "state")
    until(lambda: accepts(port))
    return monitor, f"http://127.0.0.1:{port}/", re.search(r"Password: (\S+)", label.stdout)[1]


def log_in(browser, url, password):
    browser.get(url)
    tap(browser, "nav a", "Set up")
    fill(browser, "form", password=password.upper().replace("-", " "))
    submit(browser, "section form")


def shows(browser, selector, text):
    until(lambda: text in " ".join(each(browser, selector)))
    assert not FOR_A_SHELL.search(browser.find_element("tag name", "body").text)


def shows_frame(array, frame):
    since_s = time.monotonic()
    until(lambda: frame in array.frames_since(since_s))


def test_from_a_first_visit_to_a_green_ring_a_fault_and_its_replacement(rig, browser):
    array = rig.plug(pace=4)
    with mail_server() as mail, webhook() as hook:
        monitor, url, password = at_the_bench(rig, mail.url, hook.url)
        log_in(browser, url, password)
        assert each(browser, ".step[open]", "node.id") == ["machine"]
        fill(browser, "#machine", machine="<b>Pump</b> 7")
        submit(browser, "#machine form")

        fill(browser, "#bearings", name="drive end", rpm="1,800", designation="6205")
        shows(browser, ".catalogue", "deep groove ball bearing, 25x52x15 mm")
        tap(browser, "#bearings button", "Save")
        shows(browser, "label:has([name=rpm]) .error", "with no thousands mark")
        assert each(browser, "#bearings [name=designation]", "node.value") == ["6205"]
        fill(browser, "#bearings", rpm="1790")
        submit(browser, "#bearings form")

        until(lambda: len(each(browser, "#aim meter")) == 4 and each(browser, ".sources circle"))
        tap(browser, ".sources circle")
        (azimuth,) = each(browser, "[name=azimuth]", "node.value")
        assert int(azimuth) == pytest.approx(60, abs=5)
        shows_frame(array, tuple(WHITE if led in (1, 2, 3) else OFF for led in range(LEDS)))
        submit(browser, "#aim form")

        shows(browser, "#speed summary", "I hear the shaft at 1,800 rpm.")
        submit(browser, "#speed form")
        until(lambda: each(browser, "#speed.done"))
        browser.refresh()
        submit(browser, "#checks form")
        assert "locked on 1800 rpm" in " ".join(each(browser, "#checks li"))
        assert each(browser, ".step:not(.done)", "node.id") in (["learning"], ["speed", "learning"])
        until(lambda: 0 < each(browser, "progress", "node.value")[0] < 1)
        shows_frame(array, (GREEN,) * LEDS)

        tap(browser, "nav a", "Tools")
        tap(browser, "#notify button")
        shows(browser, "#said", "gone to every address")
        tap(browser, "nav a", "Status")
        array.play(bearing("outer"))
        shows(browser, ".state", "DAMAGE: outer race")
        for receiver in (mail, hook):
            message = until(lambda receiver=receiver: receiver.received[1:])[0]
            for said in ("<b>Pump</b> 7", "drive end", "outer race", "Urgency", url):
                assert said in message

        tap(browser, "article button", "Hear the alarm")
        until(lambda: each(browser, "audio", "node.currentTime")[0] > 0.2)
        tap(browser, "#player button", "Close")
        tap(browser, "article button", "Listen now")
        tap(browser, "#player [name=filtered]")
        shows(browser, "#player p", " Hz.")
        tap(browser, "#player button", "Close")

        tap(browser, "article a", "Evidence")
        shows(browser, ".viewer .family", "outer race")
        assert each(browser, ".players button")[0] == "Play"
        assert "When the alarm was raised" in " ".join(each(browser, ".pickers option"))
        stranger = Client(url).get("evidence.json", bearing="drive end").json()
        assert {(bool(t["waveform"]), t["sound"]) for t in stranger["takes"][-2:]} == {(True, None)}
        browser.back()

        array.play(bearing(seed=1))
        until(lambda: Client(url).bearing()["window"]["state"] == "ok")
        tap(browser, "article button", "Replaced")
        fill(browser, "#command", by="Night shift", note="New 6205 <i>fitted</i>")
        tap(browser, "#command .main")
        question = until(lambda: browser.switch_to.alert if asked(browser) else None)
        assert "Any alarm ends" in question.text
        assert Client(url).bearing()["state"] == "damage"
        question.accept()
        shows(browser, "#alarms li", "replaced by Night shift")
        shows(browser, "#alarms li", "New 6205 <i>fitted</i>")
        shows_frame(array, (GREEN,) * LEDS)

    refusals = [entry for entry in browser.get_log("browser") if entry["source"] != "network"]
    assert not refusals
    told = monitor.stdout + monitor.stderr + Client(url).get("status.json").text
    assert not any(secret in told for secret in (SECRET, password, "pbkdf2"))


def asked(browser):
    from selenium.webdriver.support.expected_conditions import alert_is_present

    return alert_is_present()(browser)


def test_takes_are_trained_on_and_the_model_is_used(rig, browser):
    array = rig.plug(pace=10)
    _, url, password = at_the_bench(rig)
    client = Client(url)
    client.do("login", password=password)
    client.do("setup/bearing", bearing="bearing", name="drive end", rpm="1800", designation="6205")
    for seed, label in enumerate(("healthy", "outer", "healthy")):
        array.play(bearing(None if label == "healthy" else label, seed=seed))
        client.do("takes", label=label, seconds=4, unit=f"bearing {seed}")
    log_in(browser, url, password)
    tap(browser, "nav a", "Tools")
    array.play(bearing("inner"))
    fill(browser, "#takes", label="Inner", seconds=4, unit="bearing 3")
    submit(browser, "#takes form")
    downloads = {"behavior": "allow", "downloadPath": str(rig.home)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    tap(browser, "#takes a")
    zipfile.ZipFile(until(lambda: [*rig.home.glob("*-takes.zip")])[0]).extractall(rig.home)

    plan = "folds = 2\nmixtures = 12\nsimulated = 24\nagainst_starter = false\n"
    rig.write("plan.toml", f"{plan}[search]\nk = 5\nalpha = 700\nc = 10\ngamma = 0.002\n")
    words = "train", "takes/manifest.csv", "--config", "plan.toml", "-o", "site.onnx", "--jobs", 1
    assert (
        rig.launch(Path(sys.executable).with_name("listenstick-lab"), *words).wait().returncode == 0
    )

    def model():
        return client.get("status.json").json()["instrument"]["model"]

    content = (rig.home / "site.onnx").read_bytes()
    noise = np.random.default_rng(0).bytes(64)
    for damaged in (b"", content[:-100], noise + content[64:]):
        refusal = client.post("model", ("site.onnx", damaged)).json()
        assert (refusal["field"], model()) == ("file", "the starter model")
    fill(browser, "#model", file=rig.home / "site.onnx")
    submit(browser, "#model form")
    facts = dict(zip(each(browser, "#model dt"), each(browser, "#model dd"), strict=True))
    assert (facts["In use"][:9], facts["K"], facts["α"]) == ("site.onnx", "5", "700")
    assert facts["Scores"]
    until(lambda: model().startswith("site.onnx"))
    until(lambda: client.bearing()["window"]["faults"] == ["inner"])
    submit(browser, "#model .buttons form")
    until(lambda: model() == "the starter model")


def test_a_doubt_under_a_false_alarm_is_marked_false_with_the_same_button(rig, browser, data):
    takes = (loadmat(data / f"cwru/{n}.mat")[f"X{n}_DE_time"].ravel() for n in (105, 130))
    inner, outer = (soxr.resample(x, 12000, 16000)[:144000] for x in takes)
    array = rig.plug(pace=8)
    monitor, url, password = at_the_bench(rig)
    client = Client(url)
    client.do("login", password=password)
    client.do("setup/bearing", bearing="bearing", name="drive end", rpm="1797", designation="6205")
    log_in(browser, url, password)
    tap(browser, "nav a", "Status")
    windows = [{"cause": None}]

    def in_doubt():
        if (window := client.bearing()["window"]) != windows[-1]:
            windows.append(window)
        return sum(each["cause"] == "under_false_alarm" for each in windows) >= 4

    both = inner + outer * inner.std() / outer.std() / 3
    for x, heard in (
        (inner, lambda: client.bearing()["state"] == "damage"),
        (both, in_doubt),
    ):
        array.play(from_azimuth(x / 20, 60))
        until(heard)
        tap(browser, "article button", "False alarm")
        fill(browser, "#command", by="Night shift")
        tap(browser, "#command .main")
        until(lambda: browser.switch_to.alert if asked(browser) else None).accept()
        until(lambda: client.bearing()["state"] == "ok")
    assert monitor.stderr.count("Until it grows") == 2
