"""From a window of samples to envelope spectra, and their average over windows.

SSVD splits the window, and VMD cuts what it leaves into bands. The raw spectra are those of the
kept part's envelope and each band's. The pre-whitened ones are of the same bands, and their sum,
with the spectrum's magnitude levelled first: they show impacts but not the beating of tones.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from listenstick.arrays import Complexes, Floats, Ints
from listenstick.diagnosis.drift import best_drift, fast_drift_per_s
from listenstick.diagnosis.impacts import Impulsiveness
from listenstick.diagnosis.metadata import Settings, Stage
from listenstick.dsp import entropy, fourier, kernel, ssvd
from listenstick.dsp.envelope import STEADY, band_envelopes, beats, over_floor
from listenstick.dsp.frft import focused_power
from listenstick.dsp.levelling import prewhitened, without_blows
from listenstick.dsp.modes import vmd_gains

PADDING = 2  # bins in each cell of resolution, 1 / (the window's length)
MOST_WINDOWS = 16  # in one average
_VMD_BINS = 512  # the modes are broad, so a coarse spectrum places them as well as a fine one
_FLOOR_HZ = 50.0  # narrow enough to follow a resonance
_TONE_CEILING = 8.0
_BEAT_MARGIN = 1.05  # the beats of plain noise ripple by less
_BATCHED_BINS = 60_000
_LARGEST_SHIFT = 0.1  # of the speed, from one window to the next
_LANDMARK = 16.0  # a line this far over the floor is no accident of noise
_MOST_LANDMARKS = 40


@dataclass(frozen=True)
class Spectra:
    """Powers over the local noise floor, on one frequency axis that starts at zero."""

    raw: Floats  # views × bins
    whitened: Floats  # views × bins
    tones: Floats  # bins; the spectrum of the samples themselves
    bin_hz: float
    entropies: Floats  # of the modes' energies, singular values and power spectrum
    drift: float = 0.0  # that was followed, across the window
    speeds: tuple[float, float] = (1.0, 1.0)  # the slowest and fastest heard, over the axis's own
    fast_drift_per_s: float = 0.0  # a drift too fast to follow
    windows: int = 1  # averaged into these
    impulsiveness: Impulsiveness = field(default_factory=Impulsiveness)

    @cached_property
    def tallest(self) -> Floats:
        """The tallest of the raw spectra, and of the whitened ones, in each bin."""
        return np.stack([self.raw.max(axis=0), self.whitened.max(axis=0)])

    @cached_property
    def landmarks(self) -> tuple[Floats, list[Ints]]:
        """The heights of the plain lines in the envelope and the sound, and the tallest's bins."""
        ratios = np.stack([self.tallest.max(axis=0), self.tones])
        heights = np.sqrt(np.log(np.maximum(ratios / _LANDMARK, 1)))
        rows, at = np.nonzero(
            (heights >= np.roll(heights, 1, 1)) & (heights > np.roll(heights, -1, 1))
        )
        top = np.argsort(heights[rows, at])[-_MOST_LANDMARKS:]
        return heights, [at[top][rows[top] == row] for row in range(2)]


def measure(
    x: Floats,
    settings: Settings,
    *,
    shaft_hz: float,
    top_hz: float,
    band_hz: float,
    skipped: Collection[Stage] = (),
) -> Spectra:
    """The spectra up to `top_hz` of `x`, which is at the model's rate and empty over `band_hz`."""
    x = x[: fourier.prev_fast_len(x.size)]
    seconds = x.size / settings.rate_hz
    bins = math.ceil(top_hz * seconds * PADDING)
    size = fourier.next_fast_len(2 * bins, real=True)  # four samples to the fastest cycle

    x = without_blows(x, frame=round(settings.rate_hz * max(1 / shaft_hz, 0.03)))
    envelopes, beating, entropies = _envelopes(
        x, settings, skipped, band=round(band_hz * seconds), size=size
    )
    turns, whitened = shaft_hz * seconds, envelopes[settings.k + 1 : -1].mean(axis=0)
    drift = 0.0
    if "FRFT" not in skipped:
        drift = best_drift(
            whitened, expected_per_s=settings.drift_per_s, seconds=seconds, turns=turns
        )
    power = focused_power(envelopes, drift=drift, size=PADDING * size)[:, :bins]
    two_orders = round(2 * turns * PADDING)
    ratios = over_floor(power, narrowest=24 * PADDING, widest=max(two_orders, 80 * PADDING))
    # Whitened views are measured against their own beats where those rise above the floor.
    beating = over_floor(beating, narrowest=24, widest=max(two_orders // PADDING, 80)) / STEADY
    beating = np.maximum(beating / _BEAT_MARGIN, 1).repeat(PADDING, axis=1)[:, :bins]
    return Spectra(
        raw=ratios[: settings.k + 1],
        whitened=ratios[settings.k + 1 : -1] / beating,
        tones=ratios[-1],
        bin_hz=1 / (seconds * PADDING),
        entropies=entropies,
        drift=drift,
        speeds=(1 - abs(drift) / 2, 1 + abs(drift) / 2),
        fast_drift_per_s=fast_drift_per_s(
            np.stack([whitened, envelopes[-1]]), seconds=seconds, turns=turns
        ),
    )


def _envelopes(
    x: Floats, settings: Settings, skipped: Collection[Stage], *, band: int, size: int
) -> tuple[Floats, Floats, Floats]:
    """Envelopes of `size` samples (raw, whitened, the bass), the whitened's beats, entropies."""
    kept, rest = _split(x, settings, skipped, band)
    whole: Complexes = kept + rest
    whitened = whole
    if "pre-whitening" not in skipped:
        width = round(_FLOOR_HZ * x.size / settings.rate_hz)
        whitened = prewhitened(whole, width=width, ceiling=_TONE_CEILING)
    whole_band = passed(band)
    if "VMD" in skipped:
        gains = whole_band * np.eye(settings.k, dtype="f4")[:, np.arange(band) * settings.k // band]
    else:
        gains = mode_gains(rest, settings)
    all_bands = np.vstack([whole_band, gains])
    envelopes = [
        band_envelopes(spectrum, size=size, gains=batch)
        for spectrum, bands in ((kept, all_bands[:1]), (rest, gains), (whitened, all_bands))
        for batch in _batches(bands)
    ]
    level = np.abs(whitened)
    beating = np.vstack([beats(level * batch, bins=size // 4 + 1) for batch in _batches(all_bands)])
    if "pre-whitening" in skipped:
        beating = np.ones_like(beating)
    # By Parseval's theorem, the modes' magnitudes have the modes' energies and singular values.
    modes = gains * np.abs(rest)
    entropies = [
        entropy.energy_entropy(modes) / math.log(settings.k),
        entropy.singular_value_entropy(modes) / math.log(settings.k),
        entropy.entropy(modes.sum(axis=0) ** 2) / math.log(band),
    ]
    bass = fourier.irfft(whole[: size // 2], size)
    return np.vstack([*envelopes, bass]), beating, np.array(entropies)


def _split(
    x: Floats, settings: Settings, skipped: Collection[Stage], band: int
) -> tuple[Complexes, Complexes]:
    """The spectra of what SSVD keeps and of the rest."""
    if "SSVD" in skipped:
        return np.zeros(band, np.complex64), fourier.rfft(x, bins=band)
    split = ssvd(x, rows=settings.ssvd_rows, rank=settings.ssvd_rank)
    return fourier.rfft(split.kept, bins=band), fourier.rfft(split.rest, bins=band)


def _batches(gains: Floats) -> Sequence[Floats]:
    """Several at a time save calls, but a long window's go one by one, to save memory."""
    return [gains] if gains.shape[1] < _BATCHED_BINS else np.split(gains, len(gains))


@lru_cache(maxsize=2)
def passed(bins: int) -> Floats:
    """Shaft tones, hum and rumble live in the lowest tenth of the band. Bearings ring higher."""
    return np.clip(np.linspace(0, 20, bins, dtype=np.float32) - 1, 0, 1)


def mode_gains(rest: Complexes, settings: Settings) -> Floats:
    """Each mode's share of each bin of the spectrum that SSVD leaves."""
    power = np.abs(rest) ** 2 * passed(rest.size)
    edges = np.linspace(0, power.size, _VMD_BINS, endpoint=False).astype(np.intp)
    # The square root keeps the loud low end from drawing every mode to itself.
    coarse = np.sqrt(np.add.reduceat(power, edges))
    gains, _, _ = vmd_gains(coarse, k=settings.k, alpha=settings.alpha, max_iter=200, tol=1e-6)
    fine = np.repeat(gains, np.diff(edges, append=power.size), axis=1)
    return fine.astype(np.float32, copy=False) * passed(rest.size)


def averaged_spectra(windows: Sequence[Spectra]) -> Spectra:
    """The mean of windows of one length, each stretched to the speed of the last.

    Averaging cube roots costs little sensitivity, and keeps one loud window from speaking for all.
    """
    last = windows[-1]
    if len(windows) == 1:
        return last
    total = np.zeros((len(last.raw) + len(last.whitened) + 1, last.tones.size), np.float32)
    bins = np.arange(last.tones.size)
    stretch, speeds = 1.0, []
    for window, later in zip(windows[::-1], [None, *windows[:0:-1]], strict=True):
        if later is not None:
            stretch *= speed_ratio(window, later)
        roots = kernel.cube_roots(np.vstack([window.raw, window.whitened, window.tones]))
        if stretch != 1:
            source = np.rint(bins * stretch).astype(np.intp)
            roots = roots.take(source, axis=1, mode="clip")
            roots[:, source >= bins.size] = math.cbrt(0.7)
        total += roots
        speeds += [stretch * speed for speed in window.speeds]
    total /= len(windows) * math.gamma(4 / 3)  # so that noise stays near one
    mean = total * total * total
    views = len(last.raw)
    return replace(
        last,
        raw=mean[:views],
        whitened=mean[views:-1],
        tones=mean[-1],
        entropies=np.mean([window.entropies for window in windows], axis=0),
        speeds=(min(speeds), max(speeds)),
        windows=len(windows),
        impulsiveness=sorted(window.impulsiveness for window in windows)[(len(windows) - 1) // 2],
    )


def same_axis(one: Spectra, other: Spectra) -> bool:
    return (one.bin_hz, one.tones.size) == (other.bin_hz, other.tones.size)


def speed_ratio(window: Spectra, later: Spectra) -> float:
    """The speed in `window` over that in `later`; one unless their lines plainly say otherwise."""
    (marks, peaks), (heights, _) = later.landmarks, window.landmarks
    if not (highest := max(at.max(initial=0) for at in peaks)):
        return 1.0
    reach = int((_LARGEST_SHIFT + abs(later.drift)) * highest) + 1
    ratios = 1 + np.arange(-reach, reach + 1) / highest
    envelope, tones = (
        kernel.line_sums(heights[row], ratios, 1.0 * at, np.zeros(at.size), marks[row, at])
        for row, at in enumerate(peaks)
    )
    match = envelope + tones
    return float(ratios[match.argmax()]) if match.max() > 1.1 * match[reach] + 2 else 1.0
