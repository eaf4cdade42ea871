"""The evidence for each defect's family, as the classifier's features.

Model files name these, so a released name never changes its meaning. New evidence gets a new name.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.measure.averaging import MOST_WINDOWS
from listenstick.diagnosis.measure.peaks import ENVELOPE, PADDING, PERIODOGRAM_SPREAD, Peaks
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.score.claims import DOUBT, Search
from listenstick.diagnosis.score.likelihood import Family
from listenstick.diagnosis.score.lines import JITTER
from listenstick.diagnosis.score.shafts import DECISIVE, Shaft
from listenstick.machine.bearing import FAULTS, RACES, Bearing
from listenstick.machine.rows import MAINS_ERROR, SHAFT
from listenstick.results import UNIDENTIFIED, Line

HARMONICS = np.arange(1.0, 6)
CAGE_MODULATION = "rubbing"  # a rough ball, heard at the rate at which the cage carries it round

LIKELY = 0.5  # a score: likelier than not, and the lowest threshold that a model may have
DAMAGE_DB = 21.0  # over the noise's median: a fault with a first or second line this tall is damage

_WEIGHTS = np.array([1.0, 0.8, 0.6, 0.5, 0.4]) / 3.3  # higher harmonics fade and smear
_BY_NUMBER = np.pad(_WEIGHTS, 1)  # the same from harmonic zero, and none past the fifth
_FRACTIONS = np.tril(np.arange(1, 8) / np.arange(2, 9)[:, None])  # 1/2; 1/3, 2/3; and so on
_SOFT_DB = 7.5  # even a jittery click's first eight harmonics average within this of the tallest
_KINDS = (*FAULTS, CAGE_MODULATION)
# Past these the evidence is as good as it gets. An RBF kernel knows nothing outside its
# training data, so a fault louder than any simulated one must not land there.
_LIMITS = {"resolution": (0, 0.06), "slip": (0, 5), "speed_margin": (-6, 20)}
_DB_LIMIT = 22.0

# What a new model is trained on. Heights are in dB over what noise reaches.
#   first_db, second_db, higher_db   five harmonics
#   flat_db, bands                   their weighted mean in the best band; how many bands agree
#   smeared_db, tones_db             humps; the family's lines in the sound's own spectrum
#   sidebands_db                     pairs of sidebands, at the shaft's or the cage's rate
#   cage_db, spin_db                 for a ball, the cage's family; for a swell, the ball's own line
#   slip                             the distance from theory
#   speed_margin                     twice the log odds by which the explanation with a defect leads
#   noise, resolution                how few windows were averaged; how few turns each held
#   shaft_db, mains_db               its height where it lies under the shaft's or the mains' lines
#   lattice_db, parent_db            the other race's far sidebands; a slower family
#   stranger_db, rival_db, standing  an unidentified family; other defects
#   rattle                           whether the machine's work fills even the lulls
#   *_entropy                        of VMD's modes
#   is_*                             whose family it is; is_rubbing for a swell at the cage's rate
FEATURES = (
    "first_db", "second_db", "higher_db", "flat_db", "smeared_db", "tones_db",
    "sidebands_db", "cage_db", "spin_db", "slip", "shaft_db", "mains_db",
    "lattice_db", "parent_db", "stranger_db", "rival_db", "standing", "bands",
    "noise", "resolution", "speed_margin", "rattle",
    "energy_entropy", "singular_value_entropy", "power_spectrum_entropy",
    *(f"is_{kind}" for kind in _KINDS),
)  # fmt: skip
KNOWN_FEATURES = (*FEATURES, "hidden")  # in older models: the share of lines that other rows own


@dataclass(frozen=True, eq=False)
class FaultEvidence:
    bearing: Bearing
    shaft: Shaft
    family: Family
    fault: str
    kind: str  # its row's pattern, or CAGE_MODULATION
    features: dict[str, float]
    lines: tuple[Line, ...]
    gate_db: float  # what noise reaches, over the floor; the features' heights are over that
    rival: Family | None  # what owns it with no defect, if that explains nearly as much

    @property
    def strong(self) -> bool:
        return (
            max(self.features["first_db"], self.features["second_db"]) + self.gate_db >= DAMAGE_DB
        )

    @property
    def beyond_chance(self) -> bool:
        """In one window, chance alone gives 0.3 of the height that noise reaches."""
        height_db = self.features["flat_db"] + self.features["sidebands_db"]
        return height_db > max(1.0, 0.3 * self.gate_db)

    @property
    def candidate(self) -> bool:
        """What is known to be in the machine keeps a family that it explains nearly as well.

        So does anything normal, against a make that the bearing seldom has.
        """
        rival = self.rival and self.rival.row
        if rival and rival.label != UNIDENTIFIED and not self.family.row.usual:
            return False
        if self.kind == CAGE_MODULATION and self.bearing.machine_type.fed:
            return False  # a feed surges at such slow rates too
        kept = rival and rival.component and self.shaft.margin < DOUBT
        return self.beyond_chance and not kept

    def bears_out(self, faults: Collection[str]) -> bool:
        """Whether a bearing with these faults would rightly give this evidence."""
        at_cage_rate = self.kind in ("cage", CAGE_MODULATION)
        return self.fault in faults or (at_cage_rate and ("ball" in faults or "cage" in faults))


def gate_db(scatter: Floats | float) -> Floats:
    """What noise reaches in one bin of a hundred, in some band. For n windows, give 1 / √n."""
    db: Floats = 30 * np.log10(1 + 3 * PERIODOGRAM_SPREAD * scatter)
    return db


def feature_row(evidence: FaultEvidence, names: Sequence[str] = FEATURES) -> list[float]:
    """The classifier's input. A decibel matters less the higher a line already stands."""
    row = []
    for name in names:
        low, high = _LIMITS.get(name, (0, _DB_LIMIT))
        value = min(max(evidence.features[name], low), high)
        row.append(math.log1p(value / 3) if name.endswith("_db") else value)
    return row


def gather(spectra: Spectra, search: Search, shaft: Shaft) -> list[FaultEvidence]:
    """For each defect of the shaft's bearings: the strongest first, and the cages last.

    Each is read from the peaks that the machine's own rows and the defects before it leave.
    """
    families = (*shaft.earlier, *shaft.faulty.families)
    defects = [each for each in families if each.row.bearing in shaft.bearings]
    defects.sort(key=lambda each: (each.row.pattern == "cage", -each.log_odds))
    taken = np.zeros_like(shaft.faulty.rates)
    # Where a race lies on the mains' lines, their heights say more of it than what they leave.
    races = np.array([each.rate for each in defects if each.row.pattern in RACES])
    steady = not shaft.bearings[0].machine_type.rattles  # or a buzz would have a race's sidebands
    mains = [f for f in families if steady and f.row.hz and _on_harmonic(races / f.rate).any()]
    others = [f for f in families if f not in (*defects, *mains) and f.row.label != UNIDENTIFIED]
    taken += sum(each.bumps for each in others)
    left = taken + sum(each.bumps for each in defects) < 1
    found: list[FaultEvidence] = []
    for family in defects:
        # In exact step with the shaft, its sidebands are the shaft's lines too, and prove nothing.
        in_step = any(row.label == SHAFT.label for row, _ in family.rivals)
        close = shaft.margin < DECISIVE or family.log_odds < 0 or in_step
        rival = shaft.sound.owner(family) if close else None
        found.append(_read(spectra, search.peaks, shaft, family, taken, rival))
        found[-1].features["stranger_db"] = _stranger_db(search, family, left, found[-1].gate_db)
        taken = taken + family.bumps
    return _side_by_side(found)


def _on_harmonic(ratios: Floats) -> Flags:
    on: Flags = np.abs(ratios / np.maximum(np.rint(ratios), 1) - 1) < 2 * MAINS_ERROR
    return on


def _read(
    spectra: Spectra,
    peaks: Peaks,
    shaft: Shaft,
    family: Family,
    taken: Floats,
    rival: Family | None,
) -> FaultEvidence:
    row, rate, speed, noise = family.row, family.rate, shaft.faulty.speed, peaks.noise
    assert row.defect
    assert row.bearing
    beside = rate * np.array([[1], [2]]) + speed * row.spacing * np.array([-2, -1, 1, 2])
    wanted = np.concatenate([rate * np.arange(1, 9), beside.ravel(), rate * _FRACTIONS.ravel()])
    bins, free = _nearest(peaks, wanted, (taken < 1) | (2 * family.bumps > taken))
    windows = max(spectra.windows, MOST_WINDOWS)
    scatter = np.maximum(noise.spread[:, None] / PERIODOGRAM_SPREAD, windows**-0.5)
    gates_db = gate_db(scatter)
    floor_db = 30 * np.log10(spectra.roots[:, bins] / noise.median[:, None] + 1e-9)
    whole_db = np.maximum(floor_db - gates_db, 0)[:-1]
    humps = noise.humps.take(np.searchsorted(noise.hump_bins, wanted[:16]), axis=1, mode="clip")
    smeared_db = 30 * np.log10(1 + noise.spread[:-1, None] * humps) - gates_db[:-1]
    smeared_db = np.maximum(smeared_db, 0) * free[:16]
    db = np.maximum(whole_db[:, :16] * free[:16], smeared_db)  # bands × lines

    each, by_band, pairs = db.max(axis=0), db[:, :5] @ _WEIGHTS, db[:, 8:].reshape(-1, 2, 4)
    parents = (whole_db.max(axis=0) * free)[16:].reshape(_FRACTIONS.shape).sum(axis=1)
    tones = spectra.roots[-1].take(bins[:5, None] + [-1, 0, 1], mode="clip").max(axis=1)
    tones_db = 30 * np.log10(tones / noise.median[-1] + 1e-9) - gates_db[-1]
    full_db, turns = (whole_db[:, :5] @ _WEIGHTS).max(), round(rate / speed)
    fitted = row.defect.estimated and row.pattern != "cage"  # an estimate gives way to the rate
    features = {
        "first_db": each[0],
        "second_db": each[1],
        "higher_db": each[2:5].mean(),
        "flat_db": by_band.max(),
        "smeared_db": (smeared_db[:, :5] @ _WEIGHTS).max(),
        "tones_db": np.maximum(tones_db, 0).mean(),
        # A lone sideband may be any other line.
        "sidebands_db": np.sqrt(pairs[..., :2] * pairs[..., :1:-1]).mean(axis=(1, 2)).max(),
        "shaft_db": full_db * (turns > 2 and abs(rate - turns * speed) < 4.5 + 0.0015 * rate),
        "mains_db": full_db * bool(rival and rival.row.hz),
        "bands": np.minimum(by_band / 3, 1).mean(),
        "slip": abs(rate / speed / row.order - 1) / row.tolerance * (not fitted),
        "hidden": 1 - free[:5] @ _WEIGHTS,
        "parent_db": (parents / np.arange(1, 8)).max(),
        "noise": scatter[:-1].mean(),
        "resolution": PADDING / speed,
        "speed_margin": 2 * shaft.margin,
        "rattle": row.bearing.machine_type.rattles and spectra.impulsiveness.masking,
        "energy_entropy": spectra.entropies[0],
        "singular_value_entropy": spectra.entropies[1],
        "power_spectrum_entropy": spectra.entropies[2],
    }
    # A broken cage clicks. What swells at its rate is a ball that it carries through the load.
    soft = row.pattern == "cage" and each[:8].sum() < free[:8].sum() * (each[:8].max() - _SOFT_DB)
    fault, kind = ("ball", CAGE_MODULATION) if soft else (row.label, str(row.pattern))
    expected_hz, heights_db = row.order * speed * spectra.bin_hz, floor_db[:-1].max(axis=0)
    lines = tuple(
        Line(
            fault,
            harmonic=n + 1,
            expected_hz=round((n + 1) * expected_hz, 2),
            found_hz=round(float(bins[n] * spectra.bin_hz), 2),
            db=round(float(heights_db[n]), 1),
        )
        for n in np.flatnonzero(each[:5] > (MOST_WINDOWS / windows) ** 0.5).tolist()
    )
    measured = {name: float(value) for name, value in features.items()}
    noise_db = float(gates_db[:-1].mean())
    return FaultEvidence(row.bearing, shaft, family, fault, kind, measured, lines, noise_db, rival)


def _nearest(peaks: Peaks, wanted: Floats, free: Flags) -> tuple[np.ndarray, Flags]:
    """The bin of the peak at each of these places, if there is one, and whether it may be read."""
    (among,) = np.nonzero(peaks.view == ENVELOPE)
    at, deviation = np.append(peaks.at[among], [np.inf]), np.append(peaks.deviation[among], [1])
    off = np.square(wanted[:, None] - at) / (deviation**2 + np.square(JITTER * wanted[:, None]))
    nearest, met = off.argmin(axis=1), off.min(axis=1) < 2.5**2
    readable = (~met | np.append(free[among], True)[nearest]) & (wanted > 0) & (wanted < peaks.bins)
    bins = np.rint(np.where(met, at[nearest], wanted)).astype(np.intp)
    return bins.clip(0, peaks.bins - 1), readable


def _stranger_db(search: Search, family: Family, left: Flags, noise_db: float) -> float:
    """The strongest family of a like rate among the peaks that no row of the machine owns."""
    peaks, rates = search.peaks, search.rates
    like = (rates > family.rate / 3) & (rates < 2 * family.rate)
    numbers = np.rint(peaks.at / rates[like, None]).astype(np.intp)
    weights = _BY_NUMBER.take(numbers, mode="clip") * (search.series.bumps[like] > 1)
    heights_db = np.maximum(peaks.db - noise_db, 0) * (left & (peaks.view == ENVELOPE))
    return float((weights @ heights_db).max(initial=0))


def _side_by_side(found: list[FaultEvidence]) -> list[FaultEvidence]:
    """With the features that set one defect against the others."""
    for n, each in enumerate(found):
        features = each.features
        own = {other.kind: other for other in found if other.bearing == each.bearing}
        cage, ball = own.get("cage") or own.get(CAGE_MODULATION), own.get("ball")
        # The two races' orders add up to a whole number, so far sidebands of one fall on the
        # other's line and on its sidebands. After the one, those speak against the other.
        race = own.get({"inner": "outer", "outer": "inner"}.get(each.kind, ""))
        echo = race in found[:n] and race is not None and race.features["flat_db"] > 2.5
        features["lattice_db"] = features["sidebands_db"] * echo
        features["sidebands_db"] *= not echo
        # A damaged ball rides round with the cage, and may show most at the cage's rate.
        features["cage_db"] = cage.features["flat_db"] if cage and each is ball else 0.0
        swell = ball and each.kind == CAGE_MODULATION
        features["spin_db"] = ball.features["first_db"] if ball and swell else 0.0
        features |= {f"is_{kind}": float(kind == each.kind) for kind in _KINDS}

    def plainest(each: FaultEvidence) -> FaultEvidence:
        """Of a ball's own family and its swell. A sound cage swells a little too."""
        alike = [o for o in found if (o.bearing, o.fault) == (each.bearing, each.fault)]
        return max(alike, key=lambda o: o.features["flat_db"] / (1 + (o.kind == CAGE_MODULATION)))

    found = [each for each in found if plainest(each) is each]
    # A worn or rough bearing ticks a little at every rate, and a flaw at its own.
    for each in found:
        others = (o.features for o in found if o is not each and not o.features["mains_db"])
        rival_db = max((other["flat_db"] for other in others), default=0.0)
        standing = min((each.features["flat_db"] + 1) / (rival_db + 1), 1)
        each.features.update(rival_db=rival_db, standing=standing)
    return found
