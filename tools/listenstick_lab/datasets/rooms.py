"""Real recordings played in random rooms of pyroomacoustics, and heard by an imperfect array."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyroomacoustics
import soundfile
import soxr
from scipy import fft, io, signal

from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.array.geometry import MICROPHONES_M, unit_vectors
from listenstick.diagnosis.model import load_model
from listenstick.dsp.beams import diffuse_coherence
from listenstick.results import Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import analyser_for

RATE_HZ = 16_000
SECONDS = 9
REVERBERATION_S = 0.5
BEARING_M, MACHINE_M = 0.5, 1.5  # from the array

_BAND_HZ = (1000, 7000)  # in which levels are set
_GAIN_DB, _PLACING_M = 3.0, 0.0005  # each microphone is off by up to this much
_SELF_NOISE_DB = -30.0  # white, against all the sound together
_GEOMETRY = (9, 6.35, 31.0)  # of the FSTF rig's 6004
_AIM_ERROR_DEG = 10.0
_WIDTH_DEG = 20.0  # from a wide machine's middle to each end
_LEAD_IN = RATE_HZ // 2  # lets the reverberation build up


@dataclass(frozen=True)
class Spot:
    azimuth_deg: float
    elevation_deg: float
    distance_m: float


@dataclass(frozen=True)
class RandomRoom:
    """A seed's room, with an array lying in it and places for two bearings and a loud machine."""

    seed: int
    size_m: tuple[float, ...]
    array_m: tuple[float, ...]
    bearing: Spot
    twin: Spot  # 60 degrees from the bearing
    machine: Spot  # at least 60 degrees from the bearing


_model = cache(load_model)


class RoomTrial:
    """A seed's room, speed and machine. Its sounds are at 0 dB, ready for `recorded`."""

    def __init__(self, data: Path, seed: int) -> None:
        self.data, self.seed = data, seed
        self.room = draw_room(seed)
        self.rpm = (1800, 600)[seed // 8 % 2]

    def bearing(self, kind: str) -> Floats:
        return played(self.room, self.room.bearing, bearing_sound(self.data, f"{kind}_{self.rpm}"))

    def twin(self, kind: str) -> Floats:
        """Another stretch of the recording, drawn at random."""
        sound = bearing_sound(self.data, f"{kind}_{self.rpm}")
        return played(self.room, self.room.twin, sound, take=2)

    def machine(self) -> Floats:
        return played(self.room, self.room.machine, machine_sound(self.data, self.seed), take=1)

    def wide_machine(self) -> Floats:
        """A metre long, its ends and middle sounding independently."""
        middle, sound = self.room.machine, machine_sound(self.data, self.seed)
        parts = [
            played(
                self.room,
                replace(middle, azimuth_deg=middle.azimuth_deg + side * _WIDTH_DEG),
                np.roll(sound, 3 * side * RATE_HZ),
            )
            for side in (-1, 0, 1)
        ]
        return _levelled(np.sum(parts, axis=0))

    def diffuse(self) -> Floats:
        return diffuse(self.room, machine_sound(self.data, self.seed))

    def aims_deg(self) -> list[float]:
        """The azimuths of the bearing and its twin, as a hasty user would give them."""
        errors = np.random.default_rng([self.seed, 5]).uniform(-_AIM_ERROR_DEG, _AIM_ERROR_DEG, 2)
        true_deg = [self.room.bearing.azimuth_deg, self.room.twin.azimuth_deg]
        return [float(azimuth) for azimuth in (true_deg + errors) % 360]

    def heard(self, samples: Floats, *aims_deg: float | None) -> list[Verdict]:
        """What `diagnose --array respeaker` says of a bearing at each azimuth."""
        return self._verdicts(samples, ArrayConfig(type="respeaker"), aims_deg)

    def heard_by_one(self, samples: Floats) -> Verdict:
        return self._verdicts(samples[:1], ArrayConfig(), (None,))[0]

    def _verdicts(
        self, samples: Floats, array: ArrayConfig, aims_deg: tuple[float | None, ...]
    ) -> list[Verdict]:
        bearings = tuple(
            BearingConfig(name=f"b{number}", rpm=self.rpm, geometry=_GEOMETRY, direction=aim_deg)
            for number, aim_deg in enumerate(aims_deg)
        )
        analyser = analyser_for(Config(bearings=bearings), array, _model())
        return analyser.summary([Block(samples, RATE_HZ)])


def draw_room(seed: int) -> RandomRoom:
    rng = np.random.default_rng([seed, 0])
    size_m = rng.uniform([5, 4.5, 3], [10, 8, 4.5])
    array_m = rng.uniform([2, 2, 0.8], [size_m[0] - 2, size_m[1] - 2, 1.5])
    azimuth = rng.uniform(0, 360)
    return RandomRoom(
        seed,
        tuple(size_m),
        tuple(array_m),
        bearing=Spot(azimuth, rng.uniform(0, 40), BEARING_M),
        twin=Spot((azimuth + rng.choice([-60, 60])) % 360, rng.uniform(0, 40), BEARING_M),
        machine=Spot((azimuth + rng.uniform(60, 300)) % 360, rng.uniform(0, 30), MACHINE_M),
    )


@cache
def bearing_sound(data: Path, name: str) -> Floats:
    """An airborne FSTF recording, such as inner_1800."""
    x = io.loadmat(data / "fstf-air" / f"{name}.mat")["x"].ravel().astype(np.float32)
    sound: Floats = soxr.resample(x, 44_100, RATE_HZ)
    return sound


def machine_sound(data: Path, index: int) -> Floats:
    """The MIMII recordings in turn."""
    paths = sorted((data / "machine-noise").glob("*.wav"))
    sound: Floats = soundfile.read(paths[index % len(paths)], dtype="float32")[0][:, 0]
    return sound


def played(room: RandomRoom, spot: Spot, sound: Floats, *, take: int = 0) -> Floats:
    """What perfect microphones hear of a random stretch of `sound`, at 0 dB in the band."""
    size = SECONDS * RATE_HZ + _LEAD_IN
    start = np.random.default_rng([room.seed, 1, take]).integers(sound.size - size + 1)
    heard = signal.fftconvolve(sound[None, start : start + size], responses(room, spot), axes=1)
    return _levelled(heard[:, _LEAD_IN:size])


def diffuse(room: RandomRoom, sound: Floats) -> Floats:
    """Noise of the spectrum of `sound` that comes evenly from all sides, at 0 dB in the band."""
    size = SECONDS * RATE_HZ
    rng = np.random.default_rng([room.seed, 2])
    hz = fft.rfftfreq(size, 1 / RATE_HZ)
    coherence = diffuse_coherence(MICROPHONES_M, hz) + 1e-9 * np.eye(4)
    spectra = np.linalg.cholesky(coherence) @ np.exp(2j * np.pi * rng.random((hz.size, 4, 1)))
    shape = np.sqrt(np.interp(hz, *signal.welch(sound, RATE_HZ, nperseg=2048)))
    return _levelled(fft.irfft(spectra[..., 0].T * shape, size))


def recorded(room: RandomRoom, *sounds: tuple[Floats, float]) -> Floats:
    """The array's four channels, from sounds as `played` and their levels in dB."""
    rng = np.random.default_rng([room.seed, 3])
    gains = 10 ** (rng.uniform(-_GAIN_DB, _GAIN_DB, (4, 1)) / 20)
    total = _levelled(np.sum([sound * 10 ** (db / 20) for sound, db in sounds], axis=0))
    total += 10 ** (_SELF_NOISE_DB / 20) * rng.standard_normal(total.shape, dtype=np.float32)
    samples: Floats = (gains * total * (0.5 / np.abs(total).max())).astype(np.float32)
    return samples


@cache
def responses(room: RandomRoom, spot: Spot) -> Floats:
    absorption, order = pyroomacoustics.inverse_sabine(REVERBERATION_S, room.size_m)
    box = pyroomacoustics.ShoeBox(
        room.size_m, fs=RATE_HZ, materials=pyroomacoustics.Material(absorption), max_order=order
    )
    misplaced_m = np.random.default_rng([room.seed, 4]).uniform(-_PLACING_M, _PLACING_M, (4, 3))
    box.add_microphone_array((room.array_m + MICROPHONES_M + misplaced_m).T)
    towards = unit_vectors(spot.azimuth_deg, spot.elevation_deg)
    box.add_source(room.array_m + spot.distance_m * towards)
    box.compute_rir()
    size = min(len(each[0]) for each in box.rir)
    return np.array([each[0][:size] for each in box.rir], np.float32)


def _levelled(channels: Floats) -> Floats:
    hz = fft.rfftfreq(channels.shape[1], 1 / RATE_HZ)
    inside = fft.rfft(channels, norm="forward")[:, (hz >= _BAND_HZ[0]) & (hz < _BAND_HZ[1])]
    power = 2 * np.square(np.abs(inside)).sum(axis=1).mean()
    levelled: Floats = (channels / np.sqrt(power)).astype(np.float32)
    return levelled
