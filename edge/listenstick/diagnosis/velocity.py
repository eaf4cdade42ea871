"""The velocity's stage: each window of a calibrated accelerometer, and its worst minute."""

from collections import deque
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.windows import STRETCH_S
from listenstick.diagnosis.metadata import USABLE_BAND
from listenstick.diagnosis.screening.stage import Screened
from listenstick.dsp import fourier
from listenstick.dsp.velocity import velocity_rms
from listenstick.examination import Doubt, Omission, Velocity
from listenstick.machine.severity import BAND_HZ, SLOW_BAND_FROM_HZ, SLOW_UNDER_RPM, MachineClass
from listenstick.machine.units import VIBRATION_UNITS
from listenstick.results import Cause

_FEWEST_CYCLES = 5  # of the band's lowest frequency, for the taper to keep the drift out of it
_LEAST_TOP_HZ = 100.0
_TONE_BINS, _TONE_SHARE = 5, 0.999


@dataclass(frozen=True)
class Calibration:
    """What the user has said of a sensor's samples."""

    unit: str | None = None
    g_per_sample: float | None = None  # from a sensitivity; for samples that state no unit

    def of(self, stated_unit: str | None) -> tuple[str | None, float]:
        """The samples' unit, if it is known, and how many of it a sample of 1 stands for."""
        unit = self.unit or stated_unit
        return ("g", self.g_per_sample) if unit is None and self.g_per_sample else (unit, 1.0)


class VelocityStage:
    """`slowest_rpm` is the lowest stated speed of the shafts that the sensor is on, if any."""

    def __init__(
        self,
        calibration: Calibration,
        machine: MachineClass,
        *,
        slowest_rpm: float | None,
        window_s: float,
    ) -> None:
        self._calibration, self._machine, self._slowest_rpm = calibration, machine, slowest_rpm
        self._stretch: deque[Velocity] = deque(maxlen=max(round(STRETCH_S / window_s), 3))
        self._worst: Velocity | None = None

    def measure(
        self, samples: Floats, rate_hz: float, screened: Screened, stated_unit: str | None
    ) -> Velocity | None:
        """Of the channel that shakes most. None where the unit or the signal will not do."""
        unit, scale = self._calibration.of(stated_unit)
        top_hz = min(BAND_HZ[1], USABLE_BAND * rate_hz)
        lowest_hz = max(_FEWEST_CYCLES * rate_hz / samples.shape[-1], SLOW_BAND_FROM_HZ)
        if unit is None or top_hz < _LEAST_TOP_HZ or lowest_hz > BAND_HZ[0]:
            return None
        x = samples[[_has_a_level(*each) for each in zip(samples, screened.faults, strict=True)]]
        if not x.size:
            return None
        mm, integrate = scale * VIBRATION_UNITS[unit].mm, VIBRATION_UNITS[unit].acceleration

        def above(from_hz: float) -> Velocity:
            band_hz = from_hz, top_hz
            rms = velocity_rms(x.astype(np.float64), rate_hz, band_hz=band_hz, integrate=integrate)
            return Velocity(float(f"{mm * rms.max():.4g}"), band_hz, self._machine)

        rpm = self._slowest_rpm
        slow = rpm is not None and rpm < SLOW_UNDER_RPM
        found = above(lowest_hz if slow else BAND_HZ[0])
        if rpm is None and above(lowest_hz).zone in ("C", "D"):
            found = replace(found, omission=Omission.NO_SPEED)
        elif rpm and rpm / 60 < SLOW_BAND_FROM_HZ:
            found = replace(found, omission=Omission.TOO_SLOW)
        elif slow and lowest_hz > SLOW_BAND_FROM_HZ:
            found = replace(found, omission=Omission.TOO_SHORT)
        self._stretch.append(found)
        if len(self._stretch) == self._stretch.maxlen:
            self._worst = self.summary()
        return found

    def summary(self) -> Velocity | None:
        """The typical window of the worst minute, so that a knock on the sensor counts for none."""
        if not self._stretch:
            return None
        mm_s = float(f"{median(each.mm_s for each in self._stretch):.4g}")
        by_omission = sorted(self._stretch, key=lambda each: each.omission is not None)
        typical = replace(by_omission[len(by_omission) // 2], mm_s=mm_s)
        return max(typical, self._worst or typical, key=lambda each: each.mm_s)


def _has_a_level(x: Floats, fault: Doubt | None) -> bool:
    """A calibrator's tone is too clean to pass for a machine's sound, but its level is true."""
    if fault is None or fault.cause in (Cause.HUM_ONLY, Cause.REPEATING):
        return True
    if fault.cause in (Cause.NOT_NUMBERS, Cause.SILENCE, Cause.CONSTANT):
        return False
    power = np.sort(np.abs(fourier.rfft((x - x.mean(dtype=np.float64)) * np.hanning(x.size))) ** 2)
    return bool(power[-_TONE_BINS:].sum() >= _TONE_SHARE * power.sum())
