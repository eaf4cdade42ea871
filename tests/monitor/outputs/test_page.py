"""The status page, over HTTP and in headless Chromium."""

import http.client
import json
import socket
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from listenstick.config.outputs import PageConfig
from listenstick.monitor.outputs.page import MOST_CLIENTS, MOST_REQUEST_BYTES
from listenstick.monitor.status import StatusStore
from servers import accepts, chromium, free_port, until
from snapshots import MARKUP, damaged, raised, snapshot, sound, view

GREEN = "rgb(31, 112, 68)"


@pytest.fixture
def port(store, serve):
    port = free_port()
    serve(store, page=PageConfig(port=port, names=("Pump7.example",)))
    until(lambda: accepts(port))
    return port


def fetch(port, path="/status.json", method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_the_json(port):
    status = json.loads(fetch(port)[1], parse_constant=pytest.fail)
    drive, fan = status["bearings"]
    assert (drive["state"], fan["state"], fan["age_s"]) == ("ok", "damage", 2)
    assert status["instrument"]["ok"]
    db, step_hz = fan["spectrum"]["db"], fan["spectrum"]["step_hz"]
    assert len(db) <= 400
    assert [db[int(hz / step_hz)] for hz in (105, 210, 315)] == [27, 22, 16]


def test_it_only_reads_and_serves_no_file(port):
    for method in ("POST", "PUT", "DELETE"):
        assert fetch(port, method=method)[0] == 501
    for path in ("/server.py", "/../mqtt.py", "/history.sqlite", "/clip.wav"):
        assert fetch(port, path)[0] == 404
    assert fetch(port, "/?from=phone", "HEAD") == (200, b"")
    assert not accepts(port, "127.0.0.2")


def test_it_answers_only_to_its_own_names(port):
    own = ("localhost:1", "[::1]:80", "pump7.EXAMPLE.", f"{socket.gethostname()}.local")
    strange = ("other.example", "localhost.other.example", "127.0.0.1.other.example", "[", "")
    assert {fetch(port, Host=name)[0] for name in own} == {200}
    assert {fetch(port, Host=name)[0] for name in strange} == {421}


def test_slow_and_greedy_clients_are_bounded(port, capfd):
    before = threading.active_count()
    with ExitStack() as stack:
        for _ in range(MOST_CLIENTS + 30):
            slow = stack.enter_context(socket.create_connection(("127.0.0.1", port), 20))
            slow.sendall(b"GET / HT")
        assert fetch(port)[0] == 200
        until(lambda: threading.active_count() <= before + MOST_CLIENTS, seconds=3)
    with pytest.raises(ConnectionError):
        fetch(port, Cookie="x" * MOST_REQUEST_BYTES)
    assert not capfd.readouterr().err


@pytest.fixture(scope="module")
def browser(lacking):
    with chromium(lacking) as browser:
        phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        yield browser


def each(browser, selector, what="node.textContent"):
    script = f"return [...document.querySelectorAll(arguments[0])].map(node => {what})"
    return browser.execute_script(script, selector)


def colours(browser):
    return each(browser, "body *", "getComputedStyle(node).backgroundColor")


def test_a_phone_shows_the_worst_first_and_follows_changes(browser, store, port):
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(f"http://127.0.0.1:{port}/")
    assert until(lambda: each(browser, ".state")) == ["DAMAGE: outer race, cage", "OK"]
    assert all(age.startswith("Measured") for age in each(browser, ".age"))
    assert len(each(browser, "article svg polyline")) == 4  # two spectra and two trends
    assert each(browser, ".damage .mark") == ["1×", "2×", "3×"]
    assert each(browser, "#instrument h2") == ["The instrument: working"]

    odd = replace(damaged(MARKUP), reason=MARKUP, faults=(MARKUP, "constructor"))
    views, alarms = (view(odd), view(sound("W" * 100))), (raised(1, MARKUP, MARKUP),)
    store.post(snapshot(*views, machine=MARKUP, alarms=alarms, problems=("The disk is full.",)))
    until(lambda: each(browser, "h1") == [MARKUP])
    assert each(browser, ".state") == [f"DAMAGE: {MARKUP}, constructor", "OK"]
    assert MARKUP in each(browser, "#alarms li")[0]
    assert each(browser, "#instrument li") == ["The disk is full."]
    assert "disk" not in each(browser, "main")[0]
    assert not each(browser, "img, audio")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    fetched = browser.execute_script("return performance.getEntriesByType('resource')")
    assert all(entry["name"].startswith(f"http://127.0.0.1:{port}/") for entry in fetched)
    assert not browser.get_log("browser")

    assert "replay" not in each(browser, "#contact")[0]
    store.post(snapshot(*views, replay=True))
    until(lambda: "replay of recordings" in "".join(each(browser, "#contact:not([hidden])")))


def test_a_page_that_has_lost_its_monitor_is_not_green(browser, port, serve):
    browser.get(f"http://127.0.0.1:{port}/")
    until(lambda: GREEN in colours(browser))
    serve.stop()
    # As on a phone that has slept, which also spares the wait.
    browser.execute_script("const real = Date.now; Date.now = () => real() + 60000")
    assert "No word from" in until(lambda: each(browser, "#contact:not([hidden])"))[0]
    assert each(browser, ".state") == ["DAMAGE: outer race, cage", "UNKNOWN"]
    assert GREEN not in colours(browser)
    assert "ok" not in browser.title


def test_a_hung_monitor_is_not_green(browser, serve):
    port = free_port()
    serve(StatusStore(snapshot(view(sound("drive"))), stale_s=-1), page=PageConfig(port=port))
    until(lambda: accepts(port))
    browser.get(f"http://127.0.0.1:{port}/")
    assert until(lambda: each(browser, ".state")) == ["UNKNOWN"]
    assert each(browser, "#instrument h2") == ["The instrument: not running"]
    assert GREEN not in colours(browser)
