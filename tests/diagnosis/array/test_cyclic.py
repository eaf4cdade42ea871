"""How long a located source stands before it is fitted again."""

from functools import cache

import numpy as np

from listenstick.diagnosis.array.cyclic import BUFFERED_WINDOWS, WindowBuffer
from listenstick.diagnosis.array.geometry import apart_deg
from listenstick.diagnosis.array.sound_field import field_of
from listenstick.sources.simulator.room import Placed, Room, render_array

RATE_HZ, SECONDS = 100, 3


@cache
def window(azimuth_deg):
    """The field and envelope spectrum of regular bursts, or with no azimuth of steady noise."""
    noise = np.random.default_rng(0).standard_normal(16_000 * SECONDS, np.float32)
    if azimuth_deg is not None:
        noise *= np.arange(noise.size) % (16_000 // RATE_HZ) < 20
    field = field_of(render_array([Placed(noise, azimuth_deg or 0)], Room()), 16_000)
    envelope = np.zeros(1000, np.float32)
    envelope[round(RATE_HZ / field.bin_hz)] = azimuth_deg is not None
    return field, envelope


def located(buffer, azimuth_deg):
    buffer.add(*window(azimuth_deg))
    sources = buffer.sources(RATE_HZ)
    return bool(sources) and apart_deg(sources[0].direction.azimuth_deg, azimuth_deg) < 10


def test_a_source_stands_for_a_few_windows_and_is_then_fitted_again():
    buffer = WindowBuffer(12, most_sources=1)
    assert located(buffer, 100)
    later = [located(buffer, 200) for _ in range(BUFFERED_WINDOWS)]
    assert later == [False] * (BUFFERED_WINDOWS - 1) + [True]


def test_a_gap_forgets_the_source():
    buffer = WindowBuffer(12, most_sources=1)
    assert located(buffer, 100)
    buffer.end()
    assert located(buffer, 200)


def test_a_new_source_is_located_at_once():
    buffer = WindowBuffer(12, most_sources=1)
    assert not located(buffer, None)
    assert located(buffer, 200)
