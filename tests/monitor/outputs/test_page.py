"""The status page, over HTTP and in headless Chromium."""

import http.client
import json
import re
import select
import socket
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from listenstick.config.outputs import PageConfig
from listenstick.monitor.events import EventKind
from listenstick.monitor.learning import BaselineState, BaselineStatus
from listenstick.monitor.status import StatusStore
from listenstick.monitor.trend import Trend
from listenstick.results import Cause, ConditionReport, Line, State, Verdict
from listenstick.web.app import new_app
from listenstick.web.server import MOST_CLIENTS, MOST_REQUEST_BYTES
from phones import centres, each, phone, tap, touch
from servers import accepts, free_port, until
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
        assert fetch(port, method=method)[0] == 405
    for path in (
        "/server.py",
        "/../mqtt.py",
        "/static/../app.py",
        "/history.sqlite",
        "/sound/clip.wav",
    ):
        assert fetch(port, path)[0] == 404
    assert fetch(port, "/?from=phone", "HEAD") == (200, b"")
    assert not accepts(port, "127.0.0.2")


def test_it_answers_only_to_its_own_names(port):
    own = ("localhost:1", "[::1]:80", "pump7.EXAMPLE.", f"{socket.gethostname()}.local")
    strange = ("other.example", "localhost.other.example", "127.0.0.1.other.example")
    assert {fetch(port, Host=name)[0] for name in own} == {200}
    assert {fetch(port, Host=name)[0] for name in strange} == {421}


@pytest.mark.parametrize("host", ["[", "[other.example]", "other.example:x", ""])
def test_what_is_no_name_is_refused_whether_or_not_the_server_checks_it(port, host):
    assert fetch(port, Host=host)[0] in (400, 421)  # waitress 3.1 checks, and 3.0 does not
    assert new_app(PageConfig()).test_client().get(headers={"Host": host}).status_code == 421


def test_slow_and_greedy_clients_are_bounded(port, capfd):
    with ExitStack() as stack:
        slow = [
            stack.enter_context(socket.create_connection(("127.0.0.1", port), 20))
            for _ in range(MOST_CLIENTS + 30)
        ]
        assert fetch(port)[0] == 200
        assert len(select.select(slow, [], [], 0)[0]) >= 30  # which have been closed
    assert fetch(port, Cookie="x" * MOST_REQUEST_BYTES)[0] == 431
    # Refused by its head alone: none of the body is waited for, or stored.
    assert fetch(port, "/login", "POST", **{"Content-Length": str(MOST_REQUEST_BYTES)})[0] == 413
    assert not capfd.readouterr().err


@pytest.fixture(scope="module")
def browser(lacking):
    with phone(lacking) as browser:
        yield browser


def colours(browser):
    return each(browser, "body *", "getComputedStyle(node).backgroundColor")


def test_a_phone_shows_the_worst_first_and_follows_changes(browser, store, port):
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(f"http://127.0.0.1:{port}/")
    assert until(lambda: each(browser, ".state")) == ["DAMAGE: outer race, cage", "OK"]
    assert all(age.startswith("Measured") for age in each(browser, ".age"))
    assert len(each(browser, "article canvas")) == 4  # two spectra and two trends
    assert each(browser, ".damage .envelope .number") == ["1×", "2×", "3×"]
    assert not each(browser, "button, nav")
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


def test_an_old_alarm_is_told_from_the_present(browser, store, port):
    verdict = damaged("fan")
    verdict = replace(verdict, lines=(*verdict.lines, Line("cage", 2, 23.4, 23.4, 9)))
    old, stopped = view(verdict, shelved=True), Verdict("fan", State.STOPPED, "Stopped.")
    (points,) = old.trend.segments
    old = replace(
        old,
        status=replace(old.status, heard=stopped),
        spectrum=replace(old.spectrum, of="raising", time=old.since - 3 * 86_400),
        shelved_until=1_900_000_000,
        trend=replace(old.trend, segments=(points[:10], points[20:21], points[30:40])),
    )
    new = replace(view(sound("new")), trend=Trend(), baseline=BaselineStatus(BaselineState.GIVEN))
    new = replace(new, status=replace(new.status, heard=stopped))
    seen = replace(raised(2, "fan", "Seen."), kind=EventKind.ACKNOWLEDGED, by="night shift")
    store.post(snapshot(old, new, alarms=(seen,)))
    browser.get(f"http://127.0.0.1:{port}/")
    age = until(lambda: each(browser, ".damage .age"))
    assert age == ["Raised at least 3 days ago; stopped at present"]
    assert "when the alarm was raised" in each(browser, ".damage figcaption")[0]
    assert each(browser, ".damage .family") == [
        "outer race, found at 105.0 Hz",
        "cage, found at 11.7 Hz",
    ]
    for look in ("node.getAttribute('d')", "getComputedStyle(node).fill"):
        assert len(set(each(browser, ".damage .mark", look))) == 2
    (curve,) = json.loads(fetch(port, "/page.json")[1])["bearings"][0]["viewer"]["trend"]["plots"]
    assert curve["curves"][0]["values"].count(None) == 3  # each segment ends in a break
    assert any(re.match("shelved until .*2030", text) for text in each(browser, "dd"))
    assert "baseline" not in each(browser, "article.ok")[0]
    assert "acknowledged by night shiftDAMAGE: outer race, cage" in each(browser, "#alarms li")[0]

    store.post(
        snapshot(replace(old, status=replace(old.status, heard=sound("fan"), poorly_heard=True)))
    )
    until(lambda: each(browser, ".age")[0].endswith("; too poorly heard to tell at present"))


def test_selected_text_stays_selected_while_the_page_changes(browser, store, port):
    def post(rpm, *others, alarms=()):
        verdict = replace(sound("drive"), reason=f"No fault heard; speed measured at {rpm} rpm.")
        store.post(snapshot(view(verdict), *others, alarms=alarms))
        until(lambda: f"{rpm} rpm" in "".join(each(browser, ".ok .reason")))

    browser.get(f"http://127.0.0.1:{port}/")
    post(1771)
    browser.execute_script(
        "const text = document.querySelector('.ok .reason').firstChild;"
        "getSelection().setBaseAndExtent(text, 3, text, text.length)"
    )
    post(1790, view(damaged("fan")), alarms=(raised(1),))
    selected = browser.execute_script("return getSelection().toString()")
    assert selected == "fault heard; speed measured at 1790 rpm."


def test_a_cursor_stays_as_the_page_changes_and_a_card_leads_on(browser, store, port):
    browser.get(f"http://127.0.0.1:{port}/")
    until(lambda: each(browser, ".damage .mark"))
    touch(browser, centres(browser, ".damage .mark")[0])
    assert each(browser, ".damage .centre")[0].endswith("3.580 orders: 27.0 dB")
    verdict = damaged("fan")
    verdict.spectrum.db[525] = 31
    store.post(snapshot(view(verdict)))
    until(lambda: each(browser, ".damage .centre")[0].endswith("31.0 dB"))
    tap(browser, "a", "Evidence")
    assert until(lambda: each(browser, ".viewer .family")) == ["outer race, found at 105.0 Hz"]
    assert fetch(port, "/evidence?bearing=other")[0] == 404


def test_a_condition_and_the_velocity_are_shown(browser, store, port):
    slap = (ConditionReport("belt_slap", True, "", ""),)
    rough = replace(damaged("fan"), condition_details=slap, velocity_mm_s=7.123, iso_zone="D")
    store.post(snapshot(view(rough)))
    browser.get(f"http://127.0.0.1:{port}/")
    assert until(lambda: each(browser, ".state")) == [
        "DAMAGE: outer race, cage, belt slap, velocity"
    ]
    assert "7.12 mm/s RMS, ISO 20816-3 zone D" in each(browser, "dd")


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


def test_a_silent_input_is_not_called_working(browser, store, port):
    silent = Verdict("drive", State.UNKNOWN, "Silent.", cause=Cause.SILENCE, health_db=0)
    store.post(snapshot(view(silent)))
    browser.get(f"http://127.0.0.1:{port}/")
    heading = until(lambda: each(browser, "#instrument h2"))
    assert heading == ["The instrument: cannot tell at present"]


def test_a_hung_monitor_is_not_green(browser, serve):
    port = free_port()
    serve(StatusStore(snapshot(view(sound("drive"))), stale_s=-1), page=PageConfig(port=port))
    until(lambda: accepts(port))
    browser.get(f"http://127.0.0.1:{port}/")
    assert until(lambda: each(browser, ".state")) == ["UNKNOWN"]
    assert each(browser, "#instrument h2") == ["The instrument: not running"]
    assert GREEN not in colours(browser)
