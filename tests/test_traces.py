"""An analyst's curves, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import signal, stats

from listenstick.diagnosis.metadata import Settings
from listenstick.results import Sound, Spectrum
from listenstick.sources.blocks import Block
from listenstick.traces import packed, traces_of, unpacked

ENVELOPE = Spectrum(0.25, np.linspace(-9, 40, 500), 3)


def test_a_tone_reads_its_own_rms():
    x = 5 + 2 * np.sin(2 * np.pi * 1000 * np.arange(48_000) / 16_000)
    traces = traces_of(Block(x[None], 16_000, unit="g"), None, Settings())
    wave, spectrum = traces.waveform, traces.spectrum
    assert (wave.rms, wave.peak, wave.kurtosis) == pytest.approx((2**0.5, 2, 1.5))
    assert (spectrum.db.argmax() * spectrum.bin_hz, traces.unit) == (1000, "g")
    assert spectrum.db.max() == pytest.approx(20 * np.log10(2**0.5))


@pytest.mark.parametrize(("seed", "rate_hz"), [(0, 12_000), (1, 16_000), (2, 44_100)])
def test_any_sound_gives_scipys_figures_and_survives_storing(seed, rate_hz):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(6, 3 * rate_hz) * 10.0 ** rng.integers(-6, 6)
    x -= x.mean()
    traces = unpacked(packed(traces_of(Block(x[None], rate_hz), ENVELOPE, Settings())))
    _, power = signal.welch(x, rate_hz, "hann", rate_hz, detrend=False, scaling="spectrum")
    db = traces.spectrum.db
    assert db[1:] == pytest.approx(10 * np.log10(power[1 : db.size]), abs=0.051)
    assert traces.envelope.db == pytest.approx(ENVELOPE.db, abs=0.051)
    assert traces.waveform.kurtosis == pytest.approx(stats.kurtosis(x, fisher=False))
    assert np.abs(traces.waveform.outline).max() == 1
    lows_hz, highs_hz = np.array(traces.bands_hz).T
    assert (lows_hz[1:] == highs_hz[:-1]).all()
    assert 0 < lows_hz[0] < highs_hz[-1] < rate_hz / 2


@pytest.mark.parametrize("samples", [np.zeros(16_000), np.full(16_000, np.nan), np.arange(3.0)])
def test_a_window_with_little_in_it_raises_nothing(samples):
    traces = unpacked(packed(traces_of(Block(samples[None], 16_000), ENVELOPE, Settings())))
    assert (traces.waveform is None) == (samples.size > 3)


def test_the_overall_level_adds_the_octaves_powers():
    assert (Sound((-20.0,) * 4).level_db, Sound().level_db) == (-14.0, None)
