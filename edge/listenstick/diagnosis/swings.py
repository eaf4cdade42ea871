"""Each finding's swings, in one window and over a whole recording."""

from collections import deque
from dataclasses import replace

from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.swing import Swings, typical_swings
from listenstick.examination import Examination


class SwingLog:
    """Of one sensor. A summary's findings come from averaged spectra, which hold no power."""

    def __init__(self, *, live: bool) -> None:
        self._live = live
        self._latest: dict[tuple[str, str | None], deque[Swings]] = {}  # by bearing and part
        self._last: Measurement | None = None  # for a finding that only an average shows

    def measured(self, examination: Examination, heard: Measurement) -> Examination:
        findings, self._last = list(examination.findings), None if self._live else heard
        for n, finding in enumerate(findings):
            if finding.rate_hz:
                findings[n] = replace(finding, swings=heard.swings(finding.rate_hz))
                key = examination.bearing.name, finding.fault
                self._latest.setdefault(key, deque(maxlen=64)).append(findings[n].swings)
        return replace(examination, findings=tuple(findings))

    def typical(self, examination: Examination) -> Examination:
        findings = list(examination.findings)
        for n, finding in enumerate(findings):
            if each := self._latest.get((examination.bearing.name, finding.fault)):
                findings[n] = replace(finding, swings=typical_swings(each))
            elif self._last and finding.rate_hz:
                findings[n] = replace(finding, swings=self._last.swings(finding.rate_hz))
        return replace(examination, findings=tuple(findings))
