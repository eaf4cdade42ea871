"""The same likelihood, with a baseline's lines as background."""

import numpy as np

from listenstick.arrays import Flags
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.score.claims import DOUBT, Search
from listenstick.diagnosis.score.features import gather
from listenstick.diagnosis.score.shafts import explain_shafts
from listenstick.machine.bearing import SLOWEST_RACE, Bearing
from listenstick.results import UNIDENTIFIED, Finding

# The log odds that the family's lines must add. At 4.5, more sound bearings pass against a few
# seconds of themselves, and no more faults are named.
_NEW = 5.0


def new_fault(spectra: Spectra, known: Flags, bearing: Bearing) -> Finding | None:
    """A race or element that the peaks name decisively, with those that are `known` set aside.

    Sound bearings show faint lines at their own rates, which is why the classifier asks for tall
    ones. A line that a baseline lacks is no such line. A cage's rate is also a valve's or a belt's.
    """
    if bearing.rpm and bearing.rpm_measured:  # or the speed could slide to make a race a harmonic
        turns = spectra.peaks.at * spectra.bin_hz / (bearing.rpm / 60)
        known = known & ~((np.abs(turns - np.rint(turns)) < 0.01) & (turns < SLOWEST_RACE))
    search = Search(spectra.peaks.only(~known), lenient=True, crowded=bearing.machine_type.fed)
    (shaft,) = explain_shafts(spectra, search, [bearing], 1)
    # However tall, a family leads an unidentified one only by the odds of lying at a part's rate.
    if shaft.margin < DOUBT or not shaft.stated.within(np.array(shaft.faulty.speed)):
        return None
    # A race's far sidebands fall on the other race's lines, and a knock's harmonics on any part's.
    impacts = [f for f in shaft.faulty.families if f.row.defect or f.row.label == UNIDENTIFIED]
    heights = search.peaks.significance
    tallest = max(impacts, key=lambda f: heights[2 * f.bumps > shaft.faulty.rates].max(initial=0))
    if tallest.row.pattern in (None, "cage") or tallest.log_odds < _NEW:
        return None
    for each in gather(spectra, search, shaft):
        if each.family is tallest and each.lines and each.lines[0].harmonic == 1:
            rate_hz = tallest.rate * spectra.bin_hz
            return Finding(each.fault, rate_hz, lines=each.lines, since_baseline=True)
    return None
