"""The default recipe: an SVM scores each fault on the evidence at the bearing's orders."""

import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.decision import decide
from listenstick.diagnosis.features import (
    CAGE_MODULATION,
    FEATURES,
    FaultEvidence,
    feature_row,
    gather,
    is_overtone,
    is_spurious,
    may_be_vanes,
)
from listenstick.diagnosis.harmonics import UnidentifiedFamily
from listenstick.diagnosis.metadata import Settings, Stage
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.spectra import (
    MOST_WINDOWS,
    Spectra,
    averaged_spectra,
    measure,
    same_axis,
)
from listenstick.diagnosis.speed import FASTEST, find_speed
from listenstick.errors import InputError
from listenstick.examination import Doubt, Examination, Speed
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause, Finding, Spectrum

TYPICAL_RPM = 1500.0  # sizes the window and the search where no speed is given

_AVERAGE_EVERY = 3  # windows; an average changes slowly, and costs half as much as a window
_LIKELY = 0.5
_FAINTEST_DB = 1.0  # a candidate with less is not shown to the classifier
_PLAIN_DB = 5.0  # a family that is worth a mention when it is set aside
_HIDDEN_SHARE = 0.5
STRONG_DB = 20.0  # over the floor: a fault with a line this tall is damage
_UNIDENTIFIED_DB = 14.0  # which three harmonics of an unexplained family must pass


@dataclass(frozen=True)
class Measured:
    """All that the classifier is given."""

    speed: Speed | None
    candidates: list[FaultEvidence]
    unidentified: UnidentifiedFamily
    windows: int
    hidden: tuple[str, ...] = ()  # faults whose lines lie under the shaft's or the mains'


def window_spectra(
    channels: Floats,
    bearing: Bearing,
    settings: Settings,
    *,
    band_hz: float,
    skipped: Collection[Stage] = (),
) -> Spectra:
    """The mean of the channels' spectra. Adding their samples could cancel the fault."""
    slowest_hz = (bearing.rpm or TYPICAL_RPM) / 60
    fastest_hz = (bearing.top_rpm or bearing.rpm or TYPICAL_RPM) / 60
    shaft_hz = math.sqrt(slowest_hz * fastest_hz)
    highest = bearing.orders.highest if bearing.orders else 0
    top_order = FASTEST * max(harmonics.HARMONICS[-1] * highest + 1, 24)
    top_hz = min(top_order * fastest_hz, band_hz / 2)
    each = [
        measure(x, settings, shaft_hz=shaft_hz, top_hz=top_hz, band_hz=band_hz, skipped=skipped)
        for x in channels
    ]
    means = {
        name: np.mean([getattr(spectra, name) for spectra in each], axis=0)
        for name in ("raw", "whitened", "tones", "entropies")
    }
    return replace(each[0], **means)


def measured(spectra: Spectra, bearing: Bearing) -> Measured:
    if bearing.rpm is None:
        return Measured(None, [], gather(spectra, None)[1], spectra.windows)
    speed = find_speed(spectra, bearing)
    evidence, unidentified = gather(spectra, speed)
    if bearing.top_rpm and not speed.measured:
        unidentified = gather(spectra, None)[1]  # a guessed shaft may hide nothing
    candidates = [
        candidate
        for candidate in evidence
        if candidate.features["flat_db"] + candidate.features["sidebands_db"] > _FAINTEST_DB
    ]
    hidden = tuple(e.fault for e in evidence if e.features["hidden"] > _HIDDEN_SHARE)
    for doubtful in filter(may_be_vanes, candidates[:1]):
        if doubtful.features["flat_db"] > _PLAIN_DB:
            hidden = tuple(dict.fromkeys((*hidden, doubtful.fault)))
        multiple = unidentified.rate_hz / doubtful.rate_hz
        if abs(multiple - round(multiple)) < 0.01 * multiple:
            unidentified = replace(unidentified, harmonics_db=0 * unidentified.harmonics_db)
    return Measured(speed, candidates, unidentified, spectra.windows, hidden)


def named(candidates: list[FaultEvidence], scores: Floats, threshold: float) -> list[FaultEvidence]:
    """The faults that the classifier names, strongest first, less those vetoed."""
    heard: list[FaultEvidence] = []
    for candidate, score in zip(candidates, scores, strict=True):
        if is_overtone(candidate) or may_be_vanes(candidate):
            continue
        # The threshold guards against false alarms. Once there is an alarm, likely is enough.
        if (score > _LIKELY and not is_spurious(candidate)) if heard else score > threshold:
            heard.append(candidate)
    if any(c.fault == "ball" for c in heard):  # a damaged ball rides round with the cage
        return [c for c in heard if c.fault != "cage"]
    return heard


class OrdersRecipe:
    """Examines one bearing at its orders, window by window and in the windows' average."""

    def __init__(self, bearing: Bearing, model: Model) -> None:
        if not set(model.metadata.features) <= set(FEATURES):
            raise InputError("the model needs features that this listenstick lacks; upgrade it")
        self._bearing, self._model = bearing, model
        self._recent: deque[tuple[Spectra, Examination]] = deque(maxlen=MOST_WINDOWS)
        self._rest = 0  # windows since the average was last consulted and had nothing to add

    def reset(self) -> None:
        self._recent.clear()

    def window(self, channels: Floats, *, band_hz: float) -> Examination:
        model = self._model
        spectra = window_spectra(
            channels, self._bearing, model.metadata.settings, band_hz=band_hz, skipped=model.skipped
        )
        if self._recent and not same_axis(self._recent[-1][0], spectra):
            self.reset()
        found = examine(spectra, self._bearing, model)
        self._recent.append((spectra, found))
        return found

    def average(self, windows: int, *, quiet_only: bool = False) -> Examination:
        latest = list(self._recent)[-windows:]
        last = latest[-1][1]
        state = decide(last).state
        if quiet_only:
            self._rest = (self._rest + 1) % _AVERAGE_EVERY
            if self._rest:
                return last
            # Stray impacts count only while they go on, or one odd window would echo.
            latest = [p for p in latest if (d := decide(p[1])).state is state and not d.faults]
        chosen = [(spectra, alone) for spectra, alone in latest if not spectra.fast_drift_per_s]
        if len(chosen) < 2:
            return chosen[0][1] if chosen else last
        average = averaged_spectra([spectra for spectra, _ in chosen])
        found = examine(average, self._bearing, self._model)
        if (decision := decide(found)).faults or decision.state is not state:
            self._rest = -1
        return found


def examine(spectra: Spectra, bearing: Bearing, model: Model) -> Examination:
    if spectra.fast_drift_per_s:
        doubt = Doubt(Cause.SPEED_UNSTABLE, {"drift_per_s": spectra.fast_drift_per_s})
        return Examination(bearing, doubts=(doubt,))
    found = measured(spectra, bearing)
    rows = np.array([feature_row(c, model.metadata.features) for c in found.candidates])
    scores = model.scores(rows)[:, 1] if rows.size else np.zeros(0)
    # Pre-whitened spectra alone, since a raw one also shows the beating of harmless tones.
    db = 10 * np.log10(np.maximum(spectra.whitened.max(axis=0), 0.1))
    return Examination(
        bearing,
        findings=_findings(
            named(found.candidates, scores, model.metadata.threshold), found, bearing
        ),
        doubts=() if found.speed else (Doubt(Cause.NO_SPEED),),
        speed=found.speed,
        masked=found.hidden,
        scores={c.fault: round(float(s), 3) for c, s in zip(found.candidates, scores, strict=True)},
        spectrum=Spectrum(spectra.bin_hz, db, found.windows),
    )


def _findings(
    faults: list[FaultEvidence], found: Measured, bearing: Bearing
) -> tuple[Finding, ...]:
    """The faults that the classifier has named, or else plain impacts that no part explains."""
    gate_db = 10 * np.log10(harmonics.noise_gate(found.windows))
    unidentified = found.unidentified
    plain = np.sort(unidentified.harmonics_db)[-3] + gate_db >= _UNIDENTIFIED_DB
    # Anywhere in a wide range, some speed would make a fault of any family.
    if bearing.top_rpm and found.speed and not found.speed.measured and (faults or plain):
        return (Finding(None, faults[0].rate_hz if faults else unidentified.rate_hz),)
    if plain and not faults:
        return (Finding(None, unidentified.rate_hz, suggests=unidentified.suggests),)
    return tuple(
        Finding(
            fault.fault,
            fault.rate_hz,
            strong=max(fault.features[n] for n in ("first_db", "second_db"))
            >= STRONG_DB - float(gate_db),
            lines=fault.lines,
            cage_modulation=fault.kind == CAGE_MODULATION,
        )
        for fault in faults
    )
