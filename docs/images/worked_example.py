"""Draws the worked example of docs/methods.md, from simulated sound."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import listenstick
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render

RATE_HZ, RPM = 16000, 1470

orders = look_up("6205").orders
x = render(Scene(RPM, orders, {"inner": -3}, build=2), seconds=10)
verdict = listenstick.diagnose(x, RATE_HZ, rpm=1500, geometry=(9, 7.94, 39.04))
print(verdict.state, verdict.reason, verdict.scores, *verdict.lines, sep="\n")

figure = Figure(figsize=(8, 7), layout="constrained")
wave, sound, envelope = figure.subplots(3)
wave.plot(np.arange(2400) / RATE_HZ * 1000, x[:2400], lw=0.4, color="0.3")
wave.set(title="The sound", xlabel="ms", yticks=[])

window = x[: 3 * RATE_HZ] * np.hanning(3 * RATE_HZ)
sound.plot(np.arange(1500) / 3, 20 * np.log10(np.abs(np.fft.rfft(window))[:1500]), "0.3", lw=0.6)
sound.plot(RPM / 60 * np.arange(1, 21), np.full(20, 50), "v", color="C0", label="shaft harmonics")
sound.set(title="Its spectrum gives the speed", xlabel="Hz", ylabel="dB", xlim=(0, 500))
sound.set_ylim(-10, 68)

hz = np.arange(verdict.spectrum.db.size) * verdict.spectrum.bin_hz
envelope.plot(hz, verdict.spectrum.db, "0.3", lw=0.6)
found_hz = np.array([line.found_hz for line in verdict.lines])
sidebands_hz = np.add.outer(found_hz, RPM / 60 * np.array([-2, -1, 1, 2])).ravel()
envelope.plot(found_hz, np.full(found_hz.size, 34), "v", color="C3", label="BPFI and harmonics")
envelope.plot(sidebands_hz, np.full(sidebands_hz.size, 32), ".", color="C1", label="sidebands")
envelope.set(title="Its envelope spectrum gives the part", xlabel="Hz", ylabel="dB over the floor")
envelope.set(xlim=(0, 500), ylim=(0, 44))
for axes in (sound, envelope):
    axes.legend(loc="upper right", ncols=2, frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
