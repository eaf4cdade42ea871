"""A monitor or a route beside a machine that is empty, at work, flooded and stopped."""

import numpy as np
import pytest

from listenstick.config import AlarmConfig
from listenstick.follow import learner
from listenstick.follow.alarm import Alarm
from listenstick.follow.hearing import AlarmConditions, Hearing, heard_well
from listenstick.follow.persistence import in_seconds, in_visits
from listenstick.machine.types import MachineType
from listenstick.results import Finding, Line, Sound, State, Verdict

SCREEN = 'designation = 6205\nmachine_type = "screen"'
COMPRESSOR = 'designation = 6205\nmachine_type = "reciprocating"'


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(learner, "USABLE_S", 30.0)


@pytest.fixture
def screen(sounds):
    def sound(seconds, work_db=None, faults=None, **traits):
        traits |= {"machine_type": MachineType.SCREEN, "sounds": {"shaft": 5}, "gain": 0.001}
        traits.setdefault("exciter_db", 25)
        return sounds.machine(seconds, faults, rpm=900, work_db=work_db, **traits)

    return sound


@pytest.mark.parametrize("first_db", [None, 22])
def test_every_feed_is_ok_whichever_was_learned_first(watched, screen, first_db):
    monitor = watched("[alarm]\ndeparture_after_s = 5", rpm=900, bearing=SCREEN)
    monitor.hear(screen(60, first_db))
    assert monitor.replay.analyser.pipeline.learner.baseline
    feeds = screen(25, 22, feed_per_s=40), screen(45), screen(25, 28, feed_per_s=3000), screen(25)
    assert set(monitor.hear(*feeds)) == {"o"}
    monitor.hear(screen(45, 22, {"outer": 12}))
    assert monitor.status.shown.faults == ("outer",)


@pytest.mark.parametrize("works_db", [(None, None, None, 22, 28), (28, 28, 28, None, 22)])
def test_every_feed_is_ok_on_a_route_whichever_was_visited_first(route, screen, works_db):
    point = route(f"rpm = 900\n{SCREEN}")
    point.visit(*(screen(10, db, build=2) for db in works_db))
    point.visit(screen(10, 22, {"outer": 12}, build=2))
    *sound, faulty = point.listed()["visits"]
    assert {visit["state"] for visit in sound} == {"ok"}
    assert faulty["faults"] == ["outer"]


@pytest.fixture
def overfed(screen):
    """The feed has raised most bands by as much as the exciter's tone has grown."""

    def sound(seconds, grown_db):
        tone = np.cos(2 * np.pi * 15 * np.arange(seconds * 16000) / 16000)
        quiet = screen(seconds, 38, exciter_db=-20, build=1)
        return quiet + 0.001 * 2**0.5 * 10 ** ((25 + grown_db) / 20) * tone

    return sound


def test_a_heavy_feed_does_not_make_an_imbalance_ok(watched, screen, overfed):
    monitor = watched(rpm=900, bearing=SCREEN)
    monitor.hear(screen(60, 22, build=1))
    assert set(monitor.hear(overfed(25, 0))) == {"o"}
    assert set(monitor.hear(overfed(70, 14))[3:]) == {"u"}
    assert monitor.status.shown.cause == "unlearned_load"


def test_an_imbalance_that_was_flagged_is_not_learned_with_the_first_feed(watched, screen, overfed):
    monitor = watched(rpm=900, bearing=SCREEN)
    monitor.hear(screen(50, build=1), screen(15, exciter_db=39, build=1))
    assert monitor.status.heard.conditions == ("imbalance",)
    assert set(monitor.hear(overfed(90, 14))) == {"u"}


def test_tones_that_were_held_back_under_a_feed_do_not_bar_another_speed(
    watched, screen, overfed, sounds
):
    monitor = watched(rpm=[700, 1300], bearing=SCREEN)
    monitor.hear(screen(50, build=1), screen(15, exciter_db=39, build=1), overfed(25, 14))
    assert monitor.status.heard.cause == "unlearned_load"
    traits = {"machine_type": MachineType.SCREEN, "sounds": {"shaft": 5}, "gain": 0.001}
    monitor.hear(sounds.machine(70, rpm=1050, exciter_db=25, build=1, **traits))
    assert len(monitor.replay.analyser.pipeline.learner.baseline.conditions) == 2


def test_a_route_learns_no_taller_tones_under_a_heavy_feed(route, screen, overfed):
    point = route(f"rpm = 900\n{SCREEN}")
    point.visit(screen(10, 22, build=1), overfed(10, 19), overfed(10, 19), overfed(10, 0))
    states = [visit["state"] for visit in point.listed()["visits"]]
    assert states == ["ok", "unknown", "unknown", "ok"]


@pytest.fixture
def compressor(sounds):
    """Its valves add much to 1×."""

    def sound(seconds, work_db=None, shaft_db=5, build=1):
        traits = {"machine_type": MachineType.RECIPROCATING, "gain": 0.001, "build": build}
        return sounds.machine(
            seconds, rpm=900, work_db=work_db, sounds={"shaft": shaft_db}, **traits
        )

    return sound


def test_a_compressors_first_load_is_learned_and_is_no_imbalance(watched, compressor):
    monitor = watched("[alarm]\ndeparture_after_s = 5", rpm=900, bearing=COMPRESSOR)
    monitor.hear(compressor(60))
    states = monitor.hear(compressor(70, 22))
    assert set(states) == {"u", "o"}
    assert states.endswith("oo")
    assert monitor.hear(compressor(30, shaft_db=25))[-1] == "w"


def test_a_compressors_heavier_load_is_learned_too(watched, compressor, monkeypatch):
    monitor = watched("[alarm]\ndeparture_after_s = 5", rpm=900, bearing=COMPRESSOR)
    monitor.hear(compressor(50, 12, build=7))
    monkeypatch.setattr(learner, "USABLE_S", 9.0)
    states = monitor.hear(compressor(150, 24, build=7))
    assert ("u" in states, states[-12:]) == (True, "o" * 12)
    assert len(monitor.replay.analyser.pipeline.learner.baseline.conditions) == 2


def test_tones_that_outgrow_a_compressors_load_are_not_learned(watched, compressor):
    monitor = watched("[alarm]\ndeparture_after_s = 5", rpm=900, bearing=COMPRESSOR)
    monitor.hear(compressor(45, 12, build=2))
    assert set(monitor.hear(compressor(70, 18, shaft_db=30, build=2))) == {"u"}
    assert monitor.hear(compressor(30, 12, shaft_db=30, build=2))[-1] == "w"


def test_a_heavier_load_is_no_misalignment(watched, compressor):
    monitor = watched("[alarm]\ndeparture_after_s = 5", rpm=900, bearing=COMPRESSOR)
    monitor.hear(compressor(50, 12, build=0))
    assert set(monitor.hear(compressor(40, 24, build=0))) == {"u"}


def test_a_quieter_twin_does_not_pass_for_a_compressors_part_load(watched, compressor):
    monitor = watched(rpm=900, bearing=COMPRESSOR)
    monitor.hear(compressor(45, build=0), compressor(50, 26, build=0))
    assert set(monitor.hear(compressor(25, 26, build=10) * 10 ** (-15 / 20))) == {"u"}


def test_a_compressor_that_was_taught_unloaded_is_not_ok_with_taller_tones(watched, compressor):
    monitor = watched(rpm=900, bearing=COMPRESSOR, taught=compressor(30))
    assert set(monitor.hear(compressor(70, 22))) == {"u"}
    assert monitor.status.shown.cause == "unlearned_load"


def test_a_route_learns_a_compressors_load(route, compressor):
    point = route(f"rpm = 900\n{COMPRESSOR}")
    point.visit(compressor(10), compressor(10, 30), compressor(10, 30))
    assert [visit["state"] for visit in point.listed()["visits"]] == ["ok", "unknown", "ok"]


def test_a_route_asks_for_a_compressors_speed(route, compressor):
    point = route('machine_type = "reciprocating"')
    point.visit(compressor(6, 22))
    listed = point.listed(exit_code=1)
    assert listed["state"] == "unknown"
    assert "needs its speed" in listed["advice"]


def test_a_stopped_screen_is_not_taken_for_an_empty_one_by_its_neighbour(watched, screen):
    monitor = watched(rpm=900, bearing=SCREEN)
    monitor.hear(screen(60, 22))
    assert "o" not in monitor.hear(screen(25) / 8)


def test_a_far_twin_is_not_the_empty_screen_whose_tones_a_feed_buried(watched, screen):
    monitor = watched(rpm=900, bearing=SCREEN, taught=screen(15, 32, exciter_db=-20, build=1))
    assert set(monitor.hear(screen(15, exciter_db=-20, build=1))) == {"o"}
    assert "o" not in monitor.hear(screen(15, exciter_db=-20, build=2) / 30)


def test_a_roar_that_comes_at_once_is_a_flood_and_one_that_creeps_is_not(watched, screen, sounds):
    def roaring(seconds, db):
        x = screen(seconds)
        return x + sounds.noise(x, db - 25, band_hz=(300, 3000))

    monitor = watched("[alarm]\ndeparture_after_s = 60", rpm=900, bearing=SCREEN)
    states = monitor.hear(screen(70), roaring(90, 15))
    assert ("w" in states, states[-1]) == (False, "o")

    monitor = watched("[alarm]\ndeparture_after_s = 60", rpm=900, bearing=SCREEN)
    creeping = (roaring(110, db) for db in (-4, -2, -1, 0, 1, 2, 3, 4, 5))
    assert monitor.hear(screen(70), *creeping)[-1] == "w"


def test_a_finer_feed_that_hides_a_fault_does_not_end_its_alarm(watched, screen):
    monitor = watched("[alarm]\nlatch = false", rpm=900, bearing=SCREEN)
    monitor.hear(screen(45, 25, {"outer": -10}, feed_per_s=40))
    assert monitor.status.shown.faults == ("outer",)
    assert "o" not in monitor.hear(screen(240, 25, {"outer": -10}, feed_per_s=5000))
    assert monitor.status.heard.state == "ok"
    assert monitor.hear(screen(240, 25, feed_per_s=40))[-1] == "o"


def test_deeper_lulls_excuse_no_louder_sound():
    """An alarm that an older release stored does not say how deep its lulls were."""
    then = AlarmConditions("outer", None, (-50.0,) * 7, ())

    def would_hear(level_db):
        sound = Sound((level_db,) * 7, lulls_depth_db=10)
        return heard_well(
            Hearing("a", Verdict("b", State.OK, "", sound=sound)), then, any_gain=False
        )

    assert (would_hear(-49.0), would_hear(-44.0)) == (True, False)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("persistence", [in_seconds, in_visits])
def test_a_change_of_feed_is_no_growth(order, persistence):
    def heard(line_db, treble_db, depth_db):
        lines = (Line("outer", 1, 107.0, 107.0, line_db),)
        sound = Sound((-30.0,) * 2 + (treble_db,) * 5, fed=True, lulls_depth_db=depth_db)
        findings = (Finding("outer", 107.0, True, lines),)
        return Verdict("b", State.DAMAGE, "", ("outer",), sound=sound, findings=findings)

    alarm = Alarm("b", persistence(AlarmConfig(departure_after_s=60)))
    for verdict in [heard(35, -62.0, 3.3), heard(26, -47.0, 14.5)][::order]:
        urgency = [alarm.update(verdict, 3).shown.urgency for _ in range(60)][-1]
    assert urgency == "plan"


def test_a_fault_that_grows_on_a_screen_turns_urgent(route, screen):
    point = route(f"rpm = 900\n{SCREEN}")
    point.visit(*(screen(16, None, {"outer": db}) for db in (4, 16, 28)))
    assert point.listed()["urgency"] == "urgent"


def test_a_baseline_that_was_taught_under_load_knows_the_empty_screen(watched, screen):
    monitor = watched(rpm=900, bearing=SCREEN, taught=screen(30, 28))
    assert set(monitor.hear(screen(25))) == {"o"}


def test_a_compressors_load_is_work_and_a_hiss_is_not(watched, sounds):
    def compressor(work_db):
        traits = {"machine_type": MachineType.RECIPROCATING, "sounds": {"shaft": 5}, "gain": 0.001}
        return sounds.machine(30, rpm=740, work_db=work_db, build=3, **traits)

    told = SCREEN.replace("screen", "reciprocating")
    monitor, x = watched(rpm=740, bearing=told, taught=compressor(12)), compressor(12)
    assert set(monitor.hear(compressor(24))) == {"o"}
    monitor.hear(x + sounds.noise(x, 3, band_hz=(4500, 7800)))
    assert monitor.status.heard.state.flagged


@pytest.mark.parametrize("build", range(3))
def test_new_impacts_that_keep_no_time_are_no_load_of_a_compressor(watched, sounds, build):
    def compressor():
        traits = {"machine_type": MachineType.RECIPROCATING, "sounds": {"shaft": 5}, "gain": 0.001}
        return sounds.machine(20, rpm=740, work_db=15, build=build, **traits)

    x, rng = compressor(), np.random.default_rng(build)
    ring = np.exp(-np.arange(200) / 25) * np.sin(1.3 * np.arange(200))
    blows = np.convolve((rng.random(x.size) < 0.0025) * rng.lognormal(0, 0.5, x.size), ring, "same")
    told = SCREEN.replace("screen", "reciprocating")
    monitor = watched(rpm=740, bearing=told, taught=compressor())
    monitor.hear(x + 2 * blows * x.std() / blows.std())
    assert monitor.status.heard.state.flagged
    monitor = watched(rpm=740, bearing=told)
    monitor.hear(x + 4 * blows * x.std() / blows.std())
    assert monitor.status.heard.state != "ok"
