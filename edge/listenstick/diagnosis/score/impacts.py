"""What names no part of a bearing: knocks, a strong family that nothing owns, or mere impacts.

Impacts that come and go, and uneven ones with no shaft to be heard, are only a doubt: a voice, a
fire, a clock and a dog make them too. A family with no sidebands hints at the outer race. Nothing
hints at the inner one, because many real outer races have sidebands as tall.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.peaks import ENVELOPE, PADDING
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.score.features import DAMAGE_DB, gate_db
from listenstick.diagnosis.score.likelihood import Explanation, Family
from listenstick.diagnosis.score.lines import JITTER
from listenstick.diagnosis.score.rows import STRANGER, rows_of
from listenstick.diagnosis.score.shafts import DECISIVE, Shaft
from listenstick.diagnosis.score.work import beyond_swell, outdoes_neighbours
from listenstick.examination import Doubt
from listenstick.machine.bearing import CAGE_ORDERS, DEFECT_ORDERS, RACES, SLOWEST_RACE, Bearing
from listenstick.machine.rows import BELT, OTHER_SHAFT, SHAFT, SUPPLIES_HZ, in_step
from listenstick.results import UNIDENTIFIED, Cause, Finding, MachineCondition, Rival

_STRONG_DB = 17.0  # over the floor, which three harmonics must pass; sound bearings' stay under it
_SLOWEST_ORDER = 0.28  # no bearing strikes less often in a turn
_BARE = 0.4  # of a family's height over noise, in dB; a flaw that moves has taller sidebands
_TOWERING_DB = 8.0  # over the lower quartile of the shaft's first harmonics
_DOUBTED = 5.0  # deviations from a race's order, within which a tall line may be that race's
_SWELL = 8  # harmonics, of the sharpest
_SOME, _MOST = 0.25, 0.5  # of the envelope's power


@dataclass(frozen=True)
class Impacts:
    """The last shaft's explanation, which holds or competes with all the others."""

    spectra: Spectra
    with_knocks: Spectra  # as they were before a crank's lines were levelled
    shaft: Shaft
    named: bool  # a part has been named, which accounts for the impacts

    @cached_property
    def found(self) -> Explanation:
        return self.shaft.best(named=self.named)

    @cached_property
    def families(self) -> Sequence[Family]:
        return (*self.shaft.earlier, *self.found.families)

    @property
    def measured(self) -> bool:
        return self.shaft.measured(self.found)

    def is_strong(self, family: Family, *, among: int = 5) -> bool:
        """Whether three of its first few harmonics are, or both where the spectrum holds two."""
        peaks = self.spectra.peaks
        numbers = np.rint(peaks.at / family.rate)
        needed = 3 if 3 * family.rate < peaks.bins else 2
        off = np.abs(peaks.at - numbers * family.rate) / np.hypot(
            peaks.deviation, JITTER * peaks.at
        )
        own = (peaks.view == ENVELOPE) & (off < 3) & (numbers <= among) & (family.bumps > 1)
        # A window that is sized for the slowest speed of a range makes every line taller.
        longer_db = 10 * np.log10(max(self.found.speed / self.shaft.stated.low, 1))
        least_db = _STRONG_DB + longer_db * bool(self.shaft.bearings[0].top_rpm)
        return len(set(numbers[own & (peaks.db >= least_db)].tolist())) >= needed

    def conditions(self) -> tuple[Finding, ...]:
        """A sound belt hums. One with a flaw strikes one pulley or both, each time round."""
        for family in self.families:
            if family.row.label == BELT and self.is_strong(family, among=10):
                return (self._finding(family, MachineCondition.BELT_SLAP),)
        knock = self._knock() if self.spectra.impulsiveness.lasting and self.measured else None
        # Several in a turn may be vanes or pistons.
        if not (knock and knock.row.component and self.is_strong(knock, among=3)):
            return ()
        own = knock.row.component is SHAFT
        if self._is_swell(knock):
            return ()
        if self.named and (own or self._share(knock) < _SOME + _MOST):
            return ()  # a flaw that turns with a shaft sounds its lines too
        geared = any(b.geared for b in self.shaft.bearings) if own else knock.row.component.geared
        condition = MachineCondition.GEAR_TOOTH if geared else MachineCondition.LOOSENESS
        return (self._finding(knock, condition),)

    def unidentified(self) -> Finding | None:
        """A strong family that nothing of the machine is known to make."""
        if self.shaft.bearings[0].rpm:
            slowest = _SLOWEST_ORDER * self.found.speed
        elif self.spectra.impulsiveness.frequent:
            slowest = 6 * PADDING
        else:  # a smooth swell at a rate that a motor can turn at is likely the shaft's
            slowest = max(SUPPLIES_HZ) / self.spectra.bin_hz
        for family in (*sorted(self.found.families, key=lambda f: -f.log_odds), *self._left_over()):
            row = family.row
            # Unless the shaft is heard, any family is its vanes or its motor at some speed.
            owned = row.hz or row.component or (self.measured and row.label != UNIDENTIFIED)
            mains = any(other.hz and short < DECISIVE / 2 for other, short in family.rivals)
            unknown = (row.defect or not owned) and not (mains or self._likelier_own(family))
            if unknown and family.rate > slowest and self.is_strong(family):
                return Finding(
                    None, self._hz(family), suggests=None if row.defect else self._hint(family)
                )
        return None

    def has_stranger(self) -> bool:
        """Whether a strong family is heard that no row of the machine owns."""
        return any(f.row.label == UNIDENTIFIED and self.is_strong(f) for f in self.found.families)

    def on_a_harmonic(self) -> Finding | Doubt | None:
        """Tall lines that the shaft has taken, where a race would put its own and its sidebands."""
        speed = self.found.speed
        declared = [f.rate / speed for f in self.families if f.row.component and not _turns(f)]
        fed = self._fed and self.spectra.impulsiveness.rough
        at_work, shaft_hz = fed or self.spectra.knocks_share, speed * self.spectra.bin_hz
        for row in rows_of(self.shaft.bearings) if self.measured else ():
            turns = round(row.order)
            race = row.usual and row.pattern in RACES
            if not race or any(round(each) == turns and in_step(each) for each in declared):
                continue
            off, rate_hz = abs(turns / row.order - 1) / row.tolerance, turns * shaft_hz
            # Lines that stand alone in a machine's work need less of a fit to be doubted.
            alone = at_work and off < 4 and outdoes_neighbours(self.with_knocks, speed, turns)
            if alone or (fed and off < 2 and beyond_swell(self.spectra, speed, turns)):
                return Doubt(Cause.FAINT_FAMILY, {"rate_hz": rate_hz}, subject=row.label)
            if at_work or off >= 2:
                continue
            if row.bearing and self._towers(turns):
                rivals = Rival(row.label, bearing=row.bearing.name), Rival(SHAFT.label, turns)
                return Finding(None, rate_hz, rivals=rivals)
        return None

    def undeclared(self, bearing: Bearing, named: Sequence[Family]) -> Doubt | None:
        """A tall line and its double where a race could be, that only a guess owns or nothing."""
        peaks, speed = self.spectra.peaks, self.found.speed
        if not bearing.rpm or bearing.machine_type.rattles:
            return None
        known = [f for f in self.families if f.row.hz or (f.row.component and not _turns(f))]
        taken = sum((each.bumps for each in (*known, *named)), np.zeros_like(peaks.at))
        free = (peaks.view == ENVELOPE) & (taken < 1)
        races = [row for row in rows_of((bearing,)) if row.usual and row.pattern in RACES]
        for order in sorted((peaks.at[free & (peaks.db >= DAMAGE_DB)] / speed).tolist()):
            near = any(abs(order / row.order - 1) < _DOUBTED * row.tolerance for row in races)
            usual = not bearing.orders and SLOWEST_RACE < order < DEFECT_ORDERS[1]
            if (near or usual) and self._towers(order):
                return self.as_undeclared(order * speed)
        return None

    def like_a_cage(self, bearing: Bearing) -> Doubt | None:
        """A tall swell at a cage's rate that nothing owns, or that passes for a slower shaft."""
        orders = np.array([bearing.orders.ftf] if bearing.orders else CAGE_ORDERS)
        for family in self.found.families if bearing.rpm else ():
            at = np.rint(family.rate * np.arange(1, 6)).astype(np.intp)
            lines_db = self.spectra.peaks.envelope_db.take(at, mode="clip")
            tall = lines_db[:2].max() >= DAMAGE_DB and lines_db[:2].min() >= _STRONG_DB
            if not (tall and self.shaft.stated.within(family.rate / orders).any()):
                continue
            if family.row.label == UNIDENTIFIED:
                return self.as_undeclared(family.rate)
            # A shaft that swells this much has a strong tone too, and a cage has none.
            tones_db = 30 * np.log10(self.spectra.roots[-1].take(at, mode="clip").max())
            if family.row.component is SHAFT and tones_db < _STRONG_DB:
                return Doubt(Cause.SPEED_AMBIGUOUS, {"rate_hz": self._hz(family)})
        return None

    def as_undeclared(self, rate: float) -> Doubt:
        figures = {"rate_hz": rate * self.spectra.bin_hz, "order": rate / self.found.speed}
        return Doubt(Cause.UNDECLARED_FAMILY, figures)

    def _towers(self, order: float) -> bool:
        """Whether it stands over the shaft's lines. A knock once a turn has all those alike."""
        turns, speed = round(order), self.found.speed
        at = np.rint(speed * np.append([order, 2 * order], np.arange(1, 2 * turns + 2)))
        first, second, *shafts = self.spectra.peaks.envelope_db.take(at.astype(int), mode="clip")
        least_db = max(DAMAGE_DB, sorted(shafts)[turns // 2] + _TOWERING_DB)
        # Vanes' second line is often as tall as a race's faint one.
        return bool(first > least_db and second >= (_STRONG_DB if in_step(order) else gate_db(1)))

    def unowned(self) -> Finding | Doubt | None:
        """Frequent impacts, beyond those that the machine's normal sound accounts for."""
        impulsiveness = self.spectra.impulsiveness
        if not impulsiveness.frequent or self._fed or self.spectra.knocks_share > _MOST:
            return None
        normal = [f for f in self.families if not (_turns(f) or f.row.defect)]
        shares = [(self._share(f), f.row) for f in normal if f.row.label != UNIDENTIFIED]
        declared = sum(share for share, row in shares if row.component) / _MOST
        if sum(share for share, _ in shares) > _MOST or not impulsiveness.frequent_without(
            declared
        ):
            return None
        if not impulsiveness.lasting or self.spectra.knocks_share > _SOME:
            return Doubt(Cause.INTERMITTENT_IMPACTS)
        # Fire, a clock and a dog are impulsive too, but come with no shaft and in uneven blows.
        if not (impulsiveness.even or self.measured):
            return Doubt(Cause.STRAY_IMPACTS)
        knock = self._knock()
        return Finding(None, self._hz(knock) if knock else None)

    @property
    def _fed(self) -> bool:
        return any(bearing.machine_type.fed for bearing in self.shaft.bearings)

    def _is_swell(self, family: Family) -> bool:
        """Of the feed. A hard knock has twice as many harmonics."""
        at = np.rint(family.rate * np.arange(_SWELL + 1, 2 * _SWELL + 1)).astype(np.intp)
        db = self.spectra.peaks.envelope_db.take(at, mode="clip")
        return self._fed and bool(np.median(db) < _STRONG_DB)

    def _likelier_own(self, family: Family) -> bool:
        """Whether the other explanation leads, and gives this smooth family to the shaft."""
        owner = self.shaft.faulty.owner(family) if self.shaft.margin > 0 else None
        return bool(owner and owner.row.component) and not self.spectra.impulsiveness.frequent

    def _left_over(self) -> list[Family]:
        """Tall peaks that nothing owns. A fast family may have too few lines to be claimed."""
        peaks = self.spectra.peaks
        free = (peaks.view == ENVELOPE) & (self.found.rates < 2) & (peaks.db >= _STRONG_DB)
        return [
            Family(STRANGER, rate, 2.0 * free, 0, 0) for rate in sorted(peaks.at[free].tolist())
        ]

    def _knock(self) -> Family | None:
        """The shaft or belt with which most of the impacts keep step."""
        family = max(filter(_turns, self.families), key=self._share, default=None)
        # Knocks that keep poor time spread most of their power between their lines.
        least = _SOME if family and self.is_strong(family) else _MOST
        return family if family and self._share(family) > least else None

    def _share(self, family: Family) -> float:
        """Of the envelope's power. Under a Hann taper a line fills one and a half cells."""
        peaks, spectra = self.spectra.peaks, self.spectra
        power = 1.5 * PADDING * 10 ** (peaks.db / 10) * (peaks.view == ENVELOPE)
        roots = spectra.roots[:-1, 2 * PADDING :] / peaks.noise.median[:-1, None]
        whole = max(np.vecdot(roots, roots * roots).max(), power.sum())
        # Declared vanes or teeth keep their lines, though each is a harmonic of the shaft too.
        declared = (f.bumps for f in self.families if f.row.component and not _turns(f))
        kept = sum(declared, np.zeros_like(power)) > 1
        shares: Floats = family.bumps / self.found.rates
        if _turns(family):
            shares = shares * ~kept
        elif family.row.component:
            shares = 1.0 * (family.bumps > 1)
        return float(shares @ power / whole)

    def _hint(self, family: Family) -> str | None:
        """A fixed race's family is nearly bare. Sidebands tell nothing, since any may have them."""
        peaks, speed = self.spectra.peaks, self.found.speed
        fixed = not any(bearing.outer_ring_turns for bearing in self.shaft.bearings)
        trusted = self.measured and self.shaft.stated.within(np.array(speed))
        order = family.rate / speed  # vanes keep exact step
        if not (fixed and trusted) or order < SLOWEST_RACE or in_step(order):
            return None
        spacings = speed * np.append(1, np.arange(*CAGE_ORDERS, 0.5 / speed))
        at = family.rate * np.array([[[1]], [[2]]]) + np.outer(spacings, [0, -1, 1, -2, 2])
        db = peaks.envelope_db.take(np.rint(at).astype(np.intp), mode="clip")
        db -= peaks.envelope_db.min()
        sidebands_db = np.sqrt(db[..., 1::2] * db[..., 2::2]).mean(axis=(0, 2)).max()
        # Beside a low family, sidebands would not show.
        return "outer" if sidebands_db < _BARE * (db[..., 0].mean() - 5) else None

    def _finding(self, family: Family, condition: MachineCondition) -> Finding:
        return Finding(None, self._hz(family), condition=condition)

    def _hz(self, family: Family) -> float:
        """Vanes that were not declared are said to keep exact step with the shaft."""
        vanes = family.row.label == SHAFT.label and not family.row.component and self.measured
        return (family.row.order * self.found.speed if vanes else family.rate) * self.spectra.bin_hz


def _turns(family: Family) -> bool:
    """A shaft or a belt owns no impacts: what knocks in step with one is loose or broken."""
    return family.row.label in (SHAFT.label, OTHER_SHAFT, BELT)
