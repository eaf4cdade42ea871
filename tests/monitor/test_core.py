"""Latching, the operator's commands, several arrays, and what survives a restart."""

import random

import pytest

from listenstick.errors import InputError
from listenstick.monitor.history import FILE_NAME, open_history
from listenstick.results import Direction
from monitor_parts import NOON, Desk
from servers import until

LATCH = "[alarm]\nlatch = true"
DAMAGE = "d" * 10
TWO = '[[array]]\nname = "a"\n[[array]]\nname = "b"\n'


def test_an_alarms_life_in_events():
    desk = Desk()
    desk.hear("oo" + DAMAGE + "w" * 10 + "o" * 10)
    told = [(event.kind, event.verdict.state) for event in desk.events if event.bearing]
    assert told == [
        ("state", "ok"),
        ("state", "unknown"),
        ("raised", "warning"),
        ("raised", "damage"),
        ("changed", "warning"),
        ("cleared", "ok"),
    ]


def test_a_problem_is_logged_as_it_comes_and_goes_and_ending_mends_none():
    desk = Desk()
    told = [
        desk.monitor.post(problems) for problems in (["Deaf.", "Deaf."], ["Deaf."], [], ["Deaf."])
    ]
    told.append(desk.monitor.finish("Stopped."))
    texts = [event.text for events in told for event in events]
    assert texts == ["Deaf.", "No longer so: Deaf.", "Deaf.", "Stopped."]


def test_two_faults_that_swap_places_are_news_once():
    desk = Desk()
    desk.hear(DAMAGE + "iiiiidddddiiiii" * 5)
    assert desk.kinds == ["raised", "raised", "changed"]


def test_a_latch_holds_the_worst_until_it_is_acknowledged():
    desk = Desk(toml=LATCH)
    assert desk.hear(DAMAGE + "o" * 50 + "s" * 50 + "u" * 50 + "w" * 10)[9:] == "d" * 161
    shown = desk.view().status.shown
    assert (shown.faults, shown.reason.count("Strong.")) == (("outer",), 1)
    assert desk.view().status.latched
    desk.command("acknowledge")
    assert desk.hear("w" + "o" * 10) == "w" * 10 + "o"


def test_acknowledging_ends_no_alarm_that_is_heard_and_a_worse_one_is_new():
    desk = Desk(toml=LATCH)
    desk.hear("w" * 5)
    desk.command("acknowledge")
    assert desk.hear("w") == "w"
    assert desk.view().status.acknowledged
    assert desk.hear(DAMAGE + "o" * 30)[-1] == "d"
    assert not desk.view().status.acknowledged


@pytest.mark.parametrize(("toml", "after"), [(LATCH, "d"), ("", "o")])
def test_an_alarm_survives_a_power_cut(tmp_path, toml, after):
    first = Desk(tmp_path, toml)
    first.hear(DAMAGE, direction=Direction(60.0, 10.0, 3.0, "array"))
    with Desk(tmp_path, toml, wall=0, is_set=False) as desk:  # the first was never closed
        status = desk.view().status
        assert (status.shown.state, status.shown.lines) == (
            "damage",
            first.view().status.shown.lines,
        )
        assert status.directions[0].azimuth_deg == 60
        assert desk.hear("u" * 50 + "o" * 10) == "d" * 59 + after
    first.recorder.close()


def test_a_latched_alarm_returns_from_a_history_that_could_not_be_opened_at_the_start(tmp_path):
    with Desk(tmp_path, LATCH) as desk:
        desk.hear(DAMAGE + "o" * 20)
    path = tmp_path / FILE_NAME
    away = path.rename(tmp_path / "away")
    path.symlink_to(tmp_path)  # which no user can open as a file
    with Desk(tmp_path, LATCH) as desk:
        assert desk.hear("o") == "o"
        assert desk.store.snapshot().instrument.problems
        away.replace(path)
        desk.recorder.flush()
        until(lambda: not desk.recorder.problem)
        assert desk.hear("o") == "d"
    with Desk(tmp_path, LATCH) as desk:
        assert desk.view().status.latched


def test_an_alarm_is_kept_while_its_bearing_is_out_of_the_config(tmp_path):
    with Desk(tmp_path, names=("de", "fan")) as desk:
        desk.hear(DAMAGE)
    with Desk(tmp_path, names=("typo",)) as desk:
        assert any("'de'" in event.text for event in desk.events)
    with open_history(tmp_path) as history:
        assert set(history.saved_states()) == {"de", "typo"}
    with Desk(tmp_path) as desk:
        assert desk.view().status.shown.state == "damage"


def test_a_shelf_runs_out_by_elapsed_time_whatever_the_clock_does():
    for jump_s in (0, 10**8, -(10**8)):
        desk = Desk(is_set=False)
        desk.hear(DAMAGE)
        desk.command("shelve", seconds=60)
        desk.offset += jump_s
        assert desk.hear("d" * 19) == "d" * 19
        assert desk.view().status.shelved
        desk.hear("d")
        assert not desk.view().status.shelved
        assert desk.kinds[-1] == "unshelved"


def test_a_shelf_outlasts_a_reboot_and_ends_when_the_right_time_is_known(tmp_path):
    with Desk(tmp_path) as desk:
        desk.command("shelve", seconds=3600)
    with Desk(tmp_path, wall=0, is_set=False) as desk:
        assert desk.view().status.shelved
        desk.offset, desk.is_set = NOON + 7200, True
        desk.hear("o")
        assert not desk.view().status.shelved


def test_a_false_alarm_ends_at_once_and_a_true_one_comes_back():
    desk = Desk(toml=LATCH)
    desk.hear(DAMAGE)
    raised = desk.events[-1]
    desk.command("false", note="a grinder")
    marked = next(event for event in desk.events if event.kind == "false")
    assert marked.text == f"Alarm {raised.id} was marked as false. Note: a grinder"
    assert desk.hear("o" + "d" * 5 + "o" * 10) == "ouuuuw" + "w" * 10


def test_a_replaced_bearing_starts_afresh(tmp_path):
    with Desk(tmp_path, LATCH) as desk:
        desk.hear("d" * 100, health_db=12.0)
        desk.command("shelve", seconds=3600)
        desk.command("replaced")
        assert desk.hear("o" * 40, health_db=1.0) == "o" * 40
        assert not desk.view().status.shelved
    with Desk(tmp_path, LATCH) as desk:
        assert {db for _, db in desk.view().trend.points} == {1.0}


def test_a_new_baseline_restarts_the_trend_also_over_a_restart(tmp_path):
    for digest, points in (("a", 0), ("a", 5), ("b", 0)):
        with Desk(tmp_path) as desk:
            desk.monitor.use("model", digest)
            desk.monitor.post()
            assert len(desk.view().trend.points) == points
            desk.hear("o" * 100, health_db=3.0)


@pytest.mark.parametrize(
    ("action", "bearing", "says"),
    [
        ("acknowledge", "fan", "no alarm waits"),
        ("false", "fan", "no alarm to mark"),
        ("unshelve", None, "nothing is shelved"),
        ("replaced", None, "say which bearing is meant: 'de' or 'fan'"),
        ("shelve", "pump", "there is no bearing 'pump'"),
    ],
)
def test_a_command_that_cannot_be_meant_changes_nothing(action, bearing, says):
    desk = Desk(names=("de", "fan"))
    desk.hear(DAMAGE)
    before = desk.store.snapshot()
    with pytest.raises(InputError, match=says):
        desk.command(action, bearing)
    desk.monitor.post()
    assert desk.store.snapshot() == before
    desk.command("acknowledge", " DE ")


def test_two_arrays_do_not_count_one_blow_twice_nor_raise_sooner():
    desk = Desk(toml=TWO)
    shown = [desk.hear(letter, array=array, seconds=8) for letter in "odooo" for array in "ab"]
    assert "w" not in shown
    desk = Desk(toml=TWO)
    shown = [desk.hear("d", array=array) for _ in range(10) for array in "ab"]
    assert "".join(shown[::2]) == Desk().hear(DAMAGE)


@pytest.mark.parametrize(("lost", "left"), ["ab", "ba"])
def test_losing_one_array_leaves_the_other_working(lost, left):
    desk = Desk(toml=TWO)
    desk.hear("o", array="a")
    desk.hear("o", array="b")
    assert desk.hear("u", array=lost, lost=True) == "o"
    assert desk.hear("o", array=left) == "o"
    assert desk.hear("u", array=left, lost=True) == "u"
    assert desk.hear(DAMAGE, array=left)[-1] == "d"


def test_a_direction_is_kept_through_windows_that_find_none():
    desk = Desk()
    desk.hear("d", direction=Direction(200.0, 10.0, 3.0, "array"))
    desk.hear(DAMAGE)
    assert desk.view().status.shown.direction.azimuth_deg == 200
    desk.hear("o" * 40 + DAMAGE)
    assert desk.view().status.directions == ()


def test_an_outbox_holds_what_was_not_delivered_over_a_restart(tmp_path):
    with Desk(tmp_path) as desk:
        desk.hear(DAMAGE + "o" * 10)  # before there was a receiver
    with Desk(tmp_path) as desk:
        outbox = desk.store.outbox("mqtt")
        assert outbox.pending() == []
        desk.hear(DAMAGE + "o" * 10)
        first, *rest = outbox.pending()
        outbox.delivered(first)
    with Desk(tmp_path) as desk:
        assert desk.store.outbox("mqtt").pending() == rest
        assert [event.kind for event in rest] == ["raised", "cleared"]


def test_promises_hold_through_any_windows_commands_and_restarts(tmp_path):
    rng = random.Random(0)
    waiting, restarts = 0, 0  # the worst alarm that nobody has answered
    for _ in range(12):
        with Desk(tmp_path, LATCH) as desk:
            restarts += bool(waiting)
            for _ in range(8):
                letter = rng.choice("owddius")
                for _ in range(rng.choice((1, 6, 12))):
                    now = desk.hear(letter)
                    level = "wd".find(now) + 1
                    assert level >= waiting
                    assert now != "o" or letter == "o"
                    waiting = 0 if desk.view().status.acknowledged else level
                if waiting and rng.random() < 0.3:
                    desk.command(rng.choice(("acknowledge", "false", "replaced")))
                    waiting = 0
    assert restarts > 2
