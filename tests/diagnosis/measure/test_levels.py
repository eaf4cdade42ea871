import numpy as np
import pytest

from listenstick.diagnosis.measure.levels import band_levels_db


@pytest.mark.parametrize(("rate_hz", "octaves"), [(12000, 6), (16000, 7), (48000, 7)])
def test_a_tone_has_its_rms_level_in_its_octave_despite_a_dead_channel(rate_hz, octaves):
    samples = np.tile(0.1 * np.sin(2 * np.pi * 1500 * np.arange(rate_hz) / rate_hz), (4, 1))
    samples[0] = 0
    levels, thirds = band_levels_db(samples, rate_hz)
    assert (len(thirds), thirds[4]) == (3 * (octaves - 3), -23.0)  # from 1,260 to 1,587 Hz
    assert (len(levels), levels[4]) == (octaves, -23.0)
    assert sorted(levels)[-2] < -100
