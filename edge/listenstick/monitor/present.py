"""A bearing's latest window, with all that is needed to draw it as an analyst would."""

from dataclasses import dataclass, replace

from listenstick.diagnosis.baseline.comparison import compare
from listenstick.diagnosis.baseline.file import Baseline, Condition
from listenstick.diagnosis.baseline.regimes import comparable
from listenstick.diagnosis.measure.signature import Signature
from listenstick.diagnosis.metadata import Settings
from listenstick.machine.bearing import Bearing
from listenstick.machine.speeds import speed_of
from listenstick.results import Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import WindowVerdict


@dataclass(frozen=True)
class Present:
    settings: Settings  # of the model that examined it
    window: Block  # the monitor's own samples, which nobody may change
    verdict: Verdict  # on that window alone, with its spectrum
    condition: Condition | None  # of the baseline, where the window was compared with one


@dataclass(frozen=True)
class Examined:
    """One sensor's window, without the working arrays of its measurement."""

    array: str
    window: Block
    verdict: Verdict
    settings: Settings
    usable: bool = True  # it passed the screening
    signature: Signature | None = None  # where a baseline has compared it

    def present(self, bearing: Bearing, baseline: Baseline | None) -> Present:
        condition = None
        if baseline and (heard := self.signature):
            rpm = speed_of(bearing, self.verdict.rpm)
            alike = comparable(baseline.conditions, heard, bearing, rpm)
            condition = compare(heard, alike).usual if alike else None
        return Present(self.settings, self.window, self.verdict, condition)


def examined(heard: WindowVerdict, window: Block) -> Examined:
    """It works nothing out: a signature that was compared has been measured already."""
    found = Examined(heard.array, window, heard.verdict, Settings())
    if not (measured := heard.measurement):
        return found
    signature = None if heard.verdict.health_db is None else measured.signature
    usable = not measured.screened.fault
    return replace(found, settings=measured.setup.settings, usable=usable, signature=signature)
