"""Latching, the operator's commands, several arrays, and what survives a restart."""

import random

import pytest

from listenstick.errors import InputError
from listenstick.monitor.history import FILE_NAME
from listenstick.results import Direction
from monitor_parts import NOON, FedMonitor
from servers import until

LATCH = "[alarm]\nlatch = true"
DAMAGE = "d" * 10
TWO = '[[array]]\nname = "a"\n[[array]]\nname = "b"\n'


def test_an_alarms_life_in_events():
    fed = FedMonitor()
    fed.hear("oo" + DAMAGE + "w" * 10 + "o" * 10)
    told = [(event.kind, event.verdict.state) for event in fed.events if event.bearing]
    assert told == [
        ("state", "ok"),
        ("state", "unknown"),
        ("raised", "warning"),
        ("raised", "damage"),
        ("changed", "warning"),
        ("cleared", "ok"),
    ]


def test_a_problem_is_logged_as_it_comes_and_goes_and_ending_mends_none():
    fed = FedMonitor()
    told = [
        fed.monitor.post(problems) for problems in (["Deaf.", "Deaf."], ["Deaf."], [], ["Deaf."])
    ]
    told.append(fed.monitor.finish())
    texts = [event.text for events in told for event in events]
    assert texts == ["Deaf.", "No longer so: Deaf.", "Deaf.", "Stopped."]


def test_two_faults_that_swap_places_are_news_once():
    fed = FedMonitor()
    fed.hear(DAMAGE + "iiiiidddddiiiii" * 5)
    assert fed.kinds == ["raised", "raised", "changed"]


def test_a_latch_holds_the_worst_until_it_is_acknowledged():
    fed = FedMonitor(toml=LATCH)
    assert fed.hear(DAMAGE + "o" * 50 + "s" * 50 + "u" * 50 + "w" * 10)[9:] == "d" * 161
    shown = fed.view().status.shown
    assert (shown.faults, shown.reason.count("Strong.")) == (("outer",), 1)
    assert not fed.view().status.latched  # a weak fault is still heard
    fed.command("acknowledge")
    assert fed.hear("w" + "o" * 50) == "d" * 51
    status = fed.view().status
    assert (status.latched, status.acknowledged) == (True, True)
    assert "was the bearing replaced?" in status.shown.reason
    fed.command("acknowledge")
    assert fed.hear("o") == "o"


def test_acknowledging_ends_no_alarm_that_is_heard_and_a_worse_one_is_new():
    fed = FedMonitor(toml=LATCH)
    fed.hear("w" * 5)
    fed.command("acknowledge")
    assert fed.hear("w") == "w"
    assert fed.view().status.acknowledged
    assert fed.hear(DAMAGE + "o" * 30)[-1] == "d"
    assert not fed.view().status.acknowledged


@pytest.mark.parametrize(("toml", "after"), [(LATCH, "d"), ("", "o")])
def test_an_alarm_survives_a_power_cut(tmp_path, toml, after):
    first = FedMonitor(tmp_path, toml)
    first.hear(DAMAGE, direction=Direction(60.0, 10.0, 3.0, "array"))
    with FedMonitor(tmp_path, toml, wall=0, is_set=False) as fed:  # the first was never closed
        status = fed.view().status
        assert (status.shown.state, status.shown.lines) == (
            "damage",
            first.view().status.shown.lines,
        )
        assert status.directions[0].azimuth_deg == 60
        assert fed.hear("u" * 50 + "o" * 10) == "d" * 59 + after
    first.recorder.close()


def test_a_latched_alarm_returns_from_a_history_that_could_not_be_opened_at_the_start(tmp_path):
    with FedMonitor(tmp_path, LATCH) as fed:
        fed.hear(DAMAGE + "o" * 20)
    path = tmp_path / FILE_NAME
    away = path.rename(tmp_path / "away")
    path.symlink_to(tmp_path)  # which no user can open as a file
    with FedMonitor(tmp_path, LATCH) as fed:
        assert fed.hear("o") == "u"
        assert fed.store.snapshot().instrument.problems
        away.replace(path)
        fed.recorder.flush()
        until(lambda: not fed.recorder.problem)
        assert fed.hear("o") == "d"
    with FedMonitor(tmp_path, LATCH) as fed:
        assert fed.view().status.latched


def test_a_shelf_runs_out_by_elapsed_time_whatever_the_clock_does():
    for jump_s in (0, 10**8, -(10**8)):
        fed = FedMonitor(is_set=False)
        fed.hear(DAMAGE)
        fed.command("shelve", seconds=60)
        fed.offset += jump_s
        assert fed.hear("d" * 19) == "d" * 19
        assert fed.view().status.shelved
        fed.hear("d")
        assert not fed.view().status.shelved
        assert fed.kinds[-1] == "unshelved"


def test_a_shelf_outlasts_a_reboot_and_ends_when_the_right_time_is_known(tmp_path):
    with FedMonitor(tmp_path) as fed:
        fed.command("shelve", seconds=3600)
    with FedMonitor(tmp_path, wall=0, is_set=False) as fed:
        assert fed.view().status.shelved
        fed.offset, fed.is_set = NOON + 7200, True
        fed.hear("o")
        assert not fed.view().status.shelved


def test_a_false_alarm_ends_at_once_and_a_true_one_comes_back():
    fed = FedMonitor(toml=LATCH)
    fed.hear(DAMAGE)
    raised = fed.events[-1]
    fed.command("false", note="a grinder")
    marked = next(event for event in fed.events if event.kind == "false")
    assert marked.text.startswith(f"Alarm {raised.id} was marked as false.")
    assert marked.text.endswith(" Note: a grinder")
    assert fed.hear("o" + "d" * 5 + "o" * 10) == "ouuuuw" + "w" * 10


def test_a_replaced_bearing_starts_afresh(tmp_path):
    with FedMonitor(tmp_path, LATCH) as fed:
        fed.hear("d" * 100, health_db=12.0)
        fed.command("shelve", seconds=3600)
        fed.command("replaced")
        assert fed.hear("o" * 40, health_db=1.0) == "o" * 40
        assert not fed.view().status.shelved
    with FedMonitor(tmp_path, LATCH) as fed:
        assert {db for _, db in fed.view().trend.points} == {1.0}


def test_a_new_baseline_restarts_the_trend_also_over_a_restart(tmp_path):
    for digest, points in (("a", 0), ("a", 5), ("b", 0)):
        with FedMonitor(tmp_path) as fed:
            fed.monitor.use("model", digest)
            fed.monitor.post()
            assert len(fed.view().trend.points) == points
            fed.hear("o" * 100, health_db=3.0)


@pytest.mark.parametrize(
    ("action", "bearing", "says"),
    [
        ("acknowledge", "fan", "no alarm waits"),
        ("false", "fan", "no alarm to mark"),
        ("forget", None, "nothing of the kind was taught"),
        ("unshelve", None, "nothing is shelved"),
        ("replaced", None, "say which bearing is meant: 'de' or 'fan'"),
        ("shelve", "pump", "there is no bearing 'pump'"),
    ],
)
def test_a_command_that_cannot_be_meant_changes_nothing(action, bearing, says):
    fed = FedMonitor(names=("de", "fan"))
    fed.hear(DAMAGE)
    before = fed.store.snapshot()
    with pytest.raises(InputError, match=says):
        fed.command(action, bearing)
    fed.monitor.post()
    assert fed.store.snapshot() == before
    fed.command("acknowledge", " DE ")


def test_two_arrays_do_not_count_one_blow_twice_nor_raise_sooner():
    fed = FedMonitor(toml=TWO)
    shown = [fed.hear(letter, array=array, seconds=8) for letter in "odooo" for array in "ab"]
    assert "w" not in shown
    fed = FedMonitor(toml=TWO)
    shown = [fed.hear("d", array=array) for _ in range(10) for array in "ab"]
    assert "".join(shown[::2]) == FedMonitor().hear(DAMAGE)


@pytest.mark.parametrize(("lost", "left"), ["ab", "ba"])
def test_losing_one_array_leaves_the_other_working(lost, left):
    fed = FedMonitor(toml=TWO)
    fed.hear("o", array="a")
    fed.hear("o", array="b")
    assert fed.hear("u", array=lost, lost=True) == "o"
    assert fed.hear("o", array=left) == "o"
    assert fed.hear("u", array=left, lost=True) == "u"
    assert fed.hear(DAMAGE, array=left)[-1] == "d"


def test_a_direction_is_kept_through_windows_that_find_none():
    fed = FedMonitor()
    fed.hear("d", direction=Direction(200.0, 10.0, 3.0, "array"))
    fed.hear(DAMAGE)
    assert fed.view().status.shown.direction.azimuth_deg == 200
    fed.hear("o" * 40 + DAMAGE)
    assert fed.view().status.directions == ()


def test_an_outbox_holds_what_was_not_delivered_over_a_restart(tmp_path):
    with FedMonitor(tmp_path) as fed:
        fed.hear(DAMAGE + "o" * 10)  # before there was a receiver
    with FedMonitor(tmp_path) as fed:
        outbox = fed.store.outbox("mqtt")
        assert outbox.pending() == []
        fed.hear(DAMAGE + "o" * 10)
        first, *rest = outbox.pending()
        outbox.delivered(first)
    with FedMonitor(tmp_path) as fed:
        assert fed.store.outbox("mqtt").pending() == rest
        assert [event.kind for event in rest] == ["raised", "cleared"]


@pytest.mark.parametrize("change", ["none", "on the page", "rpm = 900", 'designation = "6310"'])
def test_a_warning_that_is_now_heard_otherwise_waits_for_a_person_over_restarts(tmp_path, change):
    def config(*changed):
        keys = {"name": 'name = "de"', "rpm": "rpm = 1800", "designation": 'designation = "6205"'}
        return "\n".join(["[[bearing]]", *(keys | {c.split()[0]: c for c in changed}).values()])

    after = config(*[change] * ("=" in change))
    with FedMonitor(tmp_path, config()) as fed:
        fed.hear("w" * 10)
    with FedMonitor(tmp_path, after) as fed:
        if change == "on the page":
            fed.monitor.hold_alarms()
    with FedMonitor(tmp_path, after) as fed:
        assert fed.hear("o" * 20)[-1] == ("o" if change == "none" else "w")
        if change != "none":
            fed.command("acknowledge")
        assert fed.hear("o" + "w" * 10 + "o" * 20)[::30] == "oo"


def test_promises_hold_through_any_windows_commands_and_restarts(tmp_path):
    rng = random.Random(0)
    waiting, restarts = 0, 0  # the worst alarm that nobody has answered
    for _ in range(12):
        with FedMonitor(tmp_path, LATCH) as fed:
            restarts += bool(waiting)
            for _ in range(8):
                letter = rng.choice("owddius")
                for _ in range(rng.choice((1, 6, 12))):
                    now = fed.hear(letter)
                    level = "wd".find(now) + 1
                    assert level >= waiting
                    assert now != "o" or letter == "o"
                    status = fed.view().status
                    waiting = level if now == "d" or not status.acknowledged else 0
                if waiting and rng.random() < 0.15:
                    answerable = status.latched or not status.acknowledged
                    action = rng.choice(("false", "replaced", *["acknowledge"] * answerable))
                    fed.command(action)
                    waiting *= action == "acknowledge" and now == "d" and not status.latched
    assert restarts > 2
