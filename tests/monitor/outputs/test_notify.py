import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from rich.pretty import pretty_repr

from listenstick.config import parse_config
from listenstick.errors import InputError
from listenstick.monitor import control
from listenstick.monitor.clock import SoundClock
from listenstick.monitor.commands import Command
from listenstick.monitor.core import Monitor
from listenstick.monitor.history.recorder import Recorder
from listenstick.monitor.history.schema import FILE_NAME
from listenstick.monitor.notices import outbox_names
from listenstick.monitor.outputs import notify, sending, start_outputs
from listenstick.monitor.status import snapshot_record
from listenstick.results import State, Verdict
from listenstick.stream import WindowVerdict
from monitor_parts import NOON, WINDOW, FedMonitor
from receivers import SECRET, mail_server, webhook
from servers import free_port, until

UNUSED = f"json://pi:{SECRET}@127.0.0.1:9/hook"  # for tests that send nothing
WARNING, DAMAGE, NEW_PART = "w" * 12, "d" * 25, "i" * 25


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(notify, "FIRST_PAUSE_S", 0.2)
    monkeypatch.setattr(notify, "POLL_S", 0.02)
    notify._arrived.clear()


def table(*urls, keys=""):
    return f"machine = 'Pump 7'\n[page]\n[notify]\nurls = {list(urls)}\n{keys}"


def config_of(toml):
    return parse_config(toml, Path())


def waiting(fed, *urls):
    """The events that wait for the last of these addresses."""
    name = outbox_names(config_of(table(*urls or [UNUSED])).notify)[-1]
    return fed.store.notices(name).pending()


def titles(fed):
    return [notify.message(event, config_of(""))[0] for event in waiting(fed)]


@contextmanager
def notifying(folder, *urls, farewell_s=10, **options):
    with FedMonitor(folder, table(*urls), **options) as fed:
        stop = threading.Event()
        threads = [
            threading.Thread(target=output.run, args=(stop, partial(fed.store.complain, name)))
            for name, output in notify.notifiers(config_of(table(*urls)), fed.store).items()
        ]
        for thread in threads:
            thread.start()
        try:
            yield fed
        finally:
            stop.set()
            for thread in threads:
                thread.join(farewell_s)


def test_an_alarm_reaches_each_address_once_and_a_bad_one_holds_up_none(tmp_path, capfd):
    with mail_server() as mail, webhook() as hook, webhook() as refusing:
        refusing.takes = lambda text: False
        urls = refusing.url, f"nonsense://{SECRET}", mail.url, hook.url
        with notifying(tmp_path, *urls) as fed:
            fed.hear(WARNING, advice="Grease it.")
            until(lambda: mail.received and hook.received and len(fed.store.problems()) == 2)
            fed.hear("w")
            shown = snapshot_record(fed.store.snapshot())
    for (text,) in (mail.received, hook.received):
        assert text.startswith("Pump 7, de: warning, outer race (watch)\n")
        for line in ("Machine: Pump 7", "Bearing: de", "Part: outer race", "Urgency: watch"):
            assert f"\n{line}\n" in text
        assert "Advice: Grease it. Watch its level" in text
        assert "Page: http://127.0.0.1:8080/\n" in text
        assert "replay" not in text.lower()
    refused, strange = sorted(shown["instrument"]["problems"])
    assert refused.startswith("Notification address 1 (webhook) cannot be reached, or refuses")
    assert strange.startswith("Notification address 2 is not understood")
    assert SECRET not in f"{shown} {capfd.readouterr()}"
    assert SECRET.encode() not in (tmp_path / FILE_NAME).read_bytes()


def test_an_address_that_is_not_understood_is_a_problem_before_any_alarm():
    with notifying(None, f"mailto//{SECRET}") as fed:
        assert "address 1 is not understood" in until(fed.store.problems)["notify 1"]


def test_messages_wait_through_an_outage_and_a_restart_and_say_when(tmp_path):
    with webhook() as hook:
        hook.takes = lambda text: False
        with notifying(tmp_path, hook.url) as fed:
            fed.hear(WARNING + DAMAGE)
            until(fed.store.problems)
        hook.takes = lambda text: True
        with notifying(tmp_path, hook.url, wall=NOON + 9 * 86_400) as fed:
            until(lambda: not waiting(fed, hook.url))
            assert not fed.store.problems()
        with FedMonitor(tmp_path, table(hook.url)) as fed:
            assert not waiting(fed, hook.url)
    first, second = hook.received
    assert ("(watch)" in first, "(plan)" in second) == (True, True)
    assert f"When: {time.strftime('%Y-%m-%d %H:%M', time.localtime(NOON))}" in first


@pytest.mark.parametrize("taken", [True, False])
def test_a_message_on_its_way_at_a_change_of_settings_comes_once(tmp_path, taken):
    arrived, answer = threading.Event(), threading.Event()

    def slowly(text):
        hook.takes = lambda text: True
        arrived.set()
        return answer.wait(30) and taken

    with webhook() as hook:
        hook.takes = slowly
        with notifying(tmp_path, hook.url, farewell_s=0) as fed:
            fed.hear(WARNING)
            assert arrived.wait(30)
            fed.hear("w")  # the monitor goes on meanwhile
        with notifying(tmp_path, hook.url) as fed:
            assert waiting(fed, hook.url)
            answer.set()
            until(lambda: not waiting(fed, hook.url))
    assert len(hook.received) == 1


def test_a_refused_message_is_overtaken_and_at_last_given_up(tmp_path, monkeypatch):
    with webhook() as hook:
        hook.takes = lambda text: "(watch)" not in text
        with notifying(tmp_path, hook.url) as fed:
            fed.hear(WARNING + DAMAGE)
            until(lambda: len(waiting(fed, hook.url)) == 1)
        monkeypatch.setattr(notify, "GIVE_UP_S", 0)
        with notifying(tmp_path, hook.url) as fed:
            assert [event.verdict.state for event in waiting(fed, hook.url)] == [State.WARNING]
            fed.hear(NEW_PART)
            until(lambda: "given up" in fed.store.problems().get("notify 1", ""))
            assert not waiting(fed, hook.url)
    assert ["inner race" in text for text in hook.received] == [False, True]


def test_only_what_is_graver_is_told():
    with FedMonitor(None, table(UNUSED)) as fed:
        fed.hear("ooss" + WARNING)
        fed.command("acknowledge")
        fed.hear(DAMAGE + NEW_PART + "w" * 200 + "o" * 200)
    assert fed.kinds == ["raised", "acknowledged", "raised", "changed", "changed", "cleared"]
    assert titles(fed) == [
        "de: warning, outer race (watch)",
        "de: damage, outer race (plan)",
        "de: damage, inner race (plan)",
    ]


def test_a_rise_in_urgency_is_told():
    with FedMonitor(None, table(UNUSED)) as fed:
        for mm_s in (1.0, 1.5, 2.2, 3.0, 5.0, 8.0):
            fed.hear("k" * 300, velocity_mm_s=mm_s)
    assert fed.kinds.count("changed") == 3  # the first says only that it grows
    assert [event.verdict.urgency for event in waiting(fed)] == ["watch", "plan", "urgent"]


def test_a_shelf_holds_news_back_until_it_ends_even_on_a_stopped_monitor(tmp_path):
    with FedMonitor(tmp_path, table(UNUSED), wall=time.time() - 600) as fed:
        fed.hear(WARNING)
        fed.command("shelve", seconds=6)
        fed.hear(WARNING)  # this shelf ends with nothing new
        fed.command("shelve", seconds=86_400)
        fed.hear(DAMAGE)
        assert len(waiting(fed)) == 1
    control.send(tmp_path, Command("unshelve", "a fitter"))
    with FedMonitor(tmp_path, table(UNUSED)) as fed:
        assert titles(fed)[1:] == ["de: damage, outer race (plan)"]
        assert "The shelf has ended" in notify.message(waiting(fed)[1], config_of(""))[1]


def test_each_long_spell_without_a_verdict_is_told_once_over_restarts(tmp_path):
    def hear(script):
        with FedMonitor(tmp_path, table(UNUSED)) as fed:
            fed.hear(script, seconds=600, lost=True)
        assert not fed.kinds  # which is all that MQTT publishes
        return fed

    assert not waiting(hear("uuuu" + "s" * 20 + "uuuu"))
    assert titles(hear("uuu")) == ["de: cannot be heard"]
    assert len(waiting(hear("u" * 20))) == 1
    first, _ = waiting(hear("s" + "u" * 20))
    body = notify.message(first, config_of(""))[1]
    assert "no verdict for 60 min. Silence." in body
    assert "Advice: Check the microphone" in body


def test_being_unheard_names_the_alarm_that_stands_and_leaves_it_standing(tmp_path):
    toml = table(UNUSED, keys="unheard_after_s = 60")
    with FedMonitor(tmp_path, toml) as fed:
        fed.hear(DAMAGE + "u" * 21)
    with FedMonitor(tmp_path, toml) as fed:
        assert fed.view().status.shown.state is State.DAMAGE
        assert not fed.store.snapshot().instrument.problems
        body = notify.message(waiting(fed)[-1], config_of(""))[1]
    assert "cannot hear" in body
    assert "Part: outer race\nUrgency: plan" in body


def test_a_new_address_gets_no_old_history_and_a_corrected_password_does(tmp_path):
    other, corrected = UNUSED + "2", UNUSED.replace(SECRET, "right")
    with FedMonitor(tmp_path, table(UNUSED)) as fed:
        fed.hear(WARNING)
    with FedMonitor(tmp_path, table(other, corrected)) as fed:
        fed.hear(WARNING)
        assert (len(waiting(fed, other)), len(waiting(fed, corrected))) == (0, 1)
    with FedMonitor(tmp_path) as fed:
        fed.hear(DAMAGE + "u" * 7, seconds=600)
        assert not any("no verdict for" in event.text for event in fed.events)
        assert notify.notifiers(config_of(""), fed.store) == {}
    with FedMonitor(tmp_path, table(UNUSED)) as fed:
        assert not waiting(fed)


def test_what_waits_in_a_history_that_is_read_late_goes_first(tmp_path):
    with FedMonitor(tmp_path, table(UNUSED)) as fed:
        fed.hear(WARNING)
    path, aside = tmp_path / FILE_NAME, tmp_path / "aside"
    path.rename(aside)
    path.symlink_to(tmp_path)  # which cannot be opened, and can be replaced in one step
    with FedMonitor(tmp_path, table(UNUSED)) as fed:
        fed.hear(NEW_PART)
        before = titles(fed)
        aside.replace(path)
        until(lambda: fed.hear("i") and titles(fed) != before)
    with FedMonitor(tmp_path, table(UNUSED)) as fed:
        assert titles(fed) == ["de: warning, outer race (watch)", *before]


def test_the_time_of_a_waiting_message_is_put_right_with_the_clock():
    with FedMonitor(None, table(UNUSED), wall=NOON - 86_400, is_set=False) as fed:
        fed.hear(WARNING)
        (event,) = waiting(fed)
        assert "had not been set" in notify.message(event, config_of(""))[1]
        fed.offset, fed.is_set = NOON, True
        fed.hear("w")
        assert [(e.time, e.clock_set) for e in waiting(fed)] == [(event.time + 86_400, True)]


def test_a_replay_says_so_and_leaves_nothing_for_a_live_monitor(tmp_path):
    with webhook() as hook, webhook() as refusing:
        refusing.takes = lambda text: False
        config = config_of(f"[notify]\nurls = {[hook.url, refusing.url]}")
        with Recorder(tmp_path, max_mb=10) as recorder:
            monitor = Monitor(config, ["de"], SoundClock(), recorder, replay=True)
            with start_outputs(config, monitor.store):
                monitor.start()
                for _ in WARNING:
                    verdict = Verdict("de", State.WARNING, "Weak.", ("outer",))
                    monitor.take(WindowVerdict("array", verdict, 3.0, window=WINDOW))
                    monitor.post()
    (text,) = hook.received
    assert text.startswith("Replay: de: warning")
    assert "a replay of recordings, and not the machine now" in text
    assert "Page:" not in text
    with FedMonitor(tmp_path, table(refusing.url)) as fed:
        assert not waiting(fed, refusing.url)


def test_names_stay_text():
    name = "Süd <b>1</b> *x*\r\nBcc: other@example.com =?utf-8?q?=0A?="
    with FedMonitor(None, table(UNUSED), names=[name]) as fed:
        fed.hear(WARNING, bearing=name)
    with mail_server() as mail, mail_server() as html, webhook() as markdown:
        urls = mail.url, html.url + "&format=html", markdown.url + "?format=markdown"
        sending.send(*notify.message(waiting(fed)[0], config_of("")), urls)
    assert mail.raw[0]["Subject"].startswith("Süd <b>1</b> *x* Bcc: other@example.com = ?utf-8")
    assert (mail.raw[0]["Bcc"], mail.raw[0].get_content_type()) == (None, "text/plain")
    assert "&lt;b&gt;" in html.raw[0].get_body(("html",)).get_content()
    assert "*x*" not in markdown.received[0]


def test_the_test_button_names_what_failed():
    with mail_server() as mail:
        absent = f"mailto://127.0.0.1:{free_port()}?from=a@example.com&to={SECRET}@example.com"
        (failure,) = notify.send_test(config_of(table(mail.url, absent)))
    assert failure.startswith("Notification address 2 (e-mail) cannot be reached, or refuses")
    assert "This is a test." in mail.received[0]
    assert notify.send_test(config_of("")) == []


def test_the_test_button_does_not_wait_for_a_silent_address(monkeypatch):
    asked, ended = threading.Event(), threading.Event()
    with webhook() as silent:
        silent.takes = lambda text: asked.set() or (ended.wait(60) and False)
        for limit_s in (3, 9, 27):  # on a busy computer, the sender takes long to start
            monkeypatch.setattr(notify, "TEST_TIMEOUT_S", limit_s)
            (failure,) = notify.send_test(config_of(table(silent.url)))
            if asked.is_set():
                break
        ended.set()
    assert failure.startswith("Notification address 1 (webhook) does not answer")


def test_one_bad_recipient_does_not_repeat_a_mail_to_the_rest():
    with mail_server() as mail:
        answers = iter([False, True])
        mail.takes = lambda text: next(answers)
        result = sending.send_one("Title", "Body", f"{mail.url},second@example.com")
    assert (result.delivered, len(mail.received)) == (True, 1)
    assert "only some of its recipients" in result.problem(1)


def test_apprise_stays_out_of_the_monitor_and_the_address_off_the_command_line(monkeypatch):
    code = "import sys, listenstick.monitor.outputs.notify; assert 'apprise' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    calls = []

    def no_memory(*arguments, **options):
        calls.append((arguments, options))
        raise OSError

    monkeypatch.setattr(subprocess, "Popen", no_memory)
    assert "could not run" in sending.send_one("Title", "Body", UNUSED).problem(1)
    assert SECRET not in repr(calls)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (f"urls = '{UNUSED}'", "write a list"),
        (f"urls = [{UNUSED}]", "in quotes"),
        (f"urls = [['{UNUSED}']]", "write a list"),
        (f"url = ['{UNUSED}']", "did you mean 'urls'"),
        (f"'{UNUSED}' = true", "out of place"),
        (f"urls = {{'{UNUSED}' = 1, '{UNUSED}' = 2}}", r"\(at line 2, column \d+\): an address"),
        (f"urls = []\n[mqtt]\nhost = '::1'\nprotocol = '{UNUSED}'", "out of place"),
        (f"urls = ['{UNUSED}', '{UNUSED}']", "address 2 repeats address 1"),
        (f'urls = ["{UNUSED}\\n"]', "address 1 holds a line break"),
        ("urls = [' ']", "address 1 is empty"),
        (f"urls = {[f'{UNUSED}{n}' for n in range(9)]}", "keep 8 at most"),
        (f"urls = []\n[page]\npassword_hash = '{SECRET}'", "setup --page"),
    ],
)
def test_a_slip_is_named_and_the_address_is_not(keys, words):
    with pytest.raises(InputError, match=words) as caught:
        config_of(f"[notify]\n{keys}")
    assert SECRET not in str(caught.value)


def test_a_printed_config_holds_no_secret():
    config = config_of(
        f"[page]\npassword_hash = 'pbkdf2:sha256:1$salt${SECRET}'\n[notify]\nurls = ['{UNUSED}']"
    )
    assert SECRET not in f"{config} {config!r} {pretty_repr(config)}"
