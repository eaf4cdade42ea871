"""Samples in, verdict out, with the starter model."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.io
import scipy.signal

import listenstick
from analysers import analyser_of, block_of
from listenstick.machine.bearing import FAULTS, Bearing, orders_from_geometry
from listenstick.machine.catalogue import look_up
from listenstick.machine.rows import vane_pass
from listenstick.sources.simulator import Scene, render
from listenstick_lab.datasets.trials import pumps
from listenstick_lab.experiments import scoring
from listenstick_lab.experiments.scoring import ours
from listenstick_lab.experiments.study import Study

ORDERS = orders_from_geometry(9, 7.94, 39.04)
BEARING = Bearing(rpm=1500, orders=ORDERS)


def diagnose(samples, bearing=BEARING, rate_hz=16000):
    return analyser_of(bearing).summary([block_of(samples, rate_hz)])[0]


def sound(faults, rpm=1500, orders=ORDERS, seconds=7, **more):
    return render(Scene(rpm, orders, faults, **more), seconds=seconds)


def noise(seconds=4, seed=0):
    return np.random.default_rng(seed).standard_normal(round(16000 * seconds))


def test_a_fault_that_owes_nothing_to_the_simulator():
    """Clicks at the textbook rate through one resonance."""
    clicks = np.zeros(5 * 44100)
    clicks[(np.arange(0, 5, 1 / (24.1 * 3.5848)) * 44100).astype(int)] = 1
    x = scipy.signal.lfilter(*scipy.signal.iirpeak(3100, 8, 44100), clicks)
    x += x.std() * np.random.default_rng(0).standard_normal(x.size)
    verdict = diagnose(x, rate_hz=44100)
    assert (verdict.state, verdict.faults) == ("damage", ("outer",))
    assert [line.found_hz for line in verdict.lines[:2]] == pytest.approx([86.4, 172.8], abs=0.3)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_each_fault_is_named_at_any_scale(fault, scale):
    assert diagnose(scale * sound({fault: 3}, build=1)).faults == (fault,)


def test_two_faults_at_once():
    assert set(diagnose(sound({"inner": 3, "outer": 3})).faults) == {"inner", "outer"}


@pytest.mark.parametrize("error", [-0.12, -0.05, 0.05, 0.12])
@pytest.mark.parametrize("fault", ["inner", "outer"])
def test_the_stated_speed_may_be_off(fault, error):
    verdict = diagnose(sound({fault: 0}, rpm=1430), replace(BEARING, rpm=1430 * (1 + error)))
    assert verdict.faults == (fault,)
    assert verdict.rpm == pytest.approx(1430, rel=0.003)


def test_a_third_of_the_outer_rate_is_not_taken_for_the_speed():
    orders = orders_from_geometry(8, 6.75, 33)  # 3.18 a turn
    x = sound({"outer": 5}, orders=orders, sounds={})
    assert diagnose(x, Bearing(rpm=1500, orders=orders)).faults == ("outer",)


@pytest.mark.parametrize("blades", [3, 4, 5, 6])
def test_declared_blade_pass_and_mains_buzz_are_no_fault(blades):
    x = sound({}, rpm=1470, blades=blades, blades_db=3, sounds={"shaft": -5, "mains": 0})
    assert diagnose(x, replace(BEARING, components=(vane_pass(blades),))).state == "ok"
    undeclared = diagnose(x)
    assert undeclared.faults == ()
    assert undeclared.state == "ok" or "--vanes" in undeclared.advice


@pytest.mark.parametrize("faulty", [False, True])
def test_vane_pass_beside_a_6203s_lines(faulty):
    """At 3.05, 3.99 and 4.95 a turn, a speed 1% off would make a fault of every vane pass."""
    results = [
        (t.row.faults, ours(None, "nothing", t)) for t in pumps(24, rollers=False, faulty=faulty)
    ]
    if faulty:
        assert sum(verdict.faults[:1] == faults for faults, verdict in results) >= 21
    else:
        assert {verdict.state for _, verdict in results} == {"ok"}


def test_a_screens_fault_is_heard_under_an_exciter_twenty_times_its_size():
    x = sound({"outer": 0}, rpm=910, exciter_db=26)
    assert diagnose(x, replace(BEARING, rpm=910)).faults == ("outer",)


@pytest.mark.parametrize("drift_per_s", [-0.02, 0.02])
def test_a_fault_is_named_on_a_ramp(drift_per_s):
    assert diagnose(sound({"inner": -3}, drift_per_s=drift_per_s)).faults == ("inner",)


def test_a_long_ramp_may_leave_the_stated_speed_far_behind():
    x = sound({"outer": -3}, rpm=900, seconds=16, drift_per_s=0.02)
    assert diagnose(x, replace(BEARING, rpm=900 * 0.84)).faults == ("outer",)


@pytest.mark.parametrize("faults", [{}, {"outer": 3}])
@pytest.mark.parametrize(("drift_per_s", "word"), [(0.08, "rises"), (-0.15, "falls")])
def test_a_fast_ramp_is_unknown(faults, drift_per_s, word):
    verdict = diagnose(sound(faults, seconds=3.2, drift_per_s=drift_per_s))
    assert verdict.state == "unknown"
    assert f"Speed unstable: it {word}" in verdict.reason


@pytest.mark.parametrize(("faults", "named"), [({}, ()), ({"outer": 0}, ("outer",))])
def test_a_shaft_at_60_rpm(faults, named):
    verdict = diagnose(
        sound(faults, rpm=61, seconds=40, sounds={"shaft": -8}), replace(BEARING, rpm=60)
    )
    assert (verdict.faults, verdict.state == "ok") == (named, not named)


@pytest.mark.parametrize("rpm", [640, 1130, 2900])
@pytest.mark.parametrize(("faults", "named"), [({}, ()), ({"inner": 0}, ("inner",))])
def test_the_speed_is_found_in_a_range(rpm, faults, named):
    verdict = diagnose(sound(faults, rpm=rpm, seconds=8), replace(BEARING, rpm=600, top_rpm=3000))
    assert (verdict.faults, verdict.state == "ok") == (named, not named)
    assert verdict.rpm == pytest.approx(rpm, rel=0.005)


def test_in_a_range_a_bare_family_names_no_part():
    x = noise(8) + 4 * (np.arange(128_000) % 183 < 12) * noise(8, seed=1)
    verdict = diagnose(x, replace(BEARING, rpm=600, top_rpm=3000))
    assert (verdict.state, verdict.faults) == ("warning", ())
    assert verdict.impacts_hz == pytest.approx(16000 / 183, abs=0.2)


@pytest.mark.parametrize("fault", ["inner", "outer"])
@pytest.mark.parametrize(
    ("size", "geometry"), [("17x40", (8, 6.75, 28.5)), ("20x42/9", (9, 6.35, 31))]
)
def test_a_bearing_known_only_by_its_size(fault, size, geometry):
    entry = look_up(size)
    bearing = Bearing(rpm=1500, orders=entry.orders, estimate=entry.estimate)
    verdict = diagnose(sound({fault: 3}, rpm=1430, orders=orders_from_geometry(*geometry)), bearing)
    assert verdict.faults == (fault,)
    assert "estimated" in verdict.reason


@pytest.mark.parametrize(("shape", "fault"), [("swell", "ball"), ("click", "cage")])
def test_a_swell_at_the_cages_rate_is_a_ball_and_a_click_the_cage(shape, fault):
    phase = np.arange(160_000) / 16000 * 25 * ORDERS.ftf % 1
    gain = 2 * np.maximum(np.cos(2 * np.pi * phase), 0) if shape == "swell" else 9 * (phase < 0.01)
    assert diagnose(noise(10) + gain * noise(10, seed=1)).faults == (fault,)


@pytest.mark.parametrize("order", [0.17, ORDERS.ftf / 2, ORDERS.ftf / 3])
def test_a_valve_slower_than_any_cage_is_never_damage(order):
    x = noise(10) + 9 * (np.arange(160_000) % (640 / order) < 20) * noise(10, seed=1)
    verdict = diagnose(sound({}, seconds=10) + 0.02 * x)
    assert verdict.state != "damage"
    assert not verdict.faults or "slower knock" in verdict.reason


@pytest.mark.parametrize(("fault", "hint"), [("inner", None), ("outer", "outer")])
def test_with_speed_alone_only_a_lack_of_sidebands_gives_a_hint(fault, hint):
    verdict = diagnose(sound({fault: 3}), Bearing(rpm=1500))
    assert (verdict.state, verdict.faults, verdict.suggests) == ("warning", (), hint)


def test_a_fault_too_faint_for_one_window_is_found_within_a_minute():
    block = block_of(sound({"inner": -15.5}, seconds=60))
    alone, averaged = (
        [each.verdict.faults for each in analyser_of(BEARING, live=live).run([block])]
        for live in (False, True)
    )
    assert (
        alone.count(("inner",)) < len(alone) / 3 < averaged.count(("inner",))
    )  # a third of the time is what raises an alarm


def test_noise_is_neither_ok_nor_flagged():
    states = []
    for seed in range(60):
        x = noise(2 + seed % 5, seed)
        if seed % 2:
            x = np.fft.irfft(np.fft.rfft(x) / np.sqrt(np.arange(1, x.size // 2 + 2)))
        states.append(diagnose(x, replace(BEARING, rpm=600 + 40 * seed)).state)
    assert set(states) == {"unknown"}


def test_noise_has_no_measured_speed():
    verdict = diagnose(noise())
    assert verdict.rpm is None
    assert "assumed" in verdict.reason


def test_a_dead_or_inverted_second_channel_hides_nothing():
    x = sound({"outer": 0})
    for second in (np.zeros_like(x), -x):
        assert diagnose(np.stack([second, x])).faults == ("outer",)


def test_the_worst_minute_speaks_for_a_long_file():
    x = np.concatenate(
        [sound({}, seconds=60), sound({"outer": 0}, seconds=20), sound({}, seconds=60)]
    )
    assert diagnose(x).faults == ("outer",)


@pytest.mark.parametrize(("level_db", "state"), [(-9, "warning"), (-2, "damage")])
def test_a_fault_that_lasts_is_not_diluted_by_the_rest_of_its_minute(level_db, state):
    x = np.r_[sound({}, seconds=41.6), sound({"outer": level_db}, seconds=19.2)]
    verdict = diagnose(x)
    assert (verdict.state, verdict.faults) == (state, ("outer",))


@pytest.mark.parametrize("bearing", [Bearing(), Bearing(rpm=1500), Bearing(orders=ORDERS)])
def test_with_fewer_facts_it_gives_the_rate_of_the_impacts(bearing):
    verdict = diagnose(sound({"outer": 0}, slip=0), bearing)
    assert (verdict.state, verdict.faults) == ("warning", ())
    assert "89.6 Hz" in verdict.reason
    assert "Give the" in verdict.advice


def test_without_a_speed_nothing_is_ok():
    assert diagnose(noise(), Bearing()).state == "unknown"


def test_noise_is_ok_only_where_the_user_has_measured_the_speed():
    assert diagnose(noise()).cause == "not_heard_running"
    assert diagnose(noise(), replace(BEARING, rpm_measured=True)).state == "ok"


def test_a_fault_exactly_on_a_shaft_harmonic_gets_both_readings():
    orders = orders_from_geometry(10, 8, 40)  # exactly 4 and 6 a turn
    bearing = Bearing(rpm=1480, orders=orders)
    assert diagnose(sound({}, rpm=1480, orders=orders), bearing).state == "ok"
    verdict = diagnose(
        sound({"outer": 3}, rpm=1480, orders=orders, slip=0, unsteadiness=0), bearing
    )
    assert (verdict.state, verdict.faults) == ("warning", ("outer",))
    assert "may instead be 4 a turn of the shaft" in verdict.reason


@pytest.mark.parametrize("stated", [0.67, 0.83, 1.2, 2])
@pytest.mark.parametrize(("faults", "state"), [({}, "unknown"), ({"inner": 3}, "damage")])
def test_a_misstated_speed_is_found_and_never_ok(stated, faults, state):
    verdict = diagnose(sound(faults, rpm=1430), replace(BEARING, rpm=1430 * stated))
    assert (verdict.state, verdict.faults) == (state, tuple(faults))
    assert verdict.rpm == pytest.approx(1430, rel=0.003)
    assert "Check the speed" in verdict.advice


def test_a_knock_once_a_turn_is_a_warning():
    verdict = diagnose(sound({}, rpm=1430, sounds={"shaft": -8, "looseness": 6}))
    assert (verdict.state, verdict.faults) == ("warning", ())
    assert verdict.impacts_hz == pytest.approx(1430 / 60, rel=0.003)


def test_irregular_impacts_are_a_warning_on_a_running_machine_and_never_ok():
    rng = np.random.default_rng(0)
    blows = (rng.random(112_000) < 30 / 16000) * rng.lognormal(0, 1, 112_000)
    blows = scipy.signal.lfilter(*scipy.signal.iirpeak(3100, 8, 16000), blows)
    x = sound({}, rpm=1430)
    verdict = diagnose(x + 2 * blows * x.std() / blows.std())
    assert (verdict.state, verdict.faults, verdict.impacts_hz) == ("warning", (), None)
    assert diagnose(noise(7) + 2 * blows / blows.std()).cause == "stray_impacts"


def test_two_blows_a_second_are_a_doubt_on_a_running_machine():
    x = sound({}, rpm=1430)
    blows = np.zeros(x.size)
    blows[np.random.default_rng(1).integers(x.size, size=round(2 * x.size / 16000))] = 1
    blows = scipy.signal.lfilter(*scipy.signal.iirpeak(3100, 8, 16000), blows)
    assert diagnose(x + 2 * blows * x.std() / blows.std()).cause == "intermittent_impacts"


@pytest.mark.parametrize("seed", range(3))
def test_a_long_family_with_no_shaft_lines_is_not_taken_for_a_shaft(seed):
    clicks = np.zeros(4 * 16000)
    strikes = np.arange(1, 358) + np.random.default_rng(seed).normal(0, 0.005, 357)
    clicks[(strikes / (25 * ORDERS.bpfo) * 16000).astype(int)] = 1
    x = scipy.signal.lfilter(*scipy.signal.iirpeak(3100, 8, 16000), clicks)
    verdict = diagnose(x + 0.3 * x.std() * noise(4, seed))
    assert (verdict.state, verdict.faults) == ("damage", ("outer",))


def test_bearings_on_one_sensor_do_not_take_each_others_fault():
    others = [
        Bearing("eight balls", 1500, orders_from_geometry(8, 6.75, 28.5)),
        # Its outer race would meet the fault's family at a speed 6% higher.
        Bearing("belt-driven", 2140, ORDERS, ratio=2140 / 1500),
    ]
    verdicts = analyser_of(BEARING, *others).summary([block_of(sound({"inner": 3}))])
    assert [(v.state, v.faults) for v in verdicts] == [("damage", ("inner",)), *[("ok", ())] * 2]


def test_two_bearings_alike_both_warn_and_name_each_other():
    twins = replace(BEARING, name="front"), replace(BEARING, name="rear")
    front, rear = analyser_of(*twins).summary([block_of(sound({"inner": 3}))])
    assert (front.state, front.faults) == (rear.state, rear.faults) == ("warning", ("inner",))
    assert "inner race of rear" in front.reason


def test_a_stop_is_not_green_for_a_moment_longer_than_a_window():
    x = np.r_[sound({}, seconds=9.6), 0.02 * noise(9.6)]
    states = [made.verdict.state for made in analyser_of(BEARING, live=True).run([block_of(x)])]
    assert states == ["ok"] * 3 + ["unknown"] * 3


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros(64000), "silence"),
        (np.full(64000, 0.3), "constant"),
        (np.sign(noise()) * (abs(noise()) > 1) / 32768, "silence"),
        (noise() * (np.arange(64000) < 20000), "silence"),
        (np.where(np.arange(320000) == 200_000, np.nan, noise(20)), "NaN"),
        (np.where(np.arange(64000) == 5, np.inf, noise()), "infinity"),
        (np.sin(np.arange(64000) * 0.0197), "hum"),
        (np.rint(9000 * np.sin(np.arange(64000) * 0.0236)) / 32768, "hum"),
        (np.clip(noise(), -1, 1), "clipping"),
        (np.minimum(noise(), 1), "clipping"),
        (noise(0.3), "7.5 shaft turns"),
        (np.zeros(0), "no audio"),
    ],
)
def test_what_cannot_be_examined_is_unknown(samples, cause):
    verdict = diagnose(samples)
    assert verdict.state == "unknown"
    assert cause in verdict.reason


def test_a_recording_that_will_do_for_one_bearing_may_be_too_short_for_a_slower_one():
    slow = Bearing("slow", 200, ORDERS, rpm_measured=True)
    fast, slow = analyser_of(BEARING, slow).summary([block_of(sound({}, seconds=3))])
    assert (fast.state, slow.state, slow.cause) == ("ok", "unknown", "too_short")


@pytest.mark.parametrize(("whole", "state"), [(3, "ok"), (1, "unknown")])
def test_a_piece_too_short_between_gaps_is_left_out_and_counted(whole, state):
    *pieces, last = np.split(sound({}, seconds=3 * whole + 0.3), 48000 * np.arange(1, whole + 1))
    (verdict,) = analyser_of(BEARING).summary(map(block_of, [*pieces, last]))
    assert verdict.state == state
    assert f"1 of {whole + 1} windows" in verdict.reason


def test_a_sharp_outer_race_exactly_on_the_mains_is_a_warning_with_both_owners():
    rpm, traits = 6000 / ORDERS.bpfo / 0.997, {"sounds": {"shaft": 0}, "build": 12}
    verdict = diagnose(sound({"outer": 3}, rpm, seconds=4, **traits), replace(BEARING, rpm=1680))
    assert (verdict.state, verdict.faults) == ("warning", ())
    assert "outer race" in verdict.reason
    assert "mains" in verdict.reason


def test_a_rate_too_low_for_the_impacts_is_unknown():
    assert "cannot be followed" in diagnose(noise(0.2), rate_hz=500).reason


@pytest.mark.parametrize(
    ("rate_hz", "state"), [(1000, "unknown"), (8000, "unknown"), (10000, "ok")]
)
def test_a_rate_too_low_for_the_ringing_is_never_ok(rate_hz, state):
    for live in (False, True):
        analyser = analyser_of(replace(BEARING, rpm_measured=True), live=live)
        each = [made.verdict for made in analyser.run([block_of(noise(1), rate_hz)])]
        assert {verdict.state for verdict in each + analyser.summary()} == {state}


def test_a_fault_that_shows_at_a_low_rate_is_flagged():
    clicks = np.zeros(5 * 4000)
    clicks[(np.arange(0, 5, 1 / (25 * 3.5848)) * 4000).astype(int)] = 1
    x = scipy.signal.lfilter(*scipy.signal.iirpeak(1100, 4, 4000), clicks)
    assert diagnose(x + x.std() * noise(1.25) / 2, rate_hz=4000).state.flagged


@pytest.mark.parametrize("from_s", [0, 23, 52, 54])
def test_skimming_a_long_file_misses_no_fault_that_lasts_for_part_of_it(from_s):
    x = sound({}, seconds=80)
    x[from_s * 16000 :][: 20 * 16000] = sound({"outer": -4.0}, seconds=20)
    each_window = analyser_of(BEARING)
    assert len(list(each_window.run([block_of(x)]))) > 20
    assert diagnose(x) == each_window.summary()[0]
    assert diagnose(x).faults == ("outer",)


def test_a_speed_that_the_other_explanation_beats_is_not_called_measured(data):
    """It turns at 900 rpm, and one explanation has it at twice that."""
    path, orders = data / "hit-spectraquest/Normal_900.mat", (3.5848, 5.4152, 2.3567, 0.3983)
    verdict = listenstick.diagnose(path, 51200, channel="VarName3", rpm=1080, orders=orders)
    assert verdict.rpm is None


def test_a_neighbours_shaft_in_one_of_four_single_windows_clears_no_bearing(data):
    drowned = scoring.drowned(Study(data=data))["+0 dB"]
    trial = next(each for each in drowned if each.row.file.stem == "3005")
    assert scoring.ours(None, "nothing", trial).state != "ok"


@pytest.mark.parametrize("name", ["130", "156", "234"])
@pytest.mark.parametrize("mains_hz", [100, 120])
def test_a_real_outer_race_on_the_mains_is_no_ball_or_cage(data, name, mains_hz):
    x = scipy.io.loadmat(data / f"cwru/{name}.mat")[f"X{name}_DE_time"].ravel()[:72000]
    usual = listenstick.diagnose(x, 12000, rpm=1790, bearing=6205)
    faster = mains_hz / usual.findings[0].rate_hz
    moved = listenstick.diagnose(x, round(12000 * faster), rpm=usual.rpm * faster, bearing=6205)
    assert usual.faults == moved.faults == ("outer",)


def test_undeclared_vanes_are_a_doubt_with_the_speed_alone_until_they_are_taught(tmp_path):
    def pump(seed):
        turns = 24.6 * np.arange(20 * 16000) / 16000
        swell = 1 + 0.4 * np.cos(2 * np.pi * 5 * turns) + 0.15 * np.cos(2 * np.pi * 10 * turns)
        tones = sum(np.sin(2 * np.pi * n * turns) / n for n in range(1, 6))
        return 0.02 * (swell * np.random.default_rng(seed).standard_normal(turns.size) + tones)

    assert listenstick.diagnose(pump(0), 16000, rpm=1480).cause == "undeclared_family"
    assert listenstick.diagnose(pump(0), 16000, rpm=1480, vanes=5).state == "ok"
    listenstick.learn(pump(1), 16000, rpm=1480, output=tmp_path / "b.json")
    assert (
        listenstick.diagnose(pump(0), 16000, rpm=1480, baseline=tmp_path / "b.json").state == "ok"
    )
