"""Which of several beams hears impacts best, for far less than a diagnosis of each would cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from listenstick.arrays import Floats, Ints
from listenstick.diagnosis.array.geometry import LOW_HZ, TOP_HZ, Aim
from listenstick.diagnosis.array.sound_field import Beam, SoundField
from listenstick.diagnosis.metadata import USABLE_BAND
from listenstick.dsp import fourier
from listenstick.dsp.envelope import over_floor
from listenstick.machine.bearing import DEFECT_ORDERS, FAULTS, Bearing

HARMONICS = np.arange(1, 4)
PLAIN = -1  # a sweep's row for one microphone
PLAIN_FAMILY = 25.0  # a strength that noise seldom reaches

_RANGES = 3  # of frequency, each with an envelope of its own, since bearings ring in only some
_SPEED_SPAN = (0.86, 1.15)  # of the stated speed, with slip
_ANY_HZ = (10.0, 400.0)
_CELL = 0.01  # rates that differ by this share count as one from window to window
_MEMORY = 0.75  # the weight that earlier windows keep, each window
_NOISE = 3.0  # a line counts for what it has over this many times the floor
_BATCH = 4  # beams; they fill the FFT's vectors, and more would only take memory

EnvelopePowers = dict[tuple[Beam, ...], Floats]


@dataclass(frozen=True)
class Sweep:
    """What one window's scan found."""

    strengths: (
        Floats  # of the best family, over the latest windows: each beam's, then the plain one
    )
    rates_hz: Floats  # of those sums
    envelopes: Floats  # this window's envelope spectra over their floors, in the same order


def strike_spans_hz(bearing: Bearing) -> list[tuple[float, float]]:
    """Where the rates of its faults may lie."""
    if bearing.rpm is None:
        return [_ANY_HZ]
    top_rpm = bearing.top_rpm or bearing.rpm
    slowest_hz, fastest_hz = _SPEED_SPAN[0] * bearing.rpm / 60, _SPEED_SPAN[1] * top_rpm / 60
    if bearing.orders is None:
        return [(DEFECT_ORDERS[0] * slowest_hz, DEFECT_ORDERS[1] * fastest_hz)]
    orders = map(bearing.orders.strike_order, FAULTS)
    return [(order * slowest_hz, order * fastest_hz) for order in orders]


class Scan:
    """Listens along fixed directions for families at the rates of one bearing."""

    def __init__(self, bearing: Bearing, aim: Aim | None) -> None:
        self.beams = tuple(_candidates(aim))
        self._spans_hz = strike_spans_hz(bearing)
        self._rates_hz = np.concatenate([_edges_hz(*span)[:-1] for span in self._spans_hz])
        self.reset()

    def reset(self) -> None:
        self._harmonic_sums: Floats | float = 0.0
        self._weight = 0.0

    def add(self, field: SoundField, powers: EnvelopePowers) -> Sweep:
        """`powers` holds what other bearings' scans have measured of this field, and gains ours."""
        top_hz = HARMONICS[-1] * self._rates_hz.max() * (1 + _CELL)
        bins = max(round(top_hz / field.bin_hz) + 2, 100)
        for beams in {self.beams, ()} - powers.keys():
            powers[beams] = _envelope_powers(field, beams)
        power = np.concatenate([powers[self.beams][..., :bins], powers[()][..., :bins]])
        envelopes = over_floor(power, narrowest=32, widest=max(power.shape[-1] // 6, 64))
        excess = np.maximum(envelopes - _NOISE, 0).sum(axis=1)
        sums = np.hstack([_harmonic_sums(excess, *span, field.bin_hz) for span in self._spans_hz])
        self._harmonic_sums = _MEMORY * self._harmonic_sums + sums
        self._weight = _MEMORY * self._weight + 1
        strengths = self._harmonic_sums.max(axis=1) / self._weight
        return Sweep(strengths, self._rates_hz[self._harmonic_sums.argmax(axis=1)], excess)


def _candidates(aim: Aim | None) -> list[Beam]:
    """With an aim, the first is the likeliest to shut out a neighbour."""
    if aim is None:
        return [
            *(Beam(azimuth, 25) for azimuth in range(0, 360, 36)),
            *(Beam(azimuth, 30, broad=True) for azimuth in range(0, 360, 45)),
            Beam(0, 90),
        ]
    elevations_deg = [20, 55] if aim.elevation_deg is None else [aim.elevation_deg]
    return [
        Beam(aim.azimuth_deg, elevation_deg, broad)
        for broad in (False, True)
        for elevation_deg in elevations_deg
    ]


def _edges_hz(low_hz: float, high_hz: float) -> Floats:
    return np.geomspace(low_hz, high_hz, round(np.log(high_hz / low_hz) / _CELL) + 1)


@lru_cache(maxsize=64)
def _lines(low_hz: float, high_hz: float, bin_hz: float) -> Ints:
    """The bins of harmonics × rates within a cell × cells."""
    edges = _edges_hz(low_hz, high_hz) / bin_hz
    steps = int((edges[-1] - edges[-2]) * HARMONICS[-1]) + 1
    rates = np.linspace(edges[:-1], edges[1:], steps, endpoint=False)
    lines: Ints = np.rint(np.multiply.outer(HARMONICS, rates)).astype(np.intp)
    return lines


def _harmonic_sums(excess: Floats, low_hz: float, high_hz: float, bin_hz: float) -> Floats:
    """Each row's best sum over harmonics, in each cell of rates."""
    lines = _lines(low_hz, high_hz, bin_hz)
    best: Floats = excess.take(lines, axis=1, mode="clip").sum(axis=1).max(axis=1)
    # A speed on the border of two cells is heard in both.
    best[:, 1:] = np.maximum(best[:, 1:], best[:, :-1])
    return best


def _envelope_powers(field: SoundField, beams: Sequence[Beam]) -> Floats:
    """Beams × ranges × bins. With no beams, the one row is a microphone's."""
    (inside,) = np.nonzero(
        (field.hz > LOW_HZ) & (field.hz < min(TOP_HZ, USABLE_BAND * field.rate_hz))
    )
    used = slice(inside[0], inside[0] + inside.size // _RANGES * _RANGES)
    _, microphones, bins = field.spectra.shape
    weights = field.weights(beams)[used] if beams else np.eye(1, microphones, dtype=np.complex64)
    power = np.vecdot(weights, weights @ field.covariance[used]).real
    weights = weights * np.maximum(power, 1e-20)[..., None] ** -0.5  # or a loud band would rule
    weights = weights.reshape(_RANGES, -1, *weights.shape[1:])
    spectra = field.spectra[used].reshape(_RANGES, -1, microphones, bins)

    width = spectra.shape[1] * bins
    size = fourier.next_fast_len(width, real=True)
    powers = np.empty((weights.shape[2], _RANGES, size // 2), np.float32)
    for start in range(0, len(powers), _BATCH):
        batch = powers[start : start + _BATCH]
        padded = np.zeros((len(batch), _RANGES, size), np.complex64)
        bands = padded[..., :width].reshape(len(batch), _RANGES, -1, bins).transpose(1, 2, 0, 3)
        np.matmul(weights[:, :, start : start + _BATCH], spectra, out=bands)
        envelopes = np.abs(fourier.ifft(padded))
        # The root keeps a valve or a hammer from drowning the rest.
        lines = fourier.rfft(np.sqrt(envelopes, out=envelopes), bins=size // 2)
        np.square(np.abs(lines, out=batch), out=batch)
    powers[..., 0] = 0
    return powers
