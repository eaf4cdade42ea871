"""The one measurement, its peaks and its averages, on signals with known answers."""

import numpy as np
import pytest

from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.measure.averaging import averaged_spectra
from listenstick.diagnosis.measure.peaks import ENVELOPE, SOUND
from listenstick.machine.bearing import Bearing
from spectra import BIN_HZ, family, with_lines

TIME_S = np.arange(48000) / 16000


def noise(seed=0):
    return np.random.default_rng(seed).standard_normal(TIME_S.size)


def spectra_of(x):
    return measure(x[None].astype(np.float32), 16000, Setup([Bearing(rpm=1800)])).spectra


def height_db(x, hz, view=ENVELOPE):
    peaks = spectra_of(x).peaks
    near = (np.abs(peaks.at * peaks.bin_hz - hz) < 0.2) & (peaks.view == view)
    return peaks.db[near].max(initial=0)


def test_a_modulation_is_a_line_of_the_envelope_and_a_tone_one_of_the_sound():
    x = noise() * (1 + 0.2 * np.cos(2 * np.pi * 73.3 * TIME_S)) + np.sin(2 * np.pi * 211 * TIME_S)
    # A Hann periodogram lifts a tone of amplitude one over unit noise by a sixth of the samples.
    assert height_db(x, 211, SOUND) == pytest.approx(10 * np.log10(48000 / 6), abs=2.5)
    assert height_db(x, 73.3) > 20
    assert height_db(x, 211) == height_db(x, 73.3, SOUND) == 0


def test_a_line_rises_6_db_when_the_modulation_doubles():
    shallow, deep = (
        height_db(noise() * (1 + depth * np.cos(2 * np.pi * 73.3 * TIME_S)), 73.3)
        for depth in (0.12, 0.24)
    )
    assert deep - shallow == pytest.approx(6, abs=1.5)


@pytest.mark.parametrize("seed", range(5))
def test_hard_irregular_blows_do_not_hide_a_faint_family(seed):
    rng = np.random.default_rng(seed)
    x = noise(seed + 10) * (1 + 0.6 * np.cos(2 * np.pi * 73.3 * TIME_S))
    blows = np.bincount(rng.integers(0, x.size, 120), 30 * rng.exponential(size=120), x.size)
    x += np.convolve(blows, rng.standard_normal(64) * np.exp(-np.arange(64) / 12))[: x.size]
    squared = np.abs(np.fft.rfft(x**2 * np.hanning(x.size))) ** 2
    assert squared[219:222].max() < 10 * squared[100:400].mean()
    assert height_db(x, 73.3) > 14


def test_two_tones_that_merely_beat_make_no_tall_line():
    x = noise() + 5 * np.sin(2 * np.pi * 3000 * TIME_S) + 5 * np.sin(2 * np.pi * 3107 * TIME_S)
    assert height_db(x, 107) < 12


@pytest.mark.parametrize("hz", [31.07, 90.0, 433.33])
def test_a_peak_is_placed_between_bins(hz):
    peaks = with_lines({hz: 30}).peaks
    assert peaks.at[0] * BIN_HZ == pytest.approx(hz, abs=BIN_HZ / 5)
    assert peaks.db[0] == pytest.approx(30 - 10 * np.log10(np.log(2)), abs=0.6)  # over the median
    assert peaks.significance[1] < 5  # its side lobes are no peaks


@pytest.mark.parametrize("duty", [1, 1 / 2, 1 / 4, 1 / 8])
def test_noise_that_sounds_for_a_share_of_the_time_has_its_kurtosis_divided_by_that(duty):
    gate = np.arange(48000) % 640 < 640 * duty
    found = spectra_of(noise() * (gate + 0.01)).impulsiveness
    assert found.lasting_db == pytest.approx(-10 * np.log10(duty), abs=0.9)
    assert (found.lasting, found.even) == (duty < 1 / 3, True)


@pytest.mark.parametrize("every", [8000, 48000])
def test_a_blow_or_a_valves_clicks_are_not_lasting(every):
    x = noise() * np.where((np.arange(48000) + 3000) % every < 100, 30, 1)
    assert not spectra_of(x).impulsiveness.lasting


def test_averaging_keeps_noise_level_and_narrows_it():
    average = averaged_spectra([with_lines(seed=seed) for seed in range(16)])
    assert average.windows == 16
    # The cube root of an exponential variable has this mean, and deviates by 0.363 of it.
    assert average.peaks.noise.median == pytest.approx(0.893, abs=0.01)
    assert average.peaks.noise.spread == pytest.approx(0.363 / 4, rel=0.15)


def test_averaging_lines_windows_up_at_the_speed_of_the_last():
    windows = [with_lines(family(hz, 25), seed=n) for n, hz in enumerate((86.0, 88.0, 90.0))]
    average = averaged_spectra(windows)
    at = np.rint(np.array([90, 270, 86]) / BIN_HZ).astype(int)
    heights_db = 30 * np.log10(average.roots[0, at])
    assert heights_db[:2] == pytest.approx(25, abs=1.5)
    assert heights_db[2] < 8
    assert average.speeds == pytest.approx((86 / 90, 1), abs=1e-3)


def test_one_loud_window_does_not_speak_for_all():
    windows = [with_lines({90: 30} if n == 3 else {}, seed=n) for n in range(16)]
    assert 30 * np.log10(averaged_spectra(windows).roots[:, 600].max()) < 9
