"""What shows only when channels are compared: common clicks, and one that crackles or hisses.

An array's microphones hear the same sounds, so whatever one alone hears is its own defect. Other
sensors may sit far apart, and one alone may hear the fault. Such a channel is left out only for
clicks that do not ring, or for white noise far over the others.
"""

from collections.abc import Sequence

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.screening.glitches import FEWEST, Transients
from listenstick.dsp import fourier
from listenstick.dsp.levelling import median
from listenstick.results import Cause

_LONE = 3.0  # times as tall as in any other microphone; sound ones differ by 6 dB at most
_HEARD = 3.0  # deviations, which noise seldom reaches at a given sample
_SAME_DB = 0.6  # between channels, for a transient that no gain has scaled
_UNMATCHED_DB = 1.2  # between the gains; twice that, so that the two can be told apart
_FRAME = 256  # samples; at 16 kHz they resolve the band for matching
_MOST_FRAMES = 48  # enough for a band's level to be good to half a dB
_BANDS = 8  # of equal width; the lowest is left out, since hum and rumble fill it
_HISSING_BANDS = 3  # hiss is broad, and a resonance near one microphone is not
_HISS_DB = 6.0  # over the middle microphone, after matching the gains; sound ones stay under it
_PLAIN_HISS_DB = 10.0  # over every other sensor, whose gains are not known
_FLAT_DB = 3.0  # between the bands of a white noise
_MATCHING_HZ = (100.0, 1000.0)  # where microphones so close hear nearly the same
_COHERENT = 0.5  # a correlation; under it, what two microphones share gives no gain


def clicking(channels: Sequence[Transients], *, array: bool) -> list[Cause | None]:
    """Of two or more channels, which click together and which crackle alone."""
    causes: list[Cause | None] = []
    for one in channels:
        others, tall = [each for each in channels if each is not one], one.tall
        cause = None
        if tall.size >= FEWEST:
            anywhere = np.max([each.near(tall) for each in others], axis=0)
            at_once = np.min([each.near(tall, 1) for each in others], axis=0) > _HEARD
            lone = tall[one.errors[tall] > _LONE * anywhere]
            # An array's microphones hear the same sounds. Other sensors may sit far apart.
            if lone.size >= FEWEST if array and len(others) > 1 else one.are_glitches(lone):
                cause = Cause.CRACKLE
            elif 2 * at_once.sum() > tall.size and (
                one.are_glitches(tall[at_once]) or (array and _past_the_gains(channels, one))
            ):
                return [Cause.CLICKS] * len(channels)
        causes.append(cause)
    return causes


def _past_the_gains(channels: Sequence[Transients], one: Transients) -> bool:
    """Whether transients are the same in every channel, though the microphones' gains differ.

    Then they came in after the microphones, whatever their shape.
    """
    during, before = (
        np.diff([each.x[one.tall[:, None] + np.arange(at, at + 7)] for each in channels])
        for at in (-3, -24)
    )
    added = np.einsum("aen,ben->ab", during, during) - np.einsum("aen,ben->ab", before, before)
    if added.min() <= 0 or np.ptp(10 * np.log10(added)) > _SAME_DB:
        return False
    levels = [median(np.abs(each.x[1::7] - each.x[:-1:7])) + 1e-30 for each in channels]
    return bool(np.ptp(20 * np.log10(levels)) > _UNMATCHED_DB)


def hissing(samples: Floats, rate_hz: float, *, band_hz: float, array: bool) -> Flags:
    """Of two or more channels, which are drowned in a noise of their own."""
    if array and len(samples) == 2:  # one may hiss, or the other be faint
        return np.zeros(2, bool)
    count = min(samples.shape[-1] // _FRAME, _MOST_FRAMES)
    starts = np.linspace(0, samples.shape[-1] - _FRAME, count).astype(np.intp)
    frames = np.lib.stride_tricks.sliding_window_view(samples, _FRAME, axis=-1)[:, starts]
    spectra = fourier.rfft(frames * np.hanning(_FRAME).astype(np.float32))
    width = max(int(0.9 * band_hz / rate_hz * _FRAME / _BANDS), 1)
    power = np.square(np.abs(spectra[..., : _BANDS * width])).mean(axis=1)
    treble_db = 10 * np.log10(power.reshape(len(samples), _BANDS, -1).mean(axis=-1)[:, 1:] + 1e-30)

    # Between unlike sensors, only white noise that is far louder than all the rest is hiss.
    louder_db = np.median(treble_db - np.sort(treble_db, axis=0)[-2], axis=1)
    found: Flags = (np.ptp(treble_db, axis=1) < _FLAT_DB) & (louder_db > _PLAIN_HISS_DB)
    low, high = (max(round(hz / rate_hz * _FRAME), 1) for hz in _MATCHING_HZ)
    if array:
        bass = spectra[..., low : high + 1].reshape(len(samples), -1)
        if (gains_db := _gains_db(np.abs(bass @ bass.conj().T))) is not None:
            matched_db = treble_db - gains_db[:, None]
            over_db = matched_db - np.sort(matched_db, axis=0)[(len(samples) - 1) // 2]
            found |= np.count_nonzero(over_db > _HISS_DB, axis=1) >= _HISSING_BANDS
    return found


def _gains_db(products: Floats) -> Floats | None:
    """From what each microphone shares with the others, which its own noise does not change."""
    count, power = len(products), products.diagonal()
    shared_db = 20 * np.log10(products + 1e-30) * (1 - np.eye(count))
    coherent = products > _COHERENT * np.sqrt(np.outer(power, power))
    if coherent.sum() == count:  # each only with itself
        return None
    gains_db: Floats = shared_db.sum(axis=1) / (count - 2)
    return gains_db
