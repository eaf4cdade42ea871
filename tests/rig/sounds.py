"""Sound for the rig's devices, at 16 kHz with full scale at 1."""

from functools import cache

import numpy as np

from listenstick.machine import catalogue
from listenstick.sources.simulator import Scene, render

RATE_HZ = 16000
BEARING = '[[bearing]]\nname = "drive end"\nrpm = 1800\ndesignation = "6205"\n'  # of `bearing()`
_RADIUS_M, _SPEED_M_S = 0.0323, 343.0
_MICROPHONES_DEG = np.array([45, 135, 225, 315])


@cache
def bearing(fault=None, *, azimuth_deg=60, seed=0):
    """Thirty seconds of a simulated machine on four microphones: healthy, or a strong fault."""
    scene = Scene(1800, catalogue.look_up("6205").orders, {fault: 0.0} if fault else {})
    return from_azimuth(render(scene, seconds=30, seed=seed), azimuth_deg)


def from_azimuth(x, azimuth_deg):
    """One channel as a plane wave over the four microphones, each with its own faint noise."""
    early_s = _RADIUS_M / _SPEED_M_S * np.cos(np.radians(_MICROPHONES_DEG - azimuth_deg))
    phases = 2j * np.pi * np.outer(early_s, np.fft.rfftfreq(x.size, 1 / RATE_HZ))
    heard = np.fft.irfft(np.fft.rfft(x) * np.exp(phases), x.size)
    noise = np.random.default_rng(0).normal(0, 0.03 * x.std(), heard.shape)
    return (heard + noise).astype(np.float32)
