"""`listenstick learn`, its file, and what does not fit that file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soxr

from listenstick.diagnosis.baseline import file
from listenstick.diagnosis.baseline.learning import Teacher
from listenstick.diagnosis.measure import measure
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render

SCENE = Scene(1770, look_up("6205").orders)
MACHINE = ("--rpm", 1800, "--bearing", 6205)
# As the first release wrote it. Every later one must open it.
FORMAT_1 = {
    "format_version": 1,
    "machine": "Fan 3",
    "layout": {"array": None, "channel": None, "channels": 1},
    "conditions": [
        {
            "learned": "2026-12-31T10:00:00+00:00",
            "seconds": 300.0,
            "rpm": [1480.0],
            "levels_db": [-66.5 + band for band in range(19)],  # white noise at -40 dB
            "levels_spread_db": [0.3] * 19,
            "impulsiveness_db": [-0.2, -0.2, -0.2],
            "impulsiveness_spread_db": [0.1, 0.1, 0.1],
            "lines": [{"hz": 24.5, "db": [9.0, 4.0, 3.5]}],
        }
    ],
}


def sound(seconds=6, seed=0, **how):
    return render(replace(SCENE, **how), seconds=seconds, seed=seed)


def other_load(seconds=6, seed=0):
    return 4 * sound(seconds, seed, tilt_db=0)


def conditions():
    return file.load(Path("B.json")).conditions


def test_add_takes_another_load_and_every_old_file_is_kept(desk):
    desk.learn(desk.write("light.wav", sound()))
    first = Path("B.json").read_bytes()
    now = desk.write("a.wav", sound(seed=1)), desk.write("b.wav", other_load(seed=1))
    assert desk.states(*now)[1] != "ok"
    result = desk.learn(desk.write("heavy.wav", other_load()), "--add")
    assert "2 conditions" in result.stdout
    assert desk.states(*now) == ["ok", "ok"]
    second = Path("B.json").read_bytes()
    assert "kept as B.2.json" in desk.learn("light.wav").stdout
    assert (Path("B.1.json").read_bytes(), Path("B.2.json").read_bytes()) == (first, second)
    assert len(conditions()) == 1


def test_files_that_sound_different_become_conditions(desk):
    takes = (sound(), other_load(), sound(seed=1))
    desk.learn(*(desk.write(f"{n}.wav", x) for n, x in enumerate(takes)))
    assert [condition.seconds for condition in conditions()] == [12, 6]


def test_a_brief_file_that_sounds_different_is_a_stray_and_no_condition(desk):
    result = desk.learn(desk.write("long.wav", sound(15)), desk.write("brief.wav", other_load(3)))
    assert "Left out 17% of the sound" in result.stderr
    assert [condition.seconds for condition in conditions()] == [15]
    assert desk.states(desk.write("now.wav", other_load(seed=1))) != ["ok"]


def test_unusable_stretches_are_left_out_and_counted(desk):
    x = sound(9)
    x[48_000:96_000] = 0
    assert "Left out 1 unusable stretches" in desk.learn(desk.write("x.wav", x)).stderr
    assert [condition.seconds for condition in conditions()] == [pytest.approx(6, abs=0.5)]


def test_a_full_baseline_takes_no_more_and_is_left_alone(desk):
    full = json.dumps(FORMAT_1 | {"conditions": FORMAT_1["conditions"] * file.MOST_CONDITIONS})
    Path("B.json").write_text(full)
    refusal = desk.refusal("learn", desk.write("x.wav", sound(3)), "--add", "-o", "B.json")
    assert "33 speeds and loads, and a baseline holds 32" in refusal
    assert Path("B.json").read_text() == full


def test_a_high_velocity_is_learned_with_a_caution_and_keeps_its_zone(desk):
    x, flags = (
        desk.write("x.wav", 20 * sound(sounds={"shaft": 0})),
        (*MACHINE, "--signal-unit", "g"),
    )
    assert "vibration is high already" in desk.learn(x, *flags).stderr
    (record,) = desk.records("diagnose", x, *flags)
    assert (record["state"], record["iso_zone"]) == ("damage", "D")


def test_a_rate_too_low_for_any_baseline_is_refused(desk):
    x = desk.write("x.wav", np.random.default_rng(0).normal(0, 0.1, 5000), 500)
    assert "500 Hz is too slow" in desk.refusal("learn", x, "-o", "B.json")


def test_stray_noises_and_a_stop_are_not_learned(desk):
    x = sound(30)
    desk.learn(desk.write("clean.wav", x))
    (clean,) = conditions()
    x[48_000:144_000] += 3 * sound(6, faults={"inner": 10}, build=3)  # a grinder
    x[240_000:288_000] *= 0.02
    x[300_000::9000] += 1  # a hammer
    assert "Left out 30% of the sound" in desk.learn(desk.write("noisy.wav", x)).stderr
    (noisy,) = conditions()
    assert noisy.levels_db == pytest.approx(clean.levels_db, abs=1)
    assert noisy.impulsiveness_db == pytest.approx(clean.impulsiveness_db, abs=0.3)
    tallest, usual = (max(strength for _, strength in c.envelope.lines) for c in (noisy, clean))
    assert tallest < 2 * usual


def test_the_spread_widens_the_tolerance(desk):
    gains_db = np.repeat(np.resize([-5, 0, 5, -2.5, 2.5], 20), 48000)
    result = desk.learn(desk.write("varying.wav", np.tile(sound(), 10) * 10 ** (gains_db / 20)))
    assert "Only" not in result.stderr
    loud = [desk.write(f"{db}.wav", sound(seed=1) * 10 ** (db / 20)) for db in (9, 18)]
    assert desk.states(*loud) == ["ok", "warning"]


@pytest.mark.parametrize(
    ("make", "flags", "cause"),
    [
        (lambda: sound(1), (), "too little was heard: 1 s"),
        (lambda: 0 * sound(), (), "silence"),
        (lambda: np.clip(sound(), -0.01, 0.01), (), "clipping"),
        (lambda: sound(faults={"outer": 0}), MACHINE, "already sounds faulty"),
        (lambda: sound(faults={"outer": 3}), (), "already sounds faulty"),
        (lambda: np.r_[sound(9), 0.03 * sound(9)], (), "changes too much"),
        (sound, ("missing.wav",), "B.json was not written"),
        (sound, ("--seconds", 5), "for listening live"),
    ],
)
def test_a_refusal_leaves_the_old_baseline_alone(desk, make, flags, cause):
    Path("B.json").write_text("old")
    assert cause in desk.refusal("learn", desk.write("x.wav", make()), *flags, "-o", "B.json")
    assert [path.read_text() for path in Path().glob("*.json")] == ["old"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "give -o"),
        (("-o", "x.wav"), "not a .json file"),
        (("-o", "no/B.json"), "not a folder"),
        (("-o", "B.json", "--add"), "leave out --add"),
    ],
)
def test_nowhere_to_write(desk, flags, cause):
    assert cause in desk.refusal("learn", desk.write("x.wav", sound(3)), *flags)


def test_the_configs_baseline_is_the_default_output(desk):
    Path("c.toml").write_text('machine = "Fan 3"\n[[array]]\nbaseline = "B.json"\n')
    assert desk.run("learn", desk.write("x.wav", sound()), "--config", "c.toml").exit_code == 0
    assert file.load(Path("B.json")).machine == "Fan 3"


def test_what_converts_exactly(desk):
    desk.learn(desk.write("healthy.wav", sound()))
    x = 3 * sound(seed=1)
    files = [desk.write("plain.wav", x), desk.write("twice.wav", [x, x])]
    files += [desk.write(f"{hz}.wav", soxr.resample(x, 16000, hz), hz) for hz in (12000, 44100)]
    health_db = [record["health_db"] for record in desk.records("diagnose", *files)]
    assert health_db == pytest.approx([health_db[0]] * 4, abs=0.15)

    four = np.stack([sound(3, seed) for seed in range(4)])
    desk.learn(desk.write("four.wav", four), "--array", "respeaker")
    six = desk.write("six.wav", np.vstack([9 * four[:1], four, 0 * four[:1]]))
    assert desk.states(six, "--array", "respeaker") == ["ok"]


@pytest.mark.parametrize("command", [("diagnose",), ("monitor", "--replay")])
def test_what_does_not_convert_is_refused_with_the_cause(desk, command):
    def refusal(*args):
        return desk.refusal(*command, *args, "--baseline", "B.json")

    four = np.stack([sound(3, seed) for seed in range(4)])
    desk.learn(desk.write("four.wav", four), "--channel", 1)
    assert "from channel 1, and this is channel 2" in refusal("four.wav", "--channel", 2)
    assert "this is a respeaker array" in refusal("four.wav", "--array", "respeaker")
    assert "this is 2 channels" in refusal(desk.write("stereo.wav", four[:2]))
    assert "8000 Hz lacks that treble" in refusal(desk.write("slow.wav", four[0], 8000))
    assert "a baseline for each" in desk.refusal("learn", "stereo.wav", "--add", "-o", "B.json")


def test_format_1_opens_however_an_editor_saved_it(desk):
    text = json.dumps(FORMAT_1, indent=1)
    Path("B.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    noise = 0.01 * np.random.default_rng(0).standard_normal(48000)
    assert desk.states(desk.write("a.wav", noise), desk.write("b.wav", 3 * noise)) == [
        "ok",
        "warning",
    ]


def test_an_old_baseline_that_states_twice_the_speed_still_knows_its_machine(desk):
    x = desk.write("x.wav", sound(seed=1, blades=5, blades_db=5))
    desk.learn(desk.write("healthy.wav", sound(blades=5, blades_db=5)), "--force")
    stored = json.loads(Path("B.json").read_text())
    (condition,) = stored["conditions"]
    lines = [line for line in condition.pop("envelope")["lines"] if line[1] > 10]
    condition["lines"] = [
        {"hz": round(2 * hz) / 2, "db": [10 * np.log10(s)] * 3} for hz, s in lines
    ]
    condition["rpm"] = [2 * SCENE.rpm]
    Path("B.json").write_text(json.dumps(stored | {"format_version": 2}))
    others = desk.write("slow.wav", sound(rpm=1400)), desk.write("loud.wav", 3 * sound(blades=5))
    records = desk.records("diagnose", x, *others, *MACHINE)
    assert [each["health_db"] for each in records] == [pytest.approx(0, abs=1), None, None]


def test_many_recordings_are_learned_in_bounded_memory():
    teacher, window = Teacher(None), measure(sound(3)[None], 16000)
    takes = [teacher.hear(str(n), [window] * 300, array=None, channel=None) for n in range(20)]
    assert 256 < sum(len(take.pieces) for take in takes) <= 512
    assert {take.seconds for take in takes} == {900}


def spoilt(**changes):
    return json.dumps(FORMAT_1 | {"conditions": [FORMAT_1["conditions"][0] | changes]}).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (json.dumps(FORMAT_1).encode()[:200], "damaged"),
        (json.dumps(FORMAT_1).encode("utf-16"), "not UTF-8"),
        (b'{"name": "something else"}', "no baseline"),
        (b'{"format_version": 4, "new": true}', "upgrade listenstick"),
        (spoilt(levels_db=[-40.0] * 7), "incomplete"),
        (spoilt(levels_db=[1e300] * 19), "levels_db"),
        (spoilt(lines=[{"hz": 20, "db": []}]), "damaged"),
        (b" " * (file.MAX_BYTES + 1), "over 5,000,000 bytes"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_in_one_line(desk, content, cause):
    Path("B.json").write_bytes(content)
    message = desk.refusal("diagnose", desk.write("x.wav", sound(1)), "--baseline", "B.json")
    assert cause in message
    assert message.count("\n") == 1


def test_at_a_rate_too_low_for_faults_the_levels_still_decide(desk):
    rng = np.random.default_rng(0)
    takes = [
        desk.write(f"{i}.wav", rng.normal(0, s, 40_000), 4000) for i, s in enumerate([1, 1, 4])
    ]
    machine = ("--rpm", 1500, "--bearing", 6205)
    desk.learn(takes[0], *machine)
    assert desk.states(*takes[1:], *machine) == ["ok", "warning"]
