"""The simulator, measured with SciPy's Hilbert transform and none of the product's analysis."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

from listenstick.machine.bearing import FAULTS, orders_from_geometry
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.plant import SOUNDS

ORDERS = orders_from_geometry(9, 7.94, 39.04)
BARE = Scene(1200, ORDERS, sounds={}, slip=0, unsteadiness=0.2, wander=0, tilt_db=0, ripple_db=0)


def envelope_line(scene):
    """A function from an order to the envelope spectrum's height there, over its median."""
    treble = scipy.signal.sosfilt(
        scipy.signal.butter(6, 500, "highpass", fs=16000, output="sos"), render(scene, seconds=4)
    )
    hz, power = scipy.signal.periodogram(np.abs(scipy.signal.hilbert(treble)), 16000, "hann")
    return lambda order: power[abs(hz / 20 - order) < 0.04].max() / np.median(power[hz < 400])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_strikes_at_its_own_rate(fault):
    order = ORDERS.strike_order(fault)
    assert envelope_line(replace(BARE, faults={fault: 5}, build=1))(order) > 40
    assert envelope_line(BARE)(order) < 15


@pytest.mark.parametrize(("exciter_db", "modulated"), [(None, "inner"), (26, "outer")])
def test_the_race_that_moves_through_the_load_has_the_sidebands(exciter_db, modulated):
    def sideband_share(fault):
        shares = []
        for build in range(5):
            scene = replace(BARE, faults={fault: 5}, exciter_db=exciter_db, build=build)
            line, order = envelope_line(scene), ORDERS.strike_order(fault)
            shares.append((line(order + 1) + line(order + 2)) / line(order))
        return np.median(shares)

    (steady,) = {"inner", "outer"} - {modulated}
    assert sideband_share(modulated) > 5 * sideband_share(steady)


def test_a_seed_fixes_the_take_and_nothing_clips():
    scene = replace(BARE, sounds=dict.fromkeys(SOUNDS, 5), blades=5, waviness_db=0, direct_db=3)
    first = render(scene, seconds=1)
    np.testing.assert_array_equal(first, render(scene, seconds=1))
    assert not np.array_equal(first, render(scene, seconds=1, seed=1))
    assert first.dtype == np.float32
    assert 0 < np.abs(first).max() < 1
