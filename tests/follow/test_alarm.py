import random
from dataclasses import replace

import pytest

from listenstick.config import AlarmConfig
from listenstick.follow.alarm import Alarm
from listenstick.follow.persistence import in_seconds
from listenstick.monitor.history.forms import SavedAlarmState, saved_state_from, saved_state_json
from listenstick.results import Cause, Line, Sound, State, Verdict

LINE = Line("inner", 1, 162.0, 161.5, 20.0)
HEARD = {
    "o": Verdict("de", State.OK, "Quiet.", rpm=1790.0),
    "w": Verdict("de", State.WARNING, "Weak.", ("inner",), lines=(LINE,)),
    "d": Verdict("de", State.DAMAGE, "Strong.", ("inner",), lines=(LINE,), advice="Replace it."),
    "b": Verdict("de", State.DAMAGE, "Strong ball.", ("ball",)),
    "k": Verdict("de", State.WARNING, "A knock."),
    "u": Verdict("de", State.UNKNOWN, "Silence."),
    "f": Verdict("de", State.UNKNOWN, "Faint.", cause=Cause.FAINT_FAMILY),
    "s": Verdict("de", State.STOPPED, "Stopped."),
}


def statuses(script, window_s=3.0, **alarm):
    machine = Alarm("de", in_seconds(AlarmConfig(**{"latch": False} | alarm)))
    return [machine.update(HEARD[letter], window_s) for letter in script]


def shown(script, window_s=3.0, **alarm):
    return "".join(status.shown.state[0] for status in statuses(script, window_s, **alarm))


def test_it_starts_unknown():
    assert Alarm("de", in_seconds(AlarmConfig())).status.shown.state is State.UNKNOWN


@pytest.mark.parametrize("window_s", [3, 8, 80])
def test_a_blow_across_two_windows_raises_nothing_and_is_not_green(window_s):
    assert shown("ooddoo", window_s) == "oouuoo"


def test_a_suspicion_names_no_fault_but_says_what_was_heard():
    (status,) = statuses("d")
    assert status.shown.faults == ()
    assert "inner" in status.shown.reason
    assert status.heard == HEARD["d"]


def test_a_strong_fault_is_a_warning_at_15_s_and_damage_at_30_s():
    assert shown("d" * 11) == "uuuu" + "wwwww" + "dd"


def test_a_short_last_window_counts_as_one():
    machine = Alarm("de", in_seconds(AlarmConfig()))
    states = [machine.update(HEARD["d"], seconds).shown.state for seconds in (8, 8, 4)]
    assert states == ["unknown", "unknown", "warning"]


def test_a_weak_fault_never_becomes_damage():
    assert shown("w" * 100)[4:] == "w" * 96


@pytest.mark.parametrize("rpm", [320, 600, 1500, 3000])
def test_a_lasting_fault_is_damage_within_a_minute(rpm):
    window_s = max(3, 80 * 60 / rpm)
    windows = shown("d" * 30, window_s).index("d") + 1
    assert (windows + 1) * window_s <= 60  # the fault may begin just after a window does


def test_a_fault_heard_half_the_time_raises_within_a_minute():
    assert "w" in shown("wo" * 10)


def test_a_warning_stands_while_its_fault_is_still_heard_faintly():
    assert shown("w" * 6 + "ooou" * 20)[-1] != "w"
    assert set(shown("w" * 6 + "ooof" * 20)[6:]) == {"w"}


def test_stray_windows_do_not_add_up():
    assert set(shown("dooo" * 1000)) == {"u", "o"}
    assert set(shown(("kk" + "s" * 200) * 20)) == {"u", "s"}
    assert set(shown(("d" + "u" * 200 + "b" + "u" * 200) * 10)) == {"u"}


@pytest.mark.parametrize("rest", "su")
def test_only_running_time_counts_towards_an_alarm_and_towards_its_end(rest):
    script = ("dd" + rest * 198) * 5 + ("oo" + rest * 198) * 5
    assert shown(script)[1::200] == "uuwwddddd" + "o"


@pytest.mark.parametrize(("latch", "after"), [({}, "do"), ({"latch": True}, "dw")])
def test_damage_latches_by_default_and_a_warning_only_if_asked(latch, after):
    for letter, last in zip("dw", after, strict=True):
        machine = Alarm("de", in_seconds(AlarmConfig(**latch)))
        for each in letter * 10 + "o" * 100:
            machine.update(HEARD[each], 3)
        assert machine.status.shown.state[0] == last


def test_a_fault_raises_though_many_windows_cannot_be_measured():
    assert shown("wu" * 6)[-1] == "w"


def test_clearing_takes_30_quiet_seconds_in_a_row():
    assert shown("d" * 10 + "o" * 9 + "d" + "o" * 11)[9:] == "d" * 20 + "oo"


def test_damage_steps_down_to_a_warning():
    assert shown("d" * 10 + "w" * 11)[9:] == "d" * 10 + "ww"


@pytest.mark.parametrize("letter", "us")
def test_neither_deafness_nor_stopping_clears_an_alarm(letter):
    last = statuses("d" * 10 + letter * 5000 + "o")[-1].shown
    assert (last.state, last.faults, last.lines) == (State.DAMAGE, ("inner",), (LINE,))
    assert last.advice == "Replace it."
    assert "heard before" in last.reason


def test_one_odd_window_does_not_rename_an_alarm_but_a_lasting_change_does():
    named = [status.shown.faults[0] for status in statuses("d" * 10 + "bbbb")[9:]]
    assert named == ["inner", "inner", "inner", "ball", "ball"]


def test_an_alarm_keeps_the_part_that_it_has_named_until_it_ends():
    found = statuses("w" * 5 + "k" * 20 + "o" * 10 + "k" * 5)
    assert (found[24].shown.faults, found[24].shown.reason.count("Earlier")) == (("inner",), 1)
    assert (found[-1].shown.state, found[-1].shown.faults) == ("warning", ())


@pytest.mark.parametrize(
    ("levels_db", "expected"),
    [((15, 12, 9, 9, 9), "uuuuw"), ((9, 12, 15), "uuw"), ((9, 8, 7), "uuw")],
)
def test_a_departure_that_is_dying_away_is_neither_an_alarm_nor_green(levels_db, expected):
    machine = Alarm("de", in_seconds(AlarmConfig()))
    heard = [Verdict("de", State.WARNING, "Departs.", health_db=db) for db in levels_db]
    assert "".join(machine.update(each, 5).shown.state[0] for each in heard) == expected


def test_times_can_be_set():
    assert shown("d" * 5 + "ooo", warning_after_s=1, damage_after_s=12, clear_after_s=1) == (
        "uuwddddo"
    )


def test_promises_hold_for_any_run_of_windows():
    rng = random.Random(0)
    reached = set()
    for _ in range(200):
        script = "".join(rng.choice("oowdbus") * rng.choice((1, 1, 2, 12)) for _ in range(30))
        states = shown(script, rng.uniform(1, 40))
        reached |= set(states)
        for n, (before, now) in enumerate(zip("u" + states, states, strict=False)):
            if now == "o":
                assert script[n] == "o"
            if before in "wd" and script[n] in "us":
                assert now == before
            if now in "wd" and before not in "wd":
                assert script[n] in "wdb"
                assert sum(letter in "wdb" for letter in script[: n + 1]) >= 3
    assert reached == set("owdus")


def test_damage_that_is_heard_again_cannot_be_acknowledged_away():
    alarm = Alarm("de", in_seconds(AlarmConfig()))
    latched = [alarm.update(HEARD[letter], 3).latched for letter in "d" * 10 + "o" * 10 + "d"]
    alarm.acknowledge()
    assert (latched[-2:], alarm.status.shown.state) == ([True, False], State.DAMAGE)


@pytest.mark.parametrize("restart", [False, True])
def test_neither_a_stop_nor_a_restart_makes_damage_no_longer_heard(restart):
    alarm = Alarm("de", in_seconds(AlarmConfig()))
    for letter in "d" * 10 + "o" * 10 + "d" + "s" * 200 * (not restart):
        alarm.update(HEARD[letter], 3)
    if restart:
        text = saved_state_json(SavedAlarmState(standing=alarm.saved()))
        alarm.reset("")
        alarm.restore(saved_state_from(text, None).standing)
    alarm.acknowledge()
    assert (alarm.status.latched, alarm.status.shown.state) == (False, State.DAMAGE)
    assert alarm.update(HEARD["o"], 3).latched


@pytest.mark.parametrize("restart", [False, True])
def test_masking_noise_makes_no_damage_that_came_back_no_longer_heard(restart):
    def hear(script, db):
        for letter in script:
            alarm.update(replace(HEARD[letter], sound=Sound((db,) * 7)), 3)
        return alarm.status

    alarm = Alarm("de", in_seconds(AlarmConfig()))
    hear("d" * 10, -40)
    assert hear("o" * 10, -41).latched
    if restart:
        text = saved_state_json(SavedAlarmState(standing=alarm.saved()))
        alarm.reset("")
        alarm.restore(saved_state_from(text, None).standing)
    hear("dd", -40)
    assert hear("o" * 50, -20).poorly_heard
    alarm.acknowledge()
    assert (alarm.status.latched, alarm.status.shown.state) == (False, State.DAMAGE)
    assert hear("o", -41).latched


@pytest.mark.parametrize(("rpm", "state"), [(1700, "ok"), (1300, "ok"), (1500, "warning")])
def test_an_alarm_ends_at_any_speed_at_which_its_fault_was_heard(rpm, state):
    alarm = Alarm("de", in_seconds(AlarmConfig()))
    for letter, speed in (("w", 1700), ("w", 1300), ("o", rpm)):
        for _ in range(10):
            alarm.update(replace(HEARD[letter], rpm=speed), 3)
        if standing := alarm.saved():  # a restart loses none of them
            text = saved_state_json(SavedAlarmState(standing=standing))
            alarm.reset("")
            alarm.restore(saved_state_from(text, None).standing)
    assert alarm.status.shown.state == state
