"""What a baseline makes of verdicts, on simulated machines, through the commands."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.baseline.tracking import BaselineStage, Followed
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.measure import measure
from listenstick.examination import Doubt, Examination, Speed
from listenstick.machine.bearing import Bearing, Orders
from listenstick.machine.catalogue import look_up
from listenstick.results import Cause, Finding, Line, State
from listenstick.sources.simulator import Scene, render

SCENE = Scene(1770, look_up("6205").orders)
BEARING = Bearing("b", 1770, SCENE.orders)
MACHINE = ("--rpm", 1800, "--bearing", 6205)
TWO_BEARINGS = """
[[bearing]]
name = "motor"
rpm = 1800
designation = 6205
[[bearing]]
name = "idler"
rpm = 1800
geometry = [14, 6, 40]
"""


def sound(seconds=6, seed=1, **how):
    return render(replace(SCENE, **how), seconds=seconds, seed=seed)


def roar(x, db):
    """With steady noise from 1 to 2 kHz, this much louder than the machine."""
    band = signal.butter(4, [1000, 2000], "bandpass", fs=16000, output="sos")
    noise = signal.sosfilt(band, np.random.default_rng(0).standard_normal(x.size))
    return x + noise * x.std() / noise.std() * 10 ** (db / 20)


def dusty(x):
    return signal.sosfilt(signal.butter(2, 2000, fs=16000, output="sos"), x)


@pytest.fixture
def learned(desk):
    desk.learn(desk.write("healthy.wav", sound(9, seed=0)), *MACHINE)
    return desk


def one(desk, x, *flags):
    (record,) = desk.records("diagnose", desk.write("now.wav", x), *flags)
    return record


@pytest.mark.parametrize("flags", [(), MACHINE])
def test_a_match_is_ok_and_says_what_was_checked(learned, flags):
    record = one(learned, sound(), *flags)
    assert (record["state"], record["changes"]) == ("ok", [])
    assert "band levels up to 7.1 kHz, impulsiveness and envelope lines" in record["reason"]
    assert abs(record["health_db"]) < 1
    snapshot = one(learned, sound(0.1), *flags)
    assert snapshot["state"] == "ok"
    assert "7.1 kHz alone" in snapshot["reason"]


def test_a_file_too_short_for_any_level_is_unknown(learned):
    record = one(learned, sound(0.03), *MACHINE)
    assert (record["state"], record["cause"], record["health_db"]) == ("unknown", "too_short", None)


def test_replayed_files_of_unequal_lengths_are_each_compared(learned):
    files = [learned.write(f"{seconds}.wav", sound(seconds)) for seconds in (3, 2, 1.5)]
    records = learned.records("monitor", "--replay", *files, *MACHINE)
    assert [record["health_db"] for record in records] == [pytest.approx(0, abs=1.5)] * 3


def test_damage_takes_more_than_loudness(learned):
    louder = one(learned, 20 * sound(), *MACHINE)
    assert (louder["state"], louder["changes"]) == ("warning", ["loudness up 26 dB"])
    assert louder["health_db"] == pytest.approx(26, abs=1)
    small, large = (one(learned, roar(sound(), db), *MACHINE) for db in (0, 15))
    assert (small["state"], large["state"], large["faults"]) == ("warning", "damage", [])
    assert large["changes"][0].startswith(("890–1800 Hz up", "1100–2200 Hz up"))
    assert 5 < small["health_db"] < large["health_db"]


def test_a_quiet_room_is_stopped_and_a_dead_input_unknown(learned):
    room = 0.2 * sound(sounds={}, tilt_db=-6, build=5)
    assert one(learned, room, *MACHINE)["state"] == "stopped"
    assert one(learned, 0.2 * sound(), *MACHINE)["state"] == "ok"
    assert one(learned, 0 * room)["state"] == "unknown"
    spoilt = sound(18)
    spoilt[5] = np.nan
    assert one(learned, spoilt)["state"] == "unknown"


def test_a_stop_in_a_loud_plant_shows_by_the_lines_that_are_gone(desk):
    desk.learn(desk.write("running.wav", sound(seed=0, blades=5, blades_db=5)), "--force")
    assert one(desk, 0.33 * sound(blades=5, blades_db=5))["state"] == "ok"
    assert one(desk, 0.33 * sound(sounds={}))["state"] == "stopped"


def test_a_strong_fault_stands_whatever_was_learned(desk):
    desk.write("faulty.wav", sound(faults={"outer": 0}))
    for flags in ((), MACHINE):
        desk.learn("faulty.wav", "--force", *flags)
        for gain in (1, 0.01):
            record = one(desk, gain * sound(seed=2, faults={"outer": 0}), *MACHINE)
            assert (record["state"], record["faults"]) == ("damage", ["outer"])


@pytest.mark.parametrize("flags", [(), MACHINE])
def test_impacts_that_were_always_there_are_normal_until_they_grow(desk, flags):
    def with_belt(db, seed):
        return sound(9, seed, orders=Orders(2.33, 3.67, 1.9, 0.388), faults={"outer": db})

    desk.learn(desk.write("belt.wav", with_belt(-4, 0)), "--force", *flags)
    assert "WARNING" in desk.run("diagnose", "belt.wav", *MACHINE).stdout
    record = one(desk, with_belt(-4, 1), *MACHINE)
    assert (record["state"], record["impacts_hz"]) == ("ok", None)
    assert "are as they were" in record["reason"]
    assert one(desk, with_belt(6, 1), *MACHINE)["state"] in ("warning", "damage")


def swelling(depth, hz=105.8, seed=0):
    noise = np.random.default_rng(seed).standard_normal(9 * 16000)
    time_s = np.arange(noise.size) / 16000
    return 0.02 * noise * (1 + depth * np.cos(2 * np.pi * hz * time_s))


def heard(examination, x):
    stage = BaselineStage(Path("B.json"), array=None, channel=None)
    stage.follow(Followed([BearingPosition(examination.bearing)], 3.0))
    return verdict_on(stage.compare([examination], measure(x[None, :48000], 16000))[0])


def weak(hz):
    finding = Finding("outer", hz, lines=(Line("outer", 1, hz, hz, 12),))
    return Examination(BEARING, (finding,), speed=Speed(29.5, False, SCENE.orders))


def test_a_weak_fault_is_excused_only_by_its_own_line(desk):
    desk.learn(desk.write("always.wav", swelling(0.12)))
    same = heard(weak(105.8), swelling(0.12, seed=1))
    assert (same.state, same.faults) == (State.OK, ())
    assert heard(weak(109.0), swelling(0.12, 109.0, seed=1)).state is State.OK  # 3% faster
    assert heard(weak(105.8), swelling(0.35, seed=1)).faults == ("outer",)
    # A new line 2% from the old one, as a race's may lie from a vane's.
    assert heard(weak(108.0), swelling(0.12, seed=1)).faults == ("outer",)


def test_a_fast_ramp_stays_unknown(learned):
    doubt = Examination(BEARING, doubts=(Doubt(Cause.SPEED_UNSTABLE),))
    assert heard(doubt, sound()).state is heard(doubt, 10 * sound()).state is State.UNKNOWN


def test_treble_loss_gives_unknown_only_while_it_lasts(learned):
    takes = [sound(6), dusty(sound(12)), sound(12), dusty(sound(21)), dusty(sound(21)), sound(21)]
    files = [learned.write(f"{n}.wav", x) for n, x in enumerate(takes)]
    before = Path("B.json").read_bytes()
    records = learned.records("monitor", "--replay", *files)
    unknown = [record for record in records if record["state"] != "ok"]
    assert {record["state"] for record in unknown} == {"unknown"}
    assert {record["file"] for record in unknown} >= {"1.wav", "3.wav", "4.wav"}
    assert records[-1]["window"]["state"] == "ok"
    assert "dust" in unknown[0]["advice"]
    assert Path("B.json").read_bytes() == before


def test_a_departure_is_the_machines_unless_one_bearing_explains_it(desk):
    Path("two.toml").write_text(TWO_BEARINGS)
    config = ("--config", "two.toml")
    desk.learn(desk.write("healthy.wav", sound(seed=0)), *config)
    for record in desk.records("diagnose", desk.write("roar.wav", roar(sound(), 3)), *config):
        assert (record["state"], record["faults"]) == ("warning", [])
        assert "no one bearing" in record["reason"]
    desk.write("outer.wav", 4 * sound(faults={"outer": 0}))
    motor, idler = desk.records("diagnose", "outer.wav", *config)
    assert (motor["state"], motor["faults"], idler["faults"]) == ("damage", ["outer"], [])
    assert "put down to the damage in motor" in idler["reason"]


def test_another_speed_is_not_a_departure(learned):
    record = one(learned, 8 * sound(rpm=2950), "--rpm", 3000, "--bearing", 6205)
    assert (record["state"], record["health_db"]) == ("ok", None)
    assert "learn --add" in record["reason"]


def test_a_short_noise_does_not_flag_a_file_and_a_bad_minute_does(learned):
    x = sound(15)
    assert one(learned, np.r_[x, roar(x[:48000], 10)])["state"] == "ok"
    assert one(learned, np.r_[np.tile(roar(x, 5), 3), np.tile(x, 4)])["state"] != "ok"
