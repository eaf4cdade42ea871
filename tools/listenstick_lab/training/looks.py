"""The candidate faults that the device would find in each example.

The simulated machines would take minutes, so theirs are stored; running this module renews them.
They serve for any settings, since the features are heights over the noise. From K = 2 to 16, the
same share of sound machines passes the threshold.
"""

import lzma
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.measure.averaging import MOST_WINDOWS, averaged_spectra, same_axis
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.metadata import Settings, Stage
from listenstick.diagnosis.score.features import FEATURES, feature_row
from listenstick.diagnosis.score.findings import evidence_in
from listenstick.diagnosis.score.work import without_knocks
from listenstick.machine.bearing import Bearing, orders_from_geometry
from listenstick_lab.plan import Plan
from listenstick_lab.training import examples
from listenstick_lab.training.examples import Example
from listenstick_lab.training.work import Work, open_work, packed, unpacked

FEWEST_CANDIDATES = 6  # true ones, and false ones: the folds have folds of their own

_STORED = Path(__file__).with_name("simulated.msgpack.xz")


@dataclass(frozen=True)
class Look:
    """The candidate faults in one window, or in several averaged."""

    window: int  # the first of them
    faults: list[str]  # of the first rows, which the device scores too
    truth: list[bool]
    features: Floats
    rpm: float | None
    decoy: bool = False  # of a healthy recording, read as if it had other bearings


def of_machines(machines: Sequence[Example], work: Work) -> list[list[Look]]:
    """Of `examples.machines`. Only those beyond the stored ones are measured."""
    stored = unpacked(lzma.decompress(_STORED.read_bytes()), list[list[Look]]) if machines else []
    further = measured(machines[len(stored) :], Settings(), MOST_WINDOWS, work)
    return [*stored[: len(machines)], *further]


def measured(
    chosen: Sequence[Example],
    settings: Settings,
    most: int,
    work: Work,
    skipped: tuple[Stage, ...] = (),
) -> list[list[Look]]:
    doing = f"Measuring with K = {settings.k}, alpha = {settings.alpha:g}"
    calls = [(example, settings, most, skipped) for example in chosen]
    return work.each(_looks, calls, doing=doing)


def _looks(
    example: Example, settings: Settings, most: int, skipped: tuple[Stage, ...]
) -> list[Look]:
    """The example as the device may meet it: its first window alone, then all averaged."""
    bearing = example.bearing()
    spectra = {}
    for number, window in enumerate(example.windows(settings, most)):
        heard = measure(window.samples, window.rate_hz, Setup([bearing], settings, skipped))
        if not (heard.unfit(votes=False) or heard.spectra.fast_drift_per_s):  # as on the device
            spectra[number] = heard.spectra
    if not spectra:
        return []
    first = min(spectra)
    alike = [one for one in spectra.values() if same_axis(one, spectra[first])]
    looks = []
    for one in [alike[0], averaged_spectra(alike)] if len(alike) > 1 else alike:
        (shaft,), evidence = evidence_in(without_knocks(one, [bearing]), [bearing])
        candidates = [each for each in evidence if each.candidate]
        # Chance families teach what is no fault, and a small site has few other examples of that.
        traces = [e for e in evidence if not (e.beyond_chance or e.bears_out(example.faults))]
        shown = candidates + traces
        rows = np.array([feature_row(c) for c in shown], np.float32)
        rpm = 60 * one.bin_hz * shaft.best().speed if shaft.measured(shaft.best()) else None
        faults = [candidate.fault for candidate in candidates]
        truth = [candidate.bears_out(example.faults) for candidate in shown]
        looks.append(Look(first, faults, truth, rows.reshape(-1, len(FEATURES)), rpm))
    if example.row and not example.faults:
        rows = _decoys(without_knocks(alike[0], [bearing]), bearing)
        looks.append(Look(first, [], [False] * len(rows), rows, None, decoy=True))
    return looks


def _decoys(spectra: Spectra, bearing: Bearing) -> Floats:
    """The features of the chance family that fits best, for each of a few other geometries."""
    rows: list[list[float]] = []
    for elements in range(8, 8 + FEWEST_CANDIDATES):
        orders = orders_from_geometry(elements, 1, elements / 2)
        other = Bearing(rpm=bearing.rpm, orders=orders, machine_type=bearing.machine_type)
        rows += map(feature_row, evidence_in(spectra, [other], trailing=np.inf)[1])
    return np.array(rows, np.float32).reshape(-1, len(FEATURES))


def _store() -> None:
    with open_work(None, jobs=None) as work:
        each = measured(examples.machines(Plan().simulated), Settings(), MOST_WINDOWS, work)
    # Further digits are noise, and would double the file.
    each = [[replace(look, features=look.features.round(2)) for look in own] for own in each]
    _STORED.write_bytes(lzma.compress(packed(each)))


if __name__ == "__main__":
    _store()
