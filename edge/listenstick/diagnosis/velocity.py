"""The velocity's stage: each window of a calibrated accelerometer, and its worst minute."""

from collections import deque
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import USABLE_BAND
from listenstick.diagnosis.screening.stage import Screened
from listenstick.dsp import fourier
from listenstick.dsp.velocity import velocity_rms
from listenstick.examination import Doubt, Velocity
from listenstick.machine.severity import MachineClass
from listenstick.results import Cause

BAND_HZ = (10.0, 1000.0)
# Millimetres a second, or a second squared, in one of each unit; and which of the two it is.
UNITS = {"g": (9806.65, True), "m/s2": (1000.0, True), "mm/s": (1.0, False), "in/s": (25.4, False)}

_SHORTEST_S = 0.5  # five cycles of the band's lowest frequency
_LEAST_TOP_HZ = 100.0
_STRETCH_S = 60.0
_TONE_BINS, _TONE_SHARE = 5, 0.999


@dataclass(frozen=True)
class Calibration:
    """What the user has said of a sensor's samples."""

    unit: str | None = None  # it overrides the one that a file states
    g_per_sample: float | None = None  # from a sensitivity; for samples that state no unit


class VelocityStage:
    def __init__(self, calibration: Calibration, machine: MachineClass, *, window_s: float) -> None:
        self._calibration, self._machine = calibration, machine
        self._stretch: deque[Velocity] = deque(maxlen=max(round(_STRETCH_S / window_s), 3))
        self._worst: Velocity | None = None

    def measure(
        self, samples: Floats, rate_hz: float, screened: Screened, stated_unit: str | None
    ) -> Velocity | None:
        """Of the channel that shakes most. None where the unit or the signal will not do."""
        unit, scale = self._calibration.unit or stated_unit, 1.0
        if unit is None and self._calibration.g_per_sample:
            unit, scale = "g", self._calibration.g_per_sample
        top_hz = min(BAND_HZ[1], USABLE_BAND * rate_hz)
        if unit is None or top_hz < _LEAST_TOP_HZ or samples.shape[-1] < _SHORTEST_S * rate_hz:
            return None
        x = samples[[_has_a_level(*each) for each in zip(samples, screened.faults, strict=True)]]
        if not x.size:
            return None
        mm, integrate = UNITS[unit]
        rms = velocity_rms(
            x.astype(np.float64), rate_hz, band_hz=(BAND_HZ[0], top_hz), integrate=integrate
        )
        found = Velocity(float(f"{scale * mm * rms.max():.4g}"), top_hz, self._machine)
        self._stretch.append(found)
        if len(self._stretch) == self._stretch.maxlen:
            self._worst = self.summary()
        return found

    def summary(self) -> Velocity | None:
        """The typical window of the worst minute, so that a knock on the sensor counts for none."""
        if not self._stretch:
            return None
        mm_s = float(f"{median(each.mm_s for each in self._stretch):.4g}")
        typical = replace(self._stretch[-1], mm_s=mm_s)
        return max(typical, self._worst or typical, key=lambda each: each.mm_s)


def _has_a_level(x: Floats, fault: Doubt | None) -> bool:
    """A calibrator's tone is too clean to pass for a machine's sound, but its level is true."""
    if fault is None or fault.cause in (Cause.HUM_ONLY, Cause.REPEATING):
        return True
    if fault.cause in (Cause.NOT_NUMBERS, Cause.SILENCE, Cause.CONSTANT):
        return False
    power = np.sort(np.abs(fourier.rfft((x - x.mean(dtype=np.float64)) * np.hanning(x.size))) ** 2)
    return bool(power[-_TONE_BINS:].sum() >= _TONE_SHARE * power.sum())
