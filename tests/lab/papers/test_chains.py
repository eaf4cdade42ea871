"""Each paper's chain finds the line that the paper found."""

import numpy as np
import pytest
from scipy.io import loadmat

from listenstick.dsp import tvfemd
from listenstick.dsp.enhancement import weighted_sum
from listenstick.dsp.narrowband import strongest_line
from listenstick_lab.experiments import paper_a, paper_b
from listenstick_lab.experiments.reproduction import CLEAR_DB
from listenstick_lab.papers.learn_a import search_modes


def test_rwoa_vmd_on_the_papers_own_recording(data):
    x = loadmat(data / "cwru" / "105.mat")["X105_DE_time"][:12_000, 0]
    found = search_modes([x[:1200]], seed=0)
    assert found.value == pytest.approx(6.81, abs=0.05)
    for samples, within_hz in (1200, 2), (12_000, 0.5):
        line = strongest_line(paper_a.enhanced(x[:samples], found), rate_hz=12_000)
        assert line.hz == pytest.approx(162, abs=within_hz)


@pytest.mark.parametrize("build", range(2))
def test_paper_b_finds_a_simulated_nu1004s_outer_race(build):
    weighted = weighted_sum(tvfemd(paper_b.nu1004_sound(build)))
    line = strongest_line(weighted, rate_hz=paper_b.RATE_HZ)
    assert line.hz == pytest.approx(64.48, abs=0.5)
    assert line.order == pytest.approx(1, abs=1e-4)
    spectrum = np.abs(np.fft.rfft(line.filtered))
    assert spectrum.argmax() in (64, 65)


@pytest.mark.parametrize(("fault", "hz"), [("inner", 132.69), ("outer", 94.81)])
def test_paper_a_finds_a_simulated_screens_fault_under_its_exciter(fault, hz):
    sound = paper_a.screen_sound(fault, build=1)
    assert np.abs(np.fft.rfft(sound)).argmax() == 15  # the exciter, at 910 rpm
    faulty = paper_a.screen_spectra(sound, iterations=2)
    healthy = paper_a.screen_spectra(paper_a.screen_sound(None, build=1), iterations=2)
    chain = "SSVD past the exciter, RWOA-VMD"
    assert faulty[chain].line(hz)[1] > CLEAR_DB > healthy[chain].line(hz)[1]
    assert faulty["Untreated"].line(hz)[1] < CLEAR_DB
