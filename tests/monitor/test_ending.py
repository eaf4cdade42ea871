"""Only hearing the bearing well and finding it sound ends an alarm. So does a person."""

import random
from dataclasses import replace

import pytest

from listenstick.monitor.control import status_of
from listenstick.monitor.history import FILE_NAME, open_history
from listenstick.monitor.outputs.modbus import registers
from listenstick.monitor.pins import pin_levels
from listenstick.progress import DAY_S
from listenstick.results import Finding, Line
from monitor_parts import NOON, UNLATCHED, WINDOW, FedMonitor
from servers import until

DAMAGE = "d" * 10
TWO = '[[array]]\nname = "a"\n[[array]]\nname = "b"\n'
YEAR_S = 365 * DAY_S


def louder(db):
    return replace(WINDOW, samples=WINDOW.samples * 10 ** (db / 20))


def outer(line_db):
    return (Finding("outer", 107.5, lines=(Line("outer", 1, 107.5, 107.5, line_db),)),)


@pytest.mark.parametrize(
    "poorly", [{"window": louder(20)}, {"window": louder(-20)}, {"rpm": 1470.0}]
)
def test_an_ok_in_other_noise_or_at_another_speed_ends_nothing_even_after_a_restart(
    tmp_path, poorly
):
    with FedMonitor(tmp_path) as fed:
        fed.hear(DAMAGE)
        assert fed.hear("o" * 30, **poorly) == "d" * 30
        assert "could go unheard" in fed.view().status.shown.reason
    with FedMonitor(tmp_path) as fed:
        assert fed.hear("o" * 30, **poorly) == "d" * 30
        assert fed.hear("o" * 10, window=louder(1)) == "d" * 9 + "o"


def test_noise_that_rises_slowly_until_it_masks_the_fault_ends_nothing():
    fed = FedMonitor()
    for db in range(12):
        fed.hear(DAMAGE if db < 6 else "w" * 11, window=louder(db))
    assert fed.hear("o" * 30, window=louder(12)) == "d" * 30


@pytest.mark.parametrize(("strong", "shown"), [(True, "d"), (False, "w")])
def test_damage_stands_while_its_lines_are_as_tall_whoever_else_could_own_them(strong, shown):
    fed = FedMonitor()
    fed.hear(DAMAGE)
    assert fed.hear("w" * 30, findings=(replace(outer(25)[0], strong=strong),))[-1] == shown


def test_a_loud_neighbours_warning_ends_when_the_machine_is_heard_as_before():
    fed = FedMonitor()
    fed.hear("o")
    assert fed.hear("k" * 6, window=louder(20))[-1] == "w"
    assert fed.hear("o" * 10)[-1] == "o"


@pytest.mark.parametrize(
    ("letter", "findings"), [("k", ()), ("w", (replace(outer(6)[0], since_baseline=True),))]
)
@pytest.mark.parametrize("velocity_mm_s", [None, 1.0])
def test_what_only_a_baseline_found_does_not_end_for_want_of_a_comparison(
    tmp_path, letter, findings, velocity_mm_s
):
    with FedMonitor(tmp_path) as fed:
        fed.hear("o", health_db=0.0)
        assert fed.hear(letter * 6, health_db=9.0, findings=findings)[-1] == "w"
    with FedMonitor(tmp_path) as fed:
        assert fed.hear("o" * 30, velocity_mm_s=velocity_mm_s) == "w" * 30
        assert fed.hear("o" * 10, health_db=0.0) == "w" * 9 + "o"


def test_a_departure_ends_with_no_baseline_once_the_level_is_back():
    fed = FedMonitor()
    fed.hear("o", health_db=0.0)
    fed.hear("k" * 6, window=louder(9), health_db=9.0)
    assert fed.hear("o" * 30, window=louder(8)) == "w" * 30
    assert fed.hear("o" * 10) == "w" * 9 + "o"


@pytest.mark.parametrize(("near", "far"), ["ab", "ba"])
def test_only_the_array_that_heard_the_fault_can_end_the_alarm(tmp_path, near, far):
    def both(fed, letters, lost=False):
        fed.hear(letters[0], array=near, seconds=1.5, lost=lost)
        return fed.hear(letters[1], array=far, seconds=1.5)

    with FedMonitor(tmp_path, TWO) as fed:
        assert [both(fed, "do") for _ in range(25)][-1] == "d"
        script = (
            ["uo"] * 30 + ["uk"] * 30 + ["uo"] * 30
        )  # the far one's own knocks count for nothing
        assert {both(fed, letters, lost=True) for letters in script} == {"d"}
    with FedMonitor(tmp_path, TWO) as fed:
        assert fed.hear("o" * 30, array=far) == "d" * 30
        assert [both(fed, "oo") for _ in range(25)][-1] == "o"


def test_an_ok_lapses_when_no_window_follows():
    fed, shown = FedMonitor(), ""
    fed.hear("o")
    for _ in range(4):
        fed.steady += 5
        fed.monitor.post()
        shown += fed.view().status.shown.state[0]
    assert shown == "oouu"
    assert fed.view().status.shown.cause == "stale"
    assert fed.hear("o") == "o"


def test_an_array_whose_windows_cease_does_not_silence_the_other():
    fed = FedMonitor(toml=TWO)
    fed.hear("o", array="a")
    assert fed.hear("d" * 15, array="b")[-1] == "d"


def test_a_name_that_changes_in_case_or_spacing_keeps_its_alarm_and_its_trend(tmp_path):
    with FedMonitor(tmp_path, names=("drive end",)) as fed:
        fed.hear("d" * 40, "drive end", health_db=5.0)
    for _ in range(2):
        with FedMonitor(tmp_path, names=("Drive  end",)) as fed:
            (view,) = fed.store.snapshot().bearings
            assert (view.status.shown.bearing, view.status.shown.state) == ("Drive  end", "damage")
            assert len(view.trend.points) == 2
            assert not fed.store.snapshot().instrument.problems


def test_an_alarm_whose_bearing_leaves_the_config_keeps_the_relay_until_a_person_ends_it(tmp_path):
    with FedMonitor(tmp_path, names=("de", "fan")) as fed:
        fed.hear(DAMAGE)
    with FedMonitor(tmp_path, names=("typo",)) as fed:
        fed.hear("o" * 20, "typo")
        snapshot = fed.store.snapshot()
        assert [view.name for view in snapshot.bearings] == ["typo", "de"]
        assert pin_levels(snapshot)["relay"]
        assert registers(snapshot)[3] == 4
        assert "'de'" in snapshot.instrument.problems[0]
    with FedMonitor(tmp_path, names=("typo",)) as fed:
        fed.hear("o", "typo")
        fed.command("replaced", "de")
        assert pin_levels(fed.store.snapshot())["ok_lamp"]
        assert not fed.store.snapshot().instrument.problems
    with open_history(tmp_path) as history:
        assert set(history.saved_states()) == {"typo"}


@pytest.mark.parametrize("is_set", [True, False])
def test_a_shelf_set_by_a_clock_a_year_ahead_lasts_no_longer_for_it(tmp_path, is_set):
    with FedMonitor(tmp_path, wall=NOON + YEAR_S) as fed:
        fed.hear(DAMAGE)
        fed.command("shelve", seconds=60)
    with FedMonitor(tmp_path, is_set=is_set) as fed:
        fed.is_set = True
        fed.hear("d" * 19)
        assert fed.view().status.shelved
        assert fed.view().since <= NOON
        fed.hear("dd")
        assert not fed.view().status.shelved


def test_damage_that_is_still_weakly_heard_outlasts_a_restart_and_an_acknowledgement(tmp_path):
    with FedMonitor(tmp_path, "[alarm]") as fed:
        fed.hear(DAMAGE + "w" * 12)
    with FedMonitor(tmp_path, "[alarm]") as fed:
        fed.command("acknowledge")
        assert fed.hear("u" * 5 + "o" * 10) == "d" * 15
        fed.command("acknowledge")
        assert fed.hear("o") == "o"


@pytest.mark.parametrize("noticed", [True, False])
def test_a_start_with_an_unreadable_history_loses_no_shelf_and_repeats_no_event(tmp_path, noticed):
    with FedMonitor(tmp_path) as fed:
        outbox = fed.store.outbox("mqtt")
        fed.hear((DAMAGE + "o" * 10) * 3)
        outbox.delivered(outbox.pending()[-1])
        fed.command("shelve", seconds=3600)
        waiting = outbox.pending()
    path = tmp_path / FILE_NAME
    away = path.rename(tmp_path / "away")
    path.symlink_to(tmp_path)  # which no user can open as a file
    with FedMonitor(tmp_path, wall=NOON + 200) as fed:
        outbox = fed.store.outbox("mqtt")
        fed.hear("w" * 5)
        fed.recorder.flush()
        until(fed.recorder._queue.empty)
        away.replace(path)
        if noticed:
            fed.recorder.flush()
            until(lambda: fed.recorder.found_late and not fed.recorder.problem)
            fed.hear("w")
            assert fed.view().status.shelved
            with open_history(tmp_path) as history:
                assert outbox.pending() == history.events(alarms_only=True, last=2)
    with FedMonitor(tmp_path, wall=NOON + 400) as fed:
        assert (fed.view().status.shown.state, fed.view().status.shelved) == ("warning", True)
        shelved, raised = fed.store.outbox("mqtt").pending()
        assert ([shelved], raised.kind) == (waiting, "raised")


def test_an_alarm_has_one_start(tmp_path):
    with FedMonitor(tmp_path) as fed:
        fed.hear("w" * 5)
        began = fed.view().since
        fed.hear(DAMAGE + "w" * 10 + "s" + DAMAGE)
    with FedMonitor(tmp_path, wall=NOON + 30 * DAY_S) as fed:
        assert fed.hear("w" * 10)[-1] == "w"
        assert fed.view().since == began == NOON + 15
        assert "first heard 30 days ago" in fed.view().status.shown.reason
        fed.hear("o" * 10 + "w" * 5)
        assert fed.view().since == NOON + 30 * DAY_S + 75


def test_a_steady_fault_and_one_that_then_doubles_get_different_advice(tmp_path):
    def days(fed, count, line_db):
        for _ in range(4 * count):
            fed.steady += 6 * 3600
            fed.hear("ddd", findings=outer(line_db))
        return fed.view().progress.course, fed.view().status.shown.advice

    with FedMonitor(tmp_path) as fed:
        new, steady = days(fed, 2, 20), days(fed, 38, 20)
    with FedMonitor(tmp_path, wall=NOON + 40 * DAY_S + 3600) as fed:
        assert fed.view().progress.course == "steady"
        growing = days(fed, 2, 32)
        assert fed.view().progress.rise_db == pytest.approx(6)
        assert any(e.kind == "changed" and "Growing: up" in e.text for e in fed.events)
    assert [course for course, _ in (new, steady, growing)] == ["new", "steady", "growing"]
    assert len({advice for _, advice in (new, steady, growing)}) == 3
    (stopped,) = status_of(tmp_path)["bearings"]
    assert (stopped["progress"]["course"], stopped["advice"]) == growing


@pytest.mark.parametrize("seed", range(4))
def test_no_alarm_ends_without_good_windows_or_a_person(tmp_path, seed):
    """Only array `a` can hear the fault, and only in the usual noise."""
    rng, level, good, wall, endings = random.Random(seed), 0, 0, NOON, 0
    toml = TWO + UNLATCHED
    for _ in range(8):
        wall += rng.choice((10, -YEAR_S, YEAR_S))
        with FedMonitor(tmp_path, toml, wall=wall, is_set=rng.random() < 0.5) as fed:
            for _ in range(8):
                case = rng.choice(("fault", "fault", "sound", "stop", "loud", "faint", "lost"))
                letter = {"fault": rng.choice("wd"), "stop": "s", "lost": "u"}.get(case, "o")
                window = louder({"loud": 20, "faint": -20}.get(case, rng.uniform(-1, 1)))
                if rng.random() < 0.2:
                    fed.offset += rng.choice((-YEAR_S, 3600, YEAR_S))
                for _ in range(rng.choice((2, 12))):
                    fed.hear("s" if letter == "s" else "o", array="b", seconds=0)
                    now = fed.hear(letter, array="a", window=window, lost=case == "lost")
                    if case in ("fault", "sound"):
                        good = 0 if "wd".find(letter) + 1 >= level else good + 1
                    before, level = level, "wd".find(now) + 1
                    if level < before:
                        assert case in ("fault", "sound")
                        assert good >= 10
                        endings += 1
                if level and rng.random() < 0.05:
                    fed.command(rng.choice(("false", "replaced")))
                    level = 0
    assert endings
