"""What a monitor learns by itself, with the first stage's examinations made up."""

import itertools
import random
from functools import cache

import numpy as np
import pytest
import soxr
from msgspec.structs import replace

from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.baseline.file import Layout
from listenstick.diagnosis.baseline.takes import HealthyTake
from listenstick.diagnosis.baseline.tracking import Followed
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.measure import measure
from listenstick.examination import Doubt, Examination, Speed
from listenstick.follow.learner import FROZEN_S, USABLE_S, Learned, Learner
from listenstick.follow.live_baseline import LiveBaseline
from listenstick.machine.bearing import Bearing
from listenstick.machine.catalogue import look_up
from listenstick.results import Cause, Finding, State
from listenstick.sources.simulator import Scene, render

ORDERS = look_up("6205").orders
BEARING = Bearing("b", 600, ORDERS, top_rpm=2400)
FIXED = Bearing("b", 1800, ORDERS)
UNHEARD = {"speed": Speed(30, False, ORDERS), "doubts": (Doubt(Cause.NOT_HEARD_RUNNING),)}
HISS = np.random.default_rng(0).normal(0, 0.02, (1, 24000))


@cache
def takes():
    return np.split(render(Scene(1800, ORDERS), seconds=9)[None], 6, axis=1)


class Machine:
    def __init__(self, bearing=FIXED):
        self.learner = LiveBaseline(array=None, channel=None)
        self._bearing, self._takes = bearing, itertools.cycle(takes())
        self._followed = Followed([BearingPosition(bearing)], 3.0)

    def hear(self, seconds=0, *, db=0, rpm=1800, said=False, added=0, windows=5, **facts):
        """The last verdict on a few windows, which stand for so many seconds."""
        facts.setdefault("speed", Speed(rpm / 60, True, ORDERS))
        for _ in range(windows if seconds else 1):
            heard = measure(next(self._takes) * 10 ** (db / 20) + added, 16000)
            examined = [Examination(self._bearing, **facts)]
            examined = self.learner.compare(examined, heard, self._followed)
            verdicts = list(map(verdict_on, examined))
            self.learner.learn(verdicts, heard, seconds=seconds / windows, said_to_run=said)
        return verdict_on(examined[0])


@pytest.fixture
def machine():
    machine = Machine()
    machine.hear(300)
    return machine


def test_it_is_usable_after_five_minutes():
    machine = Machine()
    machine.hear(295)
    assert machine.hear(db=10).health_db is None
    machine.hear(5)
    louder = machine.hear(db=10)
    assert (louder.state, louder.health_db) == (State.WARNING, pytest.approx(10, abs=1))


@pytest.mark.parametrize(
    "facts",
    [
        UNHEARD,
        {"speed": None},
        {"findings": (Finding(None, 11.0),), "said": True},
        {"doubts": (Doubt(Cause.STRAY_IMPACTS),), "said": True},
        {"doubts": (Doubt(Cause.SPEED_MISSTATED, {"rpm": 900}),), "said": True},
        {"under_running_db": 20.0, "said": True},
    ],
)
def test_it_learns_only_the_running_machine_with_nothing_amiss(facts):
    machine = Machine()
    machine.hear(3000, **facts)
    assert (machine.learner.baseline, machine.learner.first_s) == (None, 0)


def test_it_learns_nothing_under_an_alarm_or_between_flagged_windows():
    machine = Machine()
    for _ in range(3):
        machine.hear(findings=(Finding(None, 11.0),))
        machine.hear(600, windows=2)
    machine.learner.alarmed = True
    machine.hear(3000)
    assert machine.learner.baseline is None


def test_the_fitters_word_lets_it_learn_but_earns_no_green():
    machine = Machine()
    machine.hear(300, said=True, **UNHEARD)
    assert machine.hear(**UNHEARD).cause is Cause.NOT_HEARD_RUNNING
    assert machine.hear(db=10, **UNHEARD).state is State.WARNING


@pytest.mark.parametrize("db", [0, -30])
@pytest.mark.parametrize("finding", [Finding(None, 30.0), Finding(None, impulsiveness_db=6.0)])
def test_it_silences_no_finding(machine, finding, db):
    assert machine.hear(db=db, findings=(finding,), **UNHEARD).state is State.WARNING
    assert machine.hear(db=-30, **UNHEARD).state is State.STOPPED


@pytest.mark.parametrize("db_per_hour", [0.4, 1.0])
def test_a_slow_drift_is_not_learned_as_normal(machine, db_per_hour):
    for hour in range(30):
        rise_db = db_per_hour * hour
        if (verdict := machine.hear(3600, db=rise_db, windows=2)).state.flagged:
            break
    assert verdict.state is State.WARNING
    assert rise_db <= 10  # it is 7 dB with no refining
    assert verdict.health_db >= rise_db - 2.5


def test_it_is_refined_for_a_day_and_then_frozen(machine):
    (first,) = machine.learner.baseline.conditions
    machine.hear(FROZEN_S, db=1.5, windows=24)
    frozen = machine.learner.baseline
    shifts_db = np.subtract(frozen.conditions[0].levels_db, first.levels_db)
    assert np.median(shifts_db) == pytest.approx(1.5, abs=0.5)
    machine.hear(2 * 3600, db=-3)
    assert machine.learner.baseline is frozen


def test_a_new_speed_gets_its_own_condition():
    machine = Machine(BEARING)
    machine.hear(300, rpm=1200)
    assert machine.hear(300, rpm=1800, db=12).state is State.OK
    assert [each.rpm for each in machine.learner.baseline.conditions] == [(1200,), (1800,)]
    assert machine.hear(rpm=1800, db=12).health_db == pytest.approx(0, abs=1.5)
    assert machine.hear(rpm=1200, db=12).state is State.WARNING


def test_one_microphone_never_calls_a_roar_that_hides_the_shaft_damage(machine):
    drowned = machine.hear(added=30 * HISS, **UNHEARD)
    assert (drowned.state, drowned.cause, drowned.health_db) == ("unknown", "drowned", None)
    rumble = np.fft.irfft(np.fft.rfft(HISS) * (np.fft.rfftfreq(24000, 1 / 16000) < 1500))
    loose = machine.hear(added=100 * rumble, **UNHEARD)
    assert (loose.state, loose.sound.own_state) == (State.WARNING, None)
    assert machine.hear(added=30 * HISS).state is State.WARNING  # the shaft is still heard


def test_another_sensor_is_learned_afresh(machine):
    old = machine.learner.baseline
    machine.learner = LiveBaseline(
        replace(old, layout=Layout(channels=2)), array=None, channel=None
    )
    assert (machine.hear(db=10).health_db, machine.learner.unfit) == (None, True)
    machine.hear(300, db=10)
    assert machine.learner.baseline.layout == old.layout
    assert machine.hear(db=10).health_db == pytest.approx(0, abs=1.5)


def test_a_neighbour_that_was_learned_with_the_machine_may_stop():
    machine = Machine()
    machine.hear(300, added=2 * HISS)
    machine.hear(300)
    assert len(machine.learner.baseline.conditions) == 2
    assert machine.hear(60, windows=25).state is State.OK
    assert machine.hear(added=2 * HISS).state is State.OK


@pytest.mark.parametrize("restarted", [False, True])
def test_a_load_is_learned_though_it_comes_by_degrees_or_over_a_restart(machine, restarted):
    for db in range(9):
        machine.hear(db=db)
    if restarted:
        machine.learner = LiveBaseline(machine.learner.baseline, array=None, channel=None)
    assert machine.hear(db=9).state is State.WARNING
    machine.hear(450, db=9, windows=9)
    assert machine.hear(db=9).state is State.OK


def test_a_hiss_is_not_learned_at_a_new_speed_after_a_restart():
    machine = Machine(BEARING)
    machine.hear(300)
    machine.learner = LiveBaseline(machine.learner.baseline, array=None, channel=None)
    hiss = np.fft.irfft(np.fft.rfft(HISS) * (np.fft.rfftfreq(24000, 1 / 16000) > 4500))
    assert machine.hear(600, rpm=1300, added=2 * hiss).conditions == ("friction",)
    assert len(machine.learner.baseline.conditions) == 1


def test_wear_that_creeps_on_from_a_step_in_the_load_is_no_load(machine):
    machine.hear(FROZEN_S, windows=24)
    machine.hear(60, db=3.7)
    states = [machine.hear(3600, db=3.7 + hour / 2, windows=6).state for hour in range(14)]
    assert (states[-1], len(machine.learner.baseline.conditions)) == (State.WARNING, 1)


def test_a_load_that_comes_in_three_steps_is_learned(machine):
    for db in (3.5, 4.8):
        machine.hear(400, db=db, windows=20)
    machine.hear(450, db=7.5, windows=9)
    assert machine.hear(db=7.5).state is State.OK


def test_a_staircase_of_loads_is_learned_no_further_than_15_db(machine):
    for db, state in ((9, State.OK), (18, State.WARNING)):
        machine.hear(450, db=db, windows=9)
        assert machine.hear(db=db).state is state
    assert len(machine.learner.baseline.conditions) == 2


def test_a_stop_that_follows_a_new_load_is_not_learned_as_that_load(machine):
    machine.hear(60, db=9)
    machine.hear(600, db=-30, windows=10, **UNHEARD)
    assert len(machine.learner.baseline.conditions) == 1
    assert machine.hear(db=-30, **UNHEARD).state is State.STOPPED


def test_sound_at_a_lower_rate_leaves_the_learned_levels_as_they_were(watched, sounds, monkeypatch):
    monkeypatch.setattr("listenstick.follow.learner.USABLE_S", 9.0)
    monkeypatch.setattr("listenstick.follow.learner._BATCH_S", 9.0)
    monitor = watched()
    monitor.hear(sounds.machine(9))
    live = monitor.replay.analyser.pipeline.learner
    (first,) = live.baseline.conditions
    assert monitor.hear(soxr.resample(sounds.machine(9), 16000, 12000), rate_hz=12000) == "ooo"
    assert live.baseline.conditions == (replace(first, seconds=18),)


@pytest.mark.parametrize("seed", range(8))
def test_one_sequence_of_events_gives_a_monitor_and_a_route_the_same_regimes(seed):
    rng, monitor = random.Random(seed), Machine(BEARING)
    route, healthy_rpms = Learner(Learned(), Layout(), by_hand=True), {}
    events = {
        "sound": {},
        "alarmed": {},
        "flagged": {"findings": (Finding(None, 11.0),)},
        "on a ramp": {"doubts": (Doubt(Cause.SPEED_UNSTABLE),)},
        "stopped": {"under_running_db": 20.0},
    }
    for event in rng.choices([*events, "sound", "sound"], k=7):
        rpm = rng.choice([900, 1200, 1500, 1800])
        monitor.learner.alarmed = event == "alarmed"
        verdict = monitor.hear(2 * USABLE_S, rpm=rpm, **events[event])
        take = HealthyTake("a visit")
        take.add(measure(np.hstack(takes()[:2]), 16000))
        take.verdicts = [(BEARING, verdict)]
        route.learn(take, said_to_run=False, alarmed=event == "alarmed")
        healthy_rpms |= {(rpm,): None} if event == "sound" else {}
        for baseline in (monitor.learner.baseline, route.learned.baseline):
            learned = [each.rpm for each in baseline.conditions] if baseline else []
            assert list(dict.fromkeys(learned)) == list(healthy_rpms)


def test_a_drives_snapshots_are_learned_apart_by_their_speeds():
    route = Learner(Learned(), Layout(), by_hand=True)
    for x, rpm in zip(takes(), [900, 1800, 900], strict=False):
        take = HealthyTake(f"{rpm}")
        take.add(measure(x, 16000))
        take.verdicts = [
            (BEARING, verdict_on(Examination(BEARING, speed=Speed(rpm / 60, True, ORDERS))))
        ]
        route.learn(take, said_to_run=False, alarmed=False)
    assert [each.rpm for each in route.learned.conditions] == [(900,)]
