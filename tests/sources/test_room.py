import numpy as np
import pyroomacoustics
import pytest
from scipy import signal

from listenstick.diagnosis.array.geometry import MICROPHONES_M
from listenstick.sources.simulator.room import Placed, Room, render_array

NOISE = np.random.default_rng(0).standard_normal(48_000).astype(np.float32)


@pytest.mark.parametrize("azimuth_deg", [0, 70, 200])
def test_an_independent_finder_hears_the_direction(azimuth_deg):
    samples = render_array([Placed(NOISE[:16_000], azimuth_deg)], Room())
    frames = pyroomacoustics.transform.stft.analysis(samples.T, 256, 256)
    finder = pyroomacoustics.doa.SRP(MICROPHONES_M[:, :2].T, 16_000, 256, n_grid=72)
    finder.locate_sources(frames.transpose(2, 1, 0), freq_range=[1000, 6000])
    assert np.degrees(finder.azimuth_recon[0]) == pytest.approx(azimuth_deg, abs=1)


def test_the_echoes_have_the_level_and_length_asked_for():
    room = Room(reverberation_s=0.4, critical_m=1.0, mismatch_db=0, self_noise_db=-200)
    click = signal.unit_impulse(8000, dtype=np.float32)
    response = render_array([Placed(click, 0, distance_m=2.0)], room)
    direct, echoes = np.square(response[:, :80]).sum(), np.square(response[:, 80:]).sum()
    assert echoes / direct == pytest.approx(4, rel=0.05)
    measured_s = pyroomacoustics.experimental.measure_rt60(response[0], 16_000, decay_db=30)
    assert measured_s == pytest.approx(0.4, rel=0.1)


def test_another_seed_keeps_the_room():
    one, other = (render_array([Placed(NOISE, 0)], Room(), seed=seed) for seed in (0, 1))
    assert 20 * np.log10(np.std(one - other) / np.std(one)) == pytest.approx(-32, abs=0.5)
