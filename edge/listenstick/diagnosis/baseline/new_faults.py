"""From the latest windows' new harmonic families to a finding on one bearing."""

from collections import deque

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.baseline import families
from listenstick.diagnosis.baseline.comparison import Comparison
from listenstick.diagnosis.baseline.signature import Signature
from listenstick.examination import Examination, Extent
from listenstick.results import Finding, Line

# The share by which the speed may be off, as measured and as assumed.
_MEASURED, _ASSUMED = 0.004, 0.015
_STEADY_DB = 1.0  # the levels of one window scatter by this much


class NewFaults:
    def __init__(self) -> None:
        self._windows: deque[Floats] = deque(maxlen=families.POOLED)

    def add(self, examination: Examination, heard: Signature, found: Comparison) -> Finding | None:
        """Take in a window. The finding is never strong: a strong fault needs no baseline."""
        speed, usual = examination.speed, found.usual
        cyclic = heard.impacts and heard.impacts.cyclic
        if (
            not (cyclic and speed and speed.orders and examination.spectrum)
            or usual.cyclic_lines is None
            or examination.speed_lost
            or found.departure.extent is Extent.AT_REST
            or found.departure.elsewhere
        ):
            self._windows.clear()
            return None
        speeds_hz = [rpm / 60 for rpm in usual.rpm] or [speed.shaft_hz]
        learned_hz = min(speeds_hz, key=lambda hz: abs(hz - speed.shaft_hz))
        ratio = speed.shaft_hz / learned_hz
        heights = families.unknown_part(cyclic, usual.cyclic_lines, speed_ratio=ratio)
        self._windows.append(heights)
        # Hearing longer or in less noise than the baseline did would show lines that it missed.
        depth = min(usual.seconds / (len(self._windows) * heard.seconds), 1) ** 0.5
        depth *= 10 ** (min(float(np.median(found.ringing_change_db)) + _STEADY_DB, 0) / 5)
        # A shaft that is too faint to hear most likely turns as stated, or as when it was learned.
        shafts_hz = [speed.shaft_hz] + [learned_hz] * (not speed.measured and abs(ratio - 1) < 0.1)
        family = families.new_family(
            depth * families.pooled(list(self._windows)),
            speed.orders,
            shafts_hz,
            tolerance=_MEASURED if speed.measured else _ASSUMED,
        )
        return _finding(family, examination) if family else None


def _finding(family: families.NewFamily, examination: Examination) -> Finding:
    speed, spectrum = examination.speed, examination.spectrum
    assert speed
    assert speed.orders
    assert spectrum
    expected_hz = speed.orders.strike_order(family.fault) * speed.shaft_hz
    lines = []
    for harmonic in family.harmonics:
        found_hz = harmonic * family.rate_hz
        at = round(found_hz / spectrum.bin_hz)
        db = float(spectrum.db[max(at - 1, 0) : at + 2].max(initial=0))
        lines.append(Line(family.fault, harmonic, harmonic * expected_hz, found_hz, round(db, 1)))
    return Finding(family.fault, family.rate_hz, lines=tuple(lines), since_baseline=True)
