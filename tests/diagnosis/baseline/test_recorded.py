"""Real recordings, through the commands. Run with -s for the counts."""

import csv

import numpy as np
import pytest
import soxr

from listenstick.diagnosis.baseline.comparison import compare
from listenstick.diagnosis.baseline.learning import conditions_of
from listenstick.diagnosis.baseline.takes import HealthyTake
from listenstick.diagnosis.measure import measure
from listenstick.examination import Extent
from listenstick.sources.files import open_recording

FEMTO = ("--channel", 4, "--rate", 25600)
FEMTO_MACHINE = ("--rpm", 1800, "--geometry", "13,3.5,25.6")
STATES = dict(zip(Extent, ("stopped", "ok", "warning", "damage"), strict=True))
FLAGGED = ("warning", "damage")


def read(path, **how):
    recording = open_recording(path, **how)
    return np.concatenate([block.samples[0] for block in recording.blocks()])


@pytest.fixture(scope="module")
def rows(data):
    with (data / "manifest.csv").open() as file:
        return {row["file"].removesuffix(".mat"): row for row in csv.DictReader(file)}


def sound(data, row):
    return read(data / row["file"], rate_hz=float(row["rate"]), channel=row["channel"])


def machine(row):
    orders = ",".join(row[name] for name in ("bpfo", "bpfi", "bsf", "ftf"))
    return "--rpm", row["rpm"], "--orders", orders


def share(states, wanted):
    count = sum(state in wanted for state in states)
    print(f"\n{'/'.join(wanted)}: {count} of {len(states)}")
    return count / len(states)


@pytest.mark.parametrize("described", [False, True])
@pytest.mark.parametrize("rpm", [600, 1800])
def test_airborne_fstf(desk, data, rows, rpm, described):
    row = rows[f"fstf-air/healthy_{rpm}"]
    flags = machine(row) if described else ()
    healthy = sound(data, row)
    first, second = np.array_split(healthy, 2)
    assert "caution: Only 5 s" in desk.learn(desk.write("first.wav", first, 44100), *flags).stderr

    takes = [desk.write("second.wav", second, 44100)]
    for path in sorted((data / "machine-noise").iterdir()):
        noise = soxr.resample(read(path, channel="0"), 16000, 44100)[: second.size]
        noise *= second.std() / noise.std() / np.sqrt(10)
        takes.append(desk.write(path.name, second + noise, 44100))
    assert desk.states(*takes, *flags) == ["ok"] * 9

    for fault in ("ball", "inner", "combined", "looseness", "outer"):
        x = sound(data, rows[f"fstf-air/{fault}_{rpm}"])
        desk.write("plain.wav", x, 44100)
        desk.write("scaled.wav", x * healthy.std() / x.std(), 44100)
        records = desk.records("diagnose", "plain.wav", "scaled.wav", *flags)
        print(f"\n{fault}_{rpm}:", [(each["state"], each["health_db"]) for each in records])
        assert fault == "outer" or all(each["state"] in FLAGGED for each in records)


def life(desk, data, name):
    """Learn from its first 15%. Returns the snapshots, and how far through the life each lies."""
    files = np.array(sorted((data / "femto" / name).iterdir()))
    result = desk.learn(*files[: int(0.15 * files.size)], *FEMTO)
    assert "caution: Only" in result.stderr
    return files, np.arange(files.size) / files.size


def test_femto_slow_decline(desk, data):
    files, age = life(desk, data, "Bearing1_1")
    assert share(desk.states(*files[(age >= 0.15) & (age < 0.22)], *FEMTO), ["ok"]) >= 0.9
    assert share(desk.states(*files[age >= 0.65], *FEMTO), FLAGGED) >= 0.95


def test_femto_sudden_end(desk, data):
    files, age = life(desk, data, "Bearing3_1")
    states = np.array(desk.states(*files, *FEMTO))
    assert share(states[(age >= 0.15) & (age <= 0.9)], ["ok"]) >= 0.9
    assert share(states[-4:], FLAGGED) == 1

    for flags in ((), FEMTO_MACHINE):
        records = desk.records("monitor", "--replay", *files[-15:], *FEMTO, *flags)
        assert [record["window"]["state"] for record in records] == states[-15:].tolist()
        assert records[0]["state"] == "ok"
        assert records[-1]["state"] in FLAGGED


def test_other_healthy_machines_match_their_own_first_halves(desk, data, rows):
    others = [r for r in rows.values() if r["label"] == "healthy" and "air" not in r["file"]]
    sounds = [(sound(data, row), row["rate"]) for row in others]
    sounds += [(read(path, channel="0"), 16000) for path in (data / "machine-noise").iterdir()]
    states = []
    for x, rate_hz in sounds:
        first, second = np.array_split(x / np.abs(x).max(), 2)
        desk.learn(desk.write("first.wav", first, rate_hz))
        states += desk.states(desk.write("second.wav", second, rate_hz))
    assert states == ["ok"] * 14


def test_a_48_khz_baseline_serves_12_khz_recordings(desk, data, rows):
    desk.learn(data / "cwru/97.mat", "--channel", "X097_DE_time", "--rate", 48000)
    slower = soxr.resample(sound(data, rows["cwru/97"]), 48000, 12000)
    assert desk.states(desk.write("slower.wav", slower, 12000)) == ["ok"]
    # This ball fault has no line to find.
    ball = (data / "cwru/120.mat", "--channel", "X120_DE_time", "--rate", 12000)
    assert desk.states(*ball)[0] in FLAGGED


def baseline_of(sounds, rate_hz):
    takes = [HealthyTake("take") for _ in sounds]
    for take, x in zip(takes, sounds, strict=True):
        for window in np.array_split(x, max(round(x.size / rate_hz / 3), 1)):
            take.add(measure(window[None], rate_hz))
    return conditions_of(takes)[0]


def compared(x, rate_hz, conditions):
    """The state by the baseline alone, with no diagnosis."""
    return STATES[compare(measure(x[None], rate_hz).signature, conditions).departure.extent]


@pytest.mark.parametrize(
    ("name", "sound_until", "worn_from"), [("Bearing1_1", 0.32, 0.65), ("Bearing3_1", 0.9, 0.96)]
)
def test_femto_with_other_shares_learned(data, name, sound_until, worn_from):
    files = sorted((data / "femto" / name).iterdir())
    snapshots = np.array([np.loadtxt(path, delimiter=",", usecols=4) for path in files])
    signatures = [measure(x[None], 25600).signature for x in snapshots]
    age = np.arange(len(files)) / len(files)
    for learned in (0.06, 0.1, 0.25):
        conditions = baseline_of(snapshots[age < learned], 25600)
        states = np.array(
            [STATES[compare(each, conditions).departure.extent] for each in signatures]
        )
        assert share(states[(age >= learned) & (age < sound_until)], ["ok"]) >= 0.9
        assert share(states[age >= worn_from], FLAGGED) >= 0.95


# One of CWRU's 30, an outer race with no lines of its own, lies at the threshold.
@pytest.mark.parametrize(("rig", "least"), [("cwru", 0.96), ("hit", 1), ("fstf-stethoscope", 0.7)])
def test_faults_on_other_rigs_depart_from_the_healthy_recording(data, rows, rig, least):
    own = [row for name, row in rows.items() if name.startswith(rig)]
    states, scaled = [], []
    for healthy in (row for row in own if row["label"] == "healthy"):
        usual = sound(data, healthy)
        conditions = baseline_of([usual], float(healthy["rate"]))
        for row in own:
            if row is not healthy and 0.85 < float(row["rpm"]) / float(healthy["rpm"]) < 1.15:
                rate_hz = int(row["rate"])
                x = sound(data, row)[: 3 * rate_hz]
                states.append(compared(x, rate_hz, conditions))
                scaled.append(compared(x * usual.std() / x.std(), rate_hz, conditions))
    assert share(states, FLAGGED) >= least
    assert share(scaled, FLAGGED) >= 0.6
