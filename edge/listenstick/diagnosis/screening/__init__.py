"""Faults of the signal. They are the instrument's, and are found before a bearing is examined."""

from listenstick.diagnosis.screening.stage import Screened, Screening, screen

__all__ = ["Screened", "Screening", "screen"]
