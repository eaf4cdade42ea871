"""Each finding's swings, in one window and over a whole recording."""

from collections import deque
from dataclasses import replace

from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.swing import Swings, typical_swings
from listenstick.examination import Examination


class SwingLog:
    """Of one sensor. A summary's findings come from averaged spectra, which hold no power."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str | None], deque[Swings]] = {}  # by bearing and part

    def measured(self, examination: Examination, heard: Measurement) -> Examination:
        findings = list(examination.findings)
        for n, finding in enumerate(findings):
            if finding.rate_hz:
                findings[n] = replace(finding, swings=heard.swings(finding.rate_hz))
                key = examination.bearing.name, finding.fault
                self._latest.setdefault(key, deque(maxlen=64)).append(findings[n].swings)
        return replace(examination, findings=tuple(findings))

    def typical(self, examination: Examination) -> Examination:
        name = examination.bearing.name
        findings = (
            replace(each, swings=typical_swings(self._latest.get((name, each.fault), ())))
            for each in examination.findings
        )
        return replace(examination, findings=tuple(findings))
