"""Averages over ten minutes and over two hours, which show a fault too faint for any one minute.

Each regime has its own. A sound bearing's lines rise out of a long average too, so a family counts
only if the regime's first hours, averaged likewise, would have shown it and did not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

import numpy as np
from msgspec import UNSET, UnsetType, structs

from listenstick.arrays import Floats
from listenstick.diagnosis.baseline.comparison import RINGING
from listenstick.diagnosis.baseline.file import (
    MOST_CONDITIONS,
    Baseline,
    Condition,
    Envelope,
    Layout,
    layout_of,
)
from listenstick.diagnosis.baseline.lines import averaged_lines, known_peaks
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.averaging import same_axis, stretched
from listenstick.diagnosis.measure.levels import distance_db
from listenstick.diagnosis.measure.peaks import PADDING
from listenstick.diagnosis.measure.signature import Signature
from listenstick.diagnosis.measure.spectra import Spectra, spectrum_of
from listenstick.diagnosis.score.rows import EXCITER_SLIP
from listenstick.diagnosis.score.since_baseline import new_fault
from listenstick.diagnosis.score.work import without_knocks
from listenstick.examination import Examination, Extent, Identity, any_outshines
from listenstick.machine.bearing import Bearing
from listenstick.machine.rows import in_step
from listenstick.machine.speeds import same_speed
from listenstick.results import Cause, Finding, Spectrum

SPANS_S = (600.0, 7200.0)  # each average moves on by half of its span
MOST_REGIMES = 4  # that are averaged at once

_MOST_BYTES = 3_000_000  # of one spectrum for each regime; a regime keeps up to six
_FROZEN_S = 8 * 3600.0  # of a reference; it then hides nothing that the longer average could show
_LEVELS_DB = 7.0  # by which a regime's windows stray from its mean, as a feed surges
# Times the faintest line that a reference shows. Under the first, a line may be an old one.
# One of a family must pass the second, which takes 5 dB of growth if it was only just missed.
_MISSED = (0.8, 1.8)
_ALIKE_DB = 2.0  # an average whose lulls differ by more in any octave says nothing of this sound
_IN_EACH_HALF = 0.25  # of a line's height in the other; a passer-by is in only one
_UNHEARD = {Cause.NOT_HEARD_RUNNING, Cause.SPEED_MISSTATED, Cause.TOO_FAINT, Cause.TOO_SHORT}


@dataclass(frozen=True)
class _Sum:
    """Of some windows."""

    roots: Floats | float = 0.0
    levels_db: Floats | float = 0.0
    impacts_db: float = 0.0
    lulls_db: Floats | float = 0.0  # of the octaves in which a fault is heard
    windows: int = 0
    seconds: float = 0.0

    def __add__(self, other: "_Sum") -> "_Sum":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Sum(*(own + others for own, others in pairs))

    @property
    def sound(self) -> tuple[Floats, float]:
        """The mean levels and impulsiveness."""
        return np.asarray(self.levels_db) / self.windows, self.impacts_db / self.windows


def _no_halves() -> list[list[_Sum]]:
    return [[_Sum(), _Sum()] for _ in SPANS_S]


@dataclass(frozen=True)
class _Found:
    finding: Finding
    spectrum: Spectrum


@dataclass(eq=False)
class _Regime:
    """One speed and load. Its windows are stretched to the speeds of its `bearings`."""

    bearings: list[Bearing]
    like: Signature  # its first window
    levels_db: Floats  # over its first minutes
    reference: Condition | None
    # For each span: the last half that was completed, and the one that is filling.
    halves: list[list[_Sum]] = field(default_factory=_no_halves)
    found: list[dict[str, _Found]] = field(default_factory=lambda: [{} for _ in SPANS_S])
    searched: dict[float, Floats] = field(default_factory=dict)  # by span, each half's `lulls_db`
    so_far: _Sum = field(default_factory=_Sum)  # all of it, since anything was last found
    next_reference: Condition | None = None

    @property
    def rpm(self) -> float:
        assert self.bearings[0].rpm
        return self.bearings[0].rpm

    def average(self, total: _Sum) -> Spectra:
        assert self.like.spectra
        roots, windows = np.asarray(total.roots) / total.windows, total.windows
        mean = replace(self.like.spectra, roots=roots, windows=windows, speeds=(1.0, 1.0))
        return without_knocks(mean, self.bearings)


class LongAverages:
    """Of one sensor. One thread feeds it; others may read `references`, and set `alarmed`."""

    def __init__(
        self, references: Baseline | None = None, *, array: str | None, channel: int | str | None
    ) -> None:
        self.references = references
        self.alarmed = False
        self._array, self._channel = array, channel
        self._layout: Layout | None = None
        self._taught: str | UnsetType = UNSET
        self._regimes: list[_Regime] = []  # the latest first
        self._rpms: dict[str, float] = {}  # as last measured, by bearing

    def examine(
        self, examinations: Sequence[Examination], heard: Measurement, taught: Baseline | None
    ) -> list[Examination]:
        """Take in a window, and add what its regime's averages have last shown."""
        turning = [each for each in examinations if each.speed and not each.speed_lost]
        plain = any(finding.strong for each in examinations for finding in each.findings)
        if plain or not any(each.bearing.orders and _is_heard(each) for each in turning):
            return list(examinations)
        signature = heard.signature
        if not (signature and signature.spectra) or signature.spectra.fast_drift_per_s:
            return list(examinations)
        self._follow(heard, taught)
        bearings = [self._at_its_speed(each) for each in turning]
        levels_db, impacts_db = signature.levels_db[0], signature.spectra.impulsiveness.lasting_db
        regime = self._regime_of(bearings, signature)
        assert bearings[0].rpm
        roots = stretched(signature.spectra, regime.rpm / bearings[0].rpm)
        lulls_db = _by_octaves(levels_db) - turning[0].lulls_depth_db
        self._add(regime, _Sum(roots, levels_db, impacts_db, lulls_db, 1, heard.seconds))
        if any_outshines(examinations):
            return list(examinations)
        alike = (s for s, db in regime.searched.items() if np.abs(db - lulls_db).max() < _ALIKE_DB)
        averaged_s = max(alike, default=0.0)
        return [_with_found(each, regime, averaged_s) for each in examinations]

    def _follow(self, heard: Measurement, taught: Baseline | None) -> None:
        """Another sensor starts everything afresh, and so does a new word on what is healthy."""
        layout = layout_of(heard.screened.samples, array=self._array, channel=self._channel)
        when = max(each.learned for each in taught.conditions) if taught else UNSET
        if layout and (layout, when) != (self._layout, self._taught):
            self._layout, self._taught, self._regimes = layout, when, []
            known = self.references
            if known and not (layout.fits(known.layout) and known.taught == when):
                self.references = None

    def _at_its_speed(self, examination: Examination) -> Bearing:
        """A shaft that is too faint to hear is taken to turn as it last did."""
        bearing = examination.bearing
        if examination.rpm:
            self._rpms[bearing.name] = examination.rpm
        rpm = self._rpms.get(bearing.name)
        return replace(bearing, rpm=rpm, top_rpm=None, rpm_measured=True) if rpm else bearing

    def _regime_of(self, bearings: list[Bearing], heard: Signature) -> _Regime:
        """It stays in the last for as long as it can, or a surging feed would be split in many."""
        rpm, names = bearings[0].rpm, [each.name for each in bearings]
        assert rpm
        assert heard.spectra
        for regime in self._regimes:
            assert regime.like.spectra
            same = [each.name for each in regime.bearings] == names
            same &= same_axis(regime.like.spectra, heard.spectra)
            if same and _apart(rpm, heard.levels_db[0], regime.rpm, regime.levels_db) < 1:
                self._regimes.remove(regime)
                break
        else:
            regime = _Regime(bearings, heard, heard.levels_db[0], None)
        # Sounds that passed by make room first.
        most = min(max(_MOST_BYTES // heard.spectra.roots.nbytes, 1), MOST_REGIMES)
        while len(self._regimes) >= most:
            brief = (each for each in self._regimes[::-1] if not each.halves[0][0].windows)
            self._regimes.remove(next(brief, self._regimes[-1]))
        self._regimes.insert(0, regime)
        return regime

    def _add(self, regime: _Regime, added: _Sum, span: int = 0) -> None:
        last, filling = regime.halves[span]
        regime.halves[span][1] = filling = filling + added
        if span == 0 and not last.windows:
            regime.levels_db, _ = filling.sound
        if filling.seconds < SPANS_S[span] / 2:
            return
        regime.halves[span] = [filling, _Sum()]
        regime.reference = regime.reference or self._stored_reference(regime)
        if last.windows and regime.reference:
            found = _search(regime, regime.reference, last, filling)
            # What other regimes heard before this fault came must not end its alarm.
            for other in self._regimes[1:] if found.keys() - regime.found[span].keys() else ():
                other.searched, other.halves = {}, _no_halves()
            regime.found[span] = found
            regime.searched[SPANS_S[span]] = np.array(
                [h.lulls_db / h.windows for h in (last, filling)]
            )
        if span == 0:
            self._add(regime, filling, span=1)
            self._learn(regime, filling)

    def _stored_reference(self, regime: _Regime) -> Condition | None:
        def apart(each: Condition) -> float:
            return _apart(regime.rpm, regime.levels_db, each.rpm[0], np.array(each.levels_db))

        stored = self.references.conditions if self.references else ()
        whole = (each for each in stored if each.rpm and each.envelope and each.envelope.faintest)
        alike = [each for each in whole if apart(each) < 1]
        return min(alike, key=apart, default=None)

    def _learn(self, regime: _Regime, added: _Sum) -> None:
        """Sound becomes the reference only once as much again has shown nothing new against the
        last, so that a fault which has just begun is found before it can be learned.
        """
        known_s = regime.reference.seconds if regime.reference else 0.0
        if self.alarmed or any(regime.found) or known_s >= _FROZEN_S:
            regime.so_far, regime.next_reference = _Sum(), None
            return
        regime.so_far = so_far = regime.so_far + added
        if waiting := regime.next_reference:
            if so_far.seconds < 0.99 * (waiting.seconds + min(waiting.seconds, SPANS_S[-1])):
                return
            self._keep(waiting, in_place_of=regime.reference)
            regime.reference, regime.next_reference = waiting, None
            known_s = waiting.seconds
        if so_far.seconds >= max(SPANS_S[0], 1.2 * known_s):
            regime.next_reference = _reference_of(regime, so_far)

    def _keep(self, reference: Condition, *, in_place_of: Condition | None) -> None:
        assert self._layout
        stored = self.references.conditions if self.references else ()
        others = sorted((c for c in stored if c is not in_place_of), key=lambda c: -c.seconds)
        conditions = (*others[: MOST_CONDITIONS - 1], reference)
        self.references = Baseline(layout=self._layout, conditions=conditions, taught=self._taught)


def _is_heard(examination: Examination) -> bool:
    """Whether the window is of this machine, running, and no other sound is known to cover it."""
    departure = examination.departure
    if departure and (departure.extent is Extent.AT_REST or departure.elsewhere):
        return False
    known = departure and departure.identity is Identity.RUNNING
    return bool(known) or not examination.has(*_UNHEARD)


def _apart(rpm: float, levels_db: Floats, other_rpm: float, other_db: Floats) -> float:
    """Under one within a regime."""
    if not same_speed(rpm, other_rpm) or levels_db.size != other_db.size:
        return math.inf
    return distance_db(levels_db[RINGING], other_db[RINGING]) / _LEVELS_DB


def _reference_of(regime: _Regime, total: _Sum) -> Condition:
    levels_db, impacts_db = total.sound
    assert regime.like.impulsiveness_db is not None
    unused = (0.0,) * regime.like.impulsiveness_db.size
    return Condition(
        learned=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(total.seconds, 2),
        rpm=(regime.rpm,),
        levels_db=tuple(levels_db.round(2).tolist()),
        levels_spread_db=(0.0,) * levels_db.size,
        impulsiveness_db=unused,
        impulsiveness_spread_db=unused,
        envelope=averaged_lines(regime.average(total)),
        impacts_db=round(impacts_db, 2),
    )


def _search(regime: _Regime, reference: Condition, *halves: _Sum) -> dict[str, _Found]:
    """By bearing."""
    assert reference.envelope
    total = sum(halves, _Sum())
    average, (levels_db, impacts_db) = regime.average(total), total.sound
    # Old lines stand taller where other sound has fallen, or has more lulls than it had.
    falls_db = _by_octaves(reference.levels_db - levels_db)
    quieter_db = max(falls_db.max(), 0) + max(impacts_db - (reference.impacts_db or 0), 0)
    faster = regime.rpm / reference.rpm[0]
    peaks, found = average.peaks, {}
    old = partial(known_peaks, peaks=peaks, quieter_db=quieter_db, faster=faster)
    known, not_grown = (old(reference.envelope, missed=missed) for missed in _MISSED)
    if any(each.machine_type.has_exciter for each in regime.bearings):
        # Its cage's slip changes with the load, and moves every line but the shaft's.
        known |= old(_out_of_step(reference.envelope, reference.rpm[0]), slip=EXCITER_SLIP)
    for bearing in (each for each in regime.bearings if each.orders):
        if finding := new_fault(average, known, bearing):
            lines_hz = np.array([line.found_hz for line in finding.lines])
            grown = np.abs(peaks.at[~not_grown, None] - lines_hz / peaks.bin_hz) < PADDING
            low, high = sorted(_height(regime.average(half), lines_hz) for half in halves)
            if grown.any() and low > _IN_EACH_HALF * high:
                found[bearing.name] = _Found(finding, spectrum_of(average))
    return found


def _by_octaves(levels_db: Floats) -> Floats:
    """The mean of every three neighbouring bands in which impacts ring."""
    return np.convolve(levels_db[RINGING], np.ones(3) / 3, "valid")


def _out_of_step(envelope: Envelope, rpm: float) -> Envelope:
    lines = (line for line in envelope.lines if not in_step(60 * line[0] / rpm))
    return structs.replace(envelope, lines=tuple(lines))


def _height(spectra: Spectra, lines_hz: Floats) -> float:
    """Over the floor, of all together."""
    roots = spectra.roots[:-1, np.rint(lines_hz / spectra.bin_hz).astype(np.intp)]
    return float((roots / spectra.peaks.noise.median[:-1, None] - 1).sum(axis=1).max())


def _with_found(examination: Examination, regime: _Regime, averaged_s: float) -> Examination:
    examination = replace(examination, averaged_s=averaged_s)
    for span_s, found in zip(SPANS_S, regime.found, strict=True):
        if (own := found.get(examination.bearing.name)) and examination.speed:
            finding = replace(own.finding, averaged_s=span_s)
            return replace(examination.with_faint(finding), spectrum=own.spectrum)
    return examination
