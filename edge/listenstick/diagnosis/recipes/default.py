"""The default recipe: an SVM scores each fault on the evidence at the bearing's orders."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import combs, wording
from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.evidence import FEATURES, Evidence, Stranger, gather
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.pooling import pooled, same_axis
from listenstick.diagnosis.spectra import Spectra, measure
from listenstick.diagnosis.speed import FASTEST, Speed, find_speed
from listenstick.diagnosis.verdict import Spectrum, State, Verdict
from listenstick.errors import InputError

TYPICAL_RPM = 1500.0  # sizes the window and the search where no speed is given
MOST_WINDOWS = 16  # in a pool

_FAINTEST_DB = 1.0  # a candidate with less is not shown to the classifier
_HIDDEN_SHARE = 0.5
_STRONG_DB = 20.0  # over the floor: a fault with a line this tall is damage
_STRANGER_DB = 14.0  # which three harmonics of an unexplained comb must pass
_BLIND_STRANGER_DB = 12.0  # lower where no part can be checked, as every fault is then a stranger

# Past these the evidence is as good as it gets. An RBF kernel knows nothing outside its
# training data, so a fault louder than any simulated one must not land there.
_LIMITS = {"resolution": (0, 0.06), "slip": (0, 5), "speed_margin": (-6, 20)}
_DB_LIMIT = 22.0


@dataclass(frozen=True)
class Findings:
    """All that the classifier and the verdict are given."""

    speed: Speed | None
    candidates: list[Evidence]
    stranger: Stranger
    windows: int
    hidden: tuple[str, ...] = ()  # faults whose lines lie under the shaft's or the mains'


def window_spectra(
    channels: Floats, bearing: Bearing, settings: Settings, *, band_hz: float
) -> Spectra:
    """The mean of the channels' spectra. Adding their samples could cancel the fault."""
    shaft_hz = (bearing.rpm or TYPICAL_RPM) / 60
    highest = max(bearing.orders.bpfi, 2 * bearing.orders.bsf) if bearing.orders else 0
    top_order = FASTEST * max(combs.HARMONICS[-1] * highest + 1, 24)
    top_hz = min(top_order * shaft_hz, band_hz / 2)
    each = [
        measure(x, settings, shaft_hz=shaft_hz, top_hz=top_hz, band_hz=band_hz) for x in channels
    ]
    means = {
        name: np.mean([getattr(spectra, name) for spectra in each], axis=0)
        for name in ("natural", "flat", "tones", "entropies")
    }
    return replace(each[0], **means)


def findings(spectra: Spectra, bearing: Bearing) -> Findings:
    if bearing.rpm is None:
        return Findings(None, [], gather(spectra, None, None)[1], spectra.windows)
    speed = find_speed(spectra, nominal_hz=bearing.rpm / 60, orders=bearing.orders)
    evidence, stranger = gather(spectra, speed, bearing.orders)
    candidates = [
        candidate
        for candidate in evidence
        if candidate.features["flat_db"] + candidate.features["sidebands_db"] > _FAINTEST_DB
    ]
    hidden = tuple(e.fault for e in evidence if e.features["hidden"] > _HIDDEN_SHARE)
    return Findings(speed, candidates, stranger, spectra.windows, hidden)


def feature_row(evidence: Evidence, names: Sequence[str] = FEATURES) -> Floats:
    """The classifier's input. A decibel matters less the higher a line already stands."""
    row = []
    for name in names:
        value = evidence.features[name]
        low, high = _LIMITS.get(name, (0, _DB_LIMIT))
        value = min(max(value, low), high)
        row.append(math.log1p(value / 3) if name.endswith("_db") else value)
    return np.array(row, np.float32)


def named(candidates: list[Evidence], scores: Floats, threshold: float) -> list[Evidence]:
    """The faults that the classifier names, strongest first, less the one veto."""
    heard = [c for c, score in zip(candidates, scores, strict=True) if score > threshold]
    if any(c.fault == "ball" for c in heard):  # a damaged ball rides round with the cage
        return [c for c in heard if c.fault != "cage"]
    return heard


class Judge:
    """Judges one bearing, window by window and on the windows together."""

    def __init__(self, bearing: Bearing, model: Model) -> None:
        if not set(model.metadata.features) <= set(FEATURES):
            raise InputError("the model needs features that this listenstick lacks; upgrade it")
        self.bearing = bearing
        self.model = model
        self._recent: deque[tuple[Spectra, State]] = deque(maxlen=MOST_WINDOWS)

    def reset(self) -> None:
        self._recent.clear()

    def window(self, channels: Floats, *, band_hz: float) -> Verdict:
        """The verdict on this window alone."""
        settings = self.model.metadata.settings
        spectra = window_spectra(channels, self.bearing, settings, band_hz=band_hz)
        if self._recent and not same_axis(self._recent[-1][0], spectra):
            self.reset()
        verdict = self._verdict(spectra)
        self._recent.append((spectra, verdict.state))
        return verdict

    def together(self, windows: int, *, quiet_only: bool = False) -> Verdict:
        """The verdict on the latest windows, or on those of them that showed nothing alone."""
        latest = list(self._recent)[-windows:]
        chosen = [spectra for spectra, state in latest if not (quiet_only and state.flagged)]
        return self._verdict(pooled(chosen))

    def _verdict(self, spectra: Spectra) -> Verdict:
        found = findings(spectra, self.bearing)
        bearing, speed = self.bearing, found.speed
        names = self.model.metadata.features
        rows = np.array([feature_row(candidate, names) for candidate in found.candidates])
        scores = self.model.scores(rows)[:, 1] if rows.size else np.zeros(0)
        faults = named(found.candidates, scores, self.model.metadata.threshold)
        gate_db = 10 * np.log10(combs.noise_gate(found.windows))
        stranger_db = np.sort(found.stranger.harmonics_db)[-3] + gate_db
        if faults:
            tallest_db = max(f.features[n] for f in faults for n in ("first_db", "second_db"))
            strong = tallest_db + gate_db >= _STRONG_DB
            state = State.DAMAGE if strong else State.WARNING
            reason, advice = wording.faults_heard(faults, speed, bearing, strong=strong)
        elif stranger_db >= (_STRANGER_DB if bearing.orders and speed else _BLIND_STRANGER_DB):
            state = State.WARNING
            reason, advice = wording.stranger_heard(found.stranger, speed, bearing)
        else:
            state = State.OK if speed else State.UNKNOWN
            reason, advice = wording.nothing_heard(speed, bearing, found.hidden)
        return Verdict(
            bearing=bearing.name,
            state=state,
            reason=reason,
            faults=tuple(fault.fault for fault in faults),
            rpm=round(60 * speed.shaft_hz, 1) if speed and speed.measured else None,
            lines=tuple(line for fault in faults for line in fault.lines),
            advice=advice,
            scores={
                candidate.fault: round(float(score), 3)
                for candidate, score in zip(found.candidates, scores, strict=True)
            },
            impacts_hz=round(found.stranger.rate_hz, 2) if state.flagged and not faults else None,
            spectrum=_shown(spectra),
        )


def _shown(spectra: Spectra) -> Spectrum:
    # The flat views alone, since a natural one also shows the beating of harmless tones.
    db = 10 * np.log10(np.maximum(spectra.flat.max(axis=0), 0.1))
    return Spectrum(spectra.bin_hz, db, spectra.windows)
