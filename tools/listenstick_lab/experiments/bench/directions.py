"""What the array hears and where it points, with real recordings played in simulated rooms.

The bearing is FSTF's airborne 6004, healthy or with an inner-race fault, at 600 and 1,800 rpm. The
machine is a MIMII fan, pump, slide rail or valve; `datasets.rooms` has the rooms. A point in a
still room is the best case for a sharp beam. The real array's recordings hold one to three sources
at azimuths 180, 225 and 270, from 0.5 and 2.5 m.

The seeds from 0 up give the published figures. Tune on those from 1000 up.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pyroomacoustics
import soundfile

from listenstick.arrays import Floats
from listenstick.diagnosis.array.geometry import MICROPHONES_M, apart_deg
from listenstick.diagnosis.array.loudest import SourceFinder
from listenstick.diagnosis.array.sound_field import field_of
from listenstick.errors import InputError
from listenstick.results import Verdict
from listenstick_lab.datasets import rooms
from listenstick_lab.datasets.rooms import RoomTrial
from listenstick_lab.experiments.bench import Measurement
from listenstick_lab.experiments.study import Study

SCENES, CURVE_SCENES = 64, 32  # sixteen go through each machine's noise at each speed

_LOUDER_DB = 10.0  # the machine, than the bearing
_LEVELS_DB = {"one machine": range(0, 33, 4), "wide machine": range(0, 25, 4)}
_LEVELS_DB["diffuse noise"] = range(-4, 21, 4)


def run(study: Study) -> Iterator[Measurement]:
    folder = study.data
    if not folder or not Path(folder, "machine-noise").is_dir():
        raise InputError("this suite plays real recordings; set LISTENSTICK_DATA to their folder")
    trials = [RoomTrial(folder, study.seed + number) for number in range(SCENES)]
    yield from real_array(folder)
    yield from unaided(trials)
    yield from twins(trials)
    for noise in _LEVELS_DB:
        yield from curve(trials[:CURVE_SCENES], noise)


def real_array(data: Path) -> Iterator[Measurement]:
    """The recordings of a real ReSpeaker, whose names give their sources' azimuths."""
    for path in sorted((data / "respeaker").glob("*.wav")):
        true_deg = [float(azimuth) for azimuth in re.findall(r"az(\d+)", path.name)]
        samples, rate_hz = soundfile.read(path, dtype="float32")
        tally = SourceFinder()
        if field := field_of(samples.T, rate_hz):
            tally.add(field)
        found_deg = [loud.direction.azimuth_deg for loud in tally.sources()]
        errors_deg = sorted(
            min((apart_deg(true, found) for found in found_deg[: len(true_deg)]), default=180.0)
            for true in true_deg
        )
        at_most = 5 if len(true_deg) == 1 else 15
        yield Measurement(
            path.stem, errors_deg[:2][-1], "deg", at_most=at_most, detail=f"at {found_deg}"
        )


def unaided(trials: list[RoomTrial]) -> Iterator[Measurement]:
    """No direction is given, and a machine is louder than the bearing."""
    results = []
    for trial in trials:
        noise = trial.machine(), _LOUDER_DB
        faulty = rooms.recorded(trial.room, (trial.bearing("inner"), 0), noise)
        healthy = rooms.recorded(trial.room, (trial.bearing("healthy"), 0), noise)
        one_dead = faulty * (np.arange(len(faulty)) != trial.seed % len(faulty))[:, None]
        (verdict,) = trial.heard(faulty, None)
        true_deg = trial.room.bearing.azimuth_deg
        found = verdict.direction
        error_deg = apart_deg(found.azimuth_deg, true_deg) if found else 180
        results.append(
            (
                _named(verdict),
                _named(*trial.heard(one_dead, None)),
                _named(trial.heard_by_one(faulty)),
                trial.heard(healthy, None)[0].state.flagged,
                trial.heard_by_one(healthy).state.flagged,
                bool(found and error_deg <= found.uncertainty_deg),
                error_deg,
                apart_deg(_srp_phat_deg(faulty), true_deg),
            )
        )
    named, dead, one, flagged, one_flagged, covered, errors, peer = np.transpose(results)
    yield _share("no direction given: fault named", named, at_least=90)
    yield _share("  with a dead microphone", dead)
    yield _share("  by one microphone", one)
    yield _share("healthy bearing flagged", flagged, at_most=5)
    yield _share("  by one microphone", one_flagged)
    worst = f"worst {errors.max():.1f}"
    yield Measurement(
        "median azimuth error", float(np.median(errors)), "deg", at_most=5, detail=worst
    )
    yield _share("  within the uncertainty given", covered)
    yield Measurement("  of SRP-PHAT", float(np.median(peer)), "deg")


def twins(trials: list[RoomTrial]) -> Iterator[Measurement]:
    """Two bearings of one type and speed, 60 degrees apart, and a machine 10 dB quieter."""
    for name, kind, level_db in (
        ("healthy twin", "healthy", 0),
        ("healthy twin at -20 dB", "healthy", -20),
        ("faulty twin", "inner", 0),
        ("faulty twin at -10 dB", "inner", -10),
    ):
        pairs = []
        for trial in trials:
            sounds = (trial.bearing("inner"), 0), (trial.twin(kind), level_db)
            samples = rooms.recorded(trial.room, *sounds, (trial.machine(), -10))
            pairs.append(trial.heard(samples, *trial.aims_deg()))
        if kind == "healthy":
            yield _share(f"{name}: fault named", [_named(v) for v, _ in pairs], at_least=95)
            yield _share("  twin flagged", [twin.state.flagged for _, twin in pairs], at_most=5)
        else:
            both = [all(map(_named, pair)) for pair in pairs]
            yield _share(f"{name}: both named", both, at_least=None if level_db else 90)


def curve(trials: list[RoomTrial], noise: str) -> Iterator[Measurement]:
    """How loud a noise the fault is named in, with a direction given that is 10 degrees off."""
    levels_db = _LEVELS_DB[noise]
    named = np.zeros((2, len(levels_db), len(trials)), bool)
    for column, trial in enumerate(trials):
        makers = {"one": trial.machine, "wide": trial.wide_machine, "diffuse": trial.diffuse}
        fault, rest = trial.bearing("inner"), makers[noise.split()[0]]()
        aim_deg = (trial.room.bearing.azimuth_deg + (10 if trial.seed % 2 else -10)) % 360
        for row, level_db in enumerate(levels_db):
            samples = rooms.recorded(trial.room, (fault, 0), (rest, level_db))
            verdicts = *trial.heard(samples, aim_deg), trial.heard_by_one(samples)
            named[:, row, column] = [_named(verdict) for verdict in verdicts]
    array, one = named
    for level_db, by_array, by_one in zip(levels_db, array, one, strict=True):
        detail = f"one microphone {by_one.mean():.0%}"
        yield Measurement(
            f"{noise} at {level_db:+d} dB: named", 100 * by_array.mean(), "%", detail=detail
        )
    array_db, one_db = (_half_way_db(levels_db, each.mean(axis=1)) for each in named)
    yield Measurement(
        f"{noise}: gain",
        array_db - one_db,
        "dB",
        at_least=6 if noise == "one machine" else None,
        detail=f"half are named at {array_db:+.1f} dB, and at {one_db:+.1f} by one microphone",
    )
    yield _share("  named by one microphone alone", (one & ~array).ravel(), at_most=2)


def _half_way_db(levels_db: range, shares: Floats) -> float:
    """The level at which the share first falls to a half, or the nearer end of the range."""
    falling = np.minimum.accumulate(shares) - 1e-9 * np.arange(len(shares))
    return float(np.interp(-0.5, -falling, levels_db))


def _srp_phat_deg(samples: Floats) -> float:
    frames = pyroomacoustics.transform.stft.analysis(samples.T, 512, 512, win=np.hanning(512))
    finder = pyroomacoustics.doa.SRP(MICROPHONES_M[:, :2].T, rooms.RATE_HZ, 512, n_grid=180)
    finder.locate_sources(frames.transpose(2, 1, 0), freq_range=[1000, 7000])
    return float(np.degrees(finder.azimuth_recon[0]))


def _named(verdict: Verdict) -> bool:
    return verdict.faults[:1] == ("inner",)


def _share(
    name: str,
    hits: Collection[object],
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> Measurement:
    count = sum(map(bool, hits))
    return Measurement(
        name, 100 * count / len(hits), "%", at_least, at_most, f"{count} of {len(hits)}"
    )
