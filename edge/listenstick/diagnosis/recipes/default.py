"""The default recipe: an SVM scores each fault on the evidence at the bearing's orders."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import combs, vetoes, wording
from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.evidence import FEATURES, Evidence, gather
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.pooling import pooled, same_axis
from listenstick.diagnosis.spectra import Spectra, measure
from listenstick.diagnosis.speed import FASTEST, Speed, find_speed
from listenstick.diagnosis.stranger import Stranger
from listenstick.diagnosis.verdict import Spectrum, State, Verdict
from listenstick.errors import InputError

TYPICAL_RPM = 1500.0  # sizes the window and the search where no speed is given
MOST_WINDOWS = 16  # in a pool

_POOL_EVERY = 3  # windows; a pool changes slowly, and costs half as much as a window
_LIKELY = 0.5
_FAINTEST_DB = 1.0  # a candidate with less is not shown to the classifier
_PLAIN_DB = 5.0  # a comb that is worth a mention when it is set aside
_HIDDEN_SHARE = 0.5
STRONG_DB = 20.0  # over the floor: a fault with a line this tall is damage
_STRANGER_DB = 14.0  # which three harmonics of an unexplained comb must pass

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
    slowest_hz = (bearing.rpm or TYPICAL_RPM) / 60
    fastest_hz = (bearing.top_rpm or bearing.rpm or TYPICAL_RPM) / 60
    shaft_hz = math.sqrt(slowest_hz * fastest_hz)
    highest = max(bearing.orders.bpfi, 2 * bearing.orders.bsf) if bearing.orders else 0
    top_order = FASTEST * max(combs.HARMONICS[-1] * highest + 1, 24)
    top_hz = min(top_order * fastest_hz, band_hz / 2)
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
        return Findings(None, [], gather(spectra, None)[1], spectra.windows)
    speed = find_speed(spectra, bearing)
    evidence, stranger = gather(spectra, speed)
    if bearing.top_rpm and not speed.measured:
        stranger = gather(spectra, None)[1]  # a guessed shaft may hide nothing
    candidates = [
        candidate
        for candidate in evidence
        if candidate.features["flat_db"] + candidate.features["sidebands_db"] > _FAINTEST_DB
    ]
    hidden = tuple(e.fault for e in evidence if e.features["hidden"] > _HIDDEN_SHARE)
    for doubtful in filter(vetoes.may_be_vanes, candidates[:1]):
        if doubtful.features["flat_db"] > _PLAIN_DB:
            hidden = tuple(dict.fromkeys((*hidden, doubtful.fault)))
        multiple = stranger.rate_hz / doubtful.rate_hz
        if abs(multiple - round(multiple)) < 0.01 * multiple:
            stranger = replace(stranger, harmonics_db=0 * stranger.harmonics_db)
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
    """The faults that the classifier names, strongest first, less those vetoed."""
    heard: list[Evidence] = []
    for candidate, score in zip(candidates, scores, strict=True):
        if vetoes.is_overtone(candidate) or vetoes.may_be_vanes(candidate):
            continue
        # The threshold guards against false alarms. Once there is an alarm, likely is enough.
        if (score > _LIKELY and not vetoes.is_litter(candidate)) if heard else score > threshold:
            heard.append(candidate)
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
        self._recent: deque[tuple[Spectra, Verdict]] = deque(maxlen=MOST_WINDOWS)
        self._rest = 0  # windows since the pool was last consulted and had nothing to add

    def reset(self) -> None:
        self._recent.clear()

    def window(self, channels: Floats, *, band_hz: float) -> Verdict:
        """The verdict on this window alone."""
        settings = self.model.metadata.settings
        spectra = window_spectra(channels, self.bearing, settings, band_hz=band_hz)
        if self._recent and not same_axis(self._recent[-1][0], spectra):
            self.reset()
        verdict = judge(spectra, self.bearing, self.model)
        self._recent.append((spectra, verdict))
        return verdict

    def together(self, windows: int, *, quiet_only: bool = False) -> Verdict:
        """The verdict on the latest windows, or on those of them that named no fault alone."""
        latest = list(self._recent)[-windows:]
        last = latest[-1][1]
        if quiet_only:
            self._rest = (self._rest + 1) % _POOL_EVERY
            if self._rest:
                return last
            # Stray impacts count only while they go on, or one odd window would echo.
            latest = [pair for pair in latest if pair[1].state is last.state and not pair[1].faults]
        chosen = [spectra for spectra, _ in latest if not spectra.runaway_per_s]
        if not chosen:
            return last
        if len(chosen) == 1:
            return next(alone for spectra, alone in latest if spectra is chosen[0])
        verdict = judge(pooled(chosen), self.bearing, self.model)
        if verdict.faults or verdict.state is not last.state:
            self._rest = -1
        return verdict


def judge(spectra: Spectra, bearing: Bearing, model: Model) -> Verdict:
    if spectra.runaway_per_s:
        reason, advice = wording.runaway(spectra.runaway_per_s)
        return Verdict(bearing.name, State.UNKNOWN, reason, advice=advice)
    found = findings(spectra, bearing)
    rows = np.array([feature_row(c, model.metadata.features) for c in found.candidates])
    scores = model.scores(rows)[:, 1] if rows.size else np.zeros(0)
    faults = named(found.candidates, scores, model.metadata.threshold)
    speed = found.speed
    return replace(
        conclusion(faults, found, bearing),
        rpm=round(60 * speed.shaft_hz, 1) if speed and speed.measured else None,
        scores={c.fault: round(float(s), 3) for c, s in zip(found.candidates, scores, strict=True)},
        # The flat views alone, since a natural one also shows the beating of harmless tones.
        spectrum=Spectrum(
            spectra.bin_hz, 10 * np.log10(np.maximum(spectra.flat.max(axis=0), 0.1)), found.windows
        ),
    )


def conclusion(faults: list[Evidence], found: Findings, bearing: Bearing) -> Verdict:
    """The state and its words, given the faults that the classifier has named."""

    def verdict(state: State, words: tuple[str, str], **more: Any) -> Verdict:
        return Verdict(bearing.name, state, words[0], advice=words[1], **more)

    speed, stranger = found.speed, found.stranger
    gate_db = 10 * np.log10(combs.noise_gate(found.windows))
    gate_passed = np.sort(stranger.harmonics_db)[-3] + gate_db >= _STRANGER_DB
    # Anywhere in a wide range, some speed would make a fault of any comb.
    if bearing.top_rpm and speed and not speed.measured and (faults or gate_passed):
        rate_hz = round(faults[0].rate_hz if faults else stranger.rate_hz, 2)
        return verdict(State.WARNING, wording.speedless(rate_hz, bearing), impacts_hz=rate_hz)
    if faults and speed:
        tallest_db = max(f.features[n] for f in faults for n in ("first_db", "second_db"))
        strong = tallest_db + gate_db >= STRONG_DB
        return verdict(
            State.DAMAGE if strong else State.WARNING,
            wording.faults_heard(faults, speed, bearing, strong=strong),
            faults=tuple(fault.fault for fault in faults),
            lines=tuple(line for fault in faults for line in fault.lines),
        )
    if gate_passed:
        return verdict(
            State.WARNING,
            wording.stranger_heard(stranger, speed, bearing),
            impacts_hz=round(stranger.rate_hz, 2),
            suggests=stranger.suggests,
        )
    words = wording.nothing_heard(speed, bearing, found.hidden)
    return verdict(State.OK if speed else State.UNKNOWN, words)
