"""The evidence for each matched family, as the classifier's features.

Model files name these, so a released name never changes its meaning. New evidence gets a new name.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.matching import WORTH_CLAIMING_DB, Match, Matching
from listenstick.diagnosis.spectra import PADDING
from listenstick.diagnosis.unowned import family_grid
from listenstick.examination import Speed
from listenstick.machine.bearing import FAULTS
from listenstick.results import Line

_FRACTIONS = np.tril(np.arange(1, 8) / np.arange(2, 9)[:, None])  # 1/2; 1/3, 2/3; and so on
_RACES = {"inner", "outer"}
_VISIBLE_DB = 1.0
# A family with less is not shown to the classifier. In one window, chance alone gives the second
# share of the height that noise reaches.
_FAINTEST_DB, _CHANCE_SHARE = 1.0, 0.3
_SOFT_DB = 7.5  # even a jittery click's first eight harmonics average within this of the tallest
CAGE_MODULATION = "rubbing"  # a rough ball, heard at the rate at which the cage carries it round
_KINDS = (*FAULTS, CAGE_MODULATION)

# Past these the evidence is as good as it gets. An RBF kernel knows nothing outside its
# training data, so a fault louder than any simulated one must not land there.
_LIMITS = {"resolution": (0, 0.06), "slip": (0, 5), "speed_margin": (-6, 20)}
_DB_LIMIT = 22.0

# What a new model is trained on. Models store these names: `stranger_db` is the strongest
# unidentified family, and `standing` a family's height as a share of its tallest rival's.
FEATURES = (
    "first_db", "second_db", "higher_db", "flat_db", "bands", "smeared_db",
    "sidebands_db", "cage_db", "spin_db", "slip", "shaft_db", "mains_db",
    "lattice_db", "parent_db", "stranger_db", "rival_db", "standing",
    "noise", "resolution",
    "energy_entropy", "singular_value_entropy", "power_spectrum_entropy",
    *(f"is_{kind}" for kind in _KINDS),
)  # fmt: skip
# With these a model would rule on who owns a family, which is the matcher's work.
KNOWN_FEATURES = (*FEATURES, "hidden", "speed_margin")


@dataclass(frozen=True)
class FaultEvidence:
    match: Match
    fault: str
    kind: str  # its row's pattern, or CAGE_MODULATION
    features: dict[str, float]

    @property
    def rate_hz(self) -> float:
        return self.match.fundamental * self.match.residual.spectra.bin_hz

    @property
    def lines(self) -> tuple[Line, ...]:
        bins = self.match.fundamental * harmonics.HARMONICS
        heights = harmonics.at(self.match.residual.db, bins).max(axis=0)
        return tuple(_line(self, n) for n, db in enumerate(heights, start=1) if db > _VISIBLE_DB)

    @property
    def height_db(self) -> float:
        return self.features["flat_db"] + self.features["sidebands_db"]

    @property
    def beyond_chance(self) -> bool:
        gate_db = harmonics.gate_db(self.match.residual.spectra.windows)
        return self.height_db > max(_FAINTEST_DB, _CHANCE_SHARE * gate_db)

    def bears_out(self, faults: Collection[str]) -> bool:
        """Whether a bearing with these faults would rightly give this evidence."""
        at_cage_rate = self.kind in ("cage", CAGE_MODULATION)
        return self.fault in faults or (at_cage_rate and ("ball" in faults or "cage" in faults))


def gather(matching: Matching, speeds: Sequence[Speed | None]) -> list[FaultEvidence]:
    """The evidence for each family that has left a trace, strongest first."""
    found: list[FaultEvidence] = []
    for number in dict.fromkeys(match.bearing for match in matching.matches):
        found += _of_one_bearing([m for m in matching.matches if m.bearing == number])
    found.sort(key=lambda each: next(n for n, m in enumerate(matching.matches) if m is each.match))
    spectra, left = matching.left.spectra, matching.left.whitened_db
    for evidence in found:
        match, features = evidence.match, evidence.features
        grid = family_grid(matching.left, match.shaft)
        grid = grid[(grid > match.fundamental / 3) & (grid < 2 * match.fundamental)]
        # A worn or rough bearing ticks a little at every rate, and a flaw at its own.
        rival_db = max(
            (other.features["flat_db"] for other in found if _competes(other.match, match)),
            default=0.0,
        )
        speed = speeds[match.bearing]
        assert speed
        features.update(
            stranger_db=float(
                harmonics.harmonic_sum(left, grid).max(initial=0) / harmonics.WEIGHTS.sum()
            ),
            rival_db=rival_db,
            standing=min((features["flat_db"] + 1) / (rival_db + 1), 1),
            speed_margin=speed.margin,
            noise=spectra.windows**-0.5,
            resolution=PADDING / match.shaft,
            energy_entropy=spectra.entropies[0],
            singular_value_entropy=spectra.entropies[1],
            power_spectrum_entropy=spectra.entropies[2],
            **{f"is_{kind}": float(kind == evidence.kind) for kind in _KINDS},
        )
    return [evidence for evidence in found if evidence.height_db > 0]


def _competes(other: Match, match: Match) -> bool:
    """Whether it is another family, and one that says something of a bearing."""
    return abs(other.fundamental - match.fundamental) >= PADDING and not other.on_mains


def _of_one_bearing(matches: Sequence[Match]) -> list[FaultEvidence]:
    *_, cage = matches
    found: list[FaultEvidence] = []
    races: set[str] = set()
    for match in matches:
        features, pattern = _family_features(match), str(match.row.pattern)
        # A damaged ball rides round with the cage, and may show most at the cage's rate.
        features["cage_db"] = match.cage_db if pattern == "ball" else 0.0
        # The two races' orders add up to a whole number, so far sidebands of one fall on the
        # other's line and on its sidebands. After the one, those speak against the other.
        echo = pattern in _RACES and bool(races - {pattern})
        features["lattice_db"] = features["sidebands_db"] * echo
        features["sidebands_db"] *= not echo
        found.append(FaultEvidence(match, match.row.label, pattern, features))
        if pattern in _RACES and match.mean_db > WORTH_CLAIMING_DB:
            races.add(pattern)
    return _as_rough_ball(found) if _is_soft(cage) else found


def feature_row(evidence: FaultEvidence, names: Sequence[str] = FEATURES) -> Floats:
    """The classifier's input. A decibel matters less the higher a line already stands."""
    row = []
    for name in names:
        value = evidence.features[name]
        low, high = _LIMITS.get(name, (0, _DB_LIMIT))
        value = min(max(value, low), high)
        row.append(math.log1p(value / 3) if name.endswith("_db") else value)
    return np.array(row, np.float32)


def _is_soft(match: Match) -> bool:
    """Whether a family is that of a swell, which has few harmonics, and not of a click."""
    residual, bins = match.residual, match.fundamental * np.arange(1, 9)
    heights = harmonics.at(residual.db[residual.raw_rows :], bins).max(axis=0)
    return bool(
        heights.sum() < harmonics.at(residual.free, bins).sum() * (heights.max() - _SOFT_DB)
    )


def _as_rough_ball(found: list[FaultEvidence]) -> list[FaultEvidence]:
    """A broken cage clicks. What swells at its rate is a ball that it carries through the load."""
    *others, modulated = found
    ball = next(evidence for evidence in others if evidence.fault == "ball")
    if modulated.features["flat_db"] <= 2 * ball.features["flat_db"]:
        return others
    modulated.features["spin_db"] = ball.features["first_db"]  # a neighbour leaves none
    modulated = replace(modulated, fault="ball", kind=CAGE_MODULATION)
    return [*(evidence for evidence in others if evidence is not ball), modulated]


def _family_features(match: Match) -> dict[str, float]:
    residual = match.residual
    bins = match.fundamental * harmonics.HARMONICS
    weights = harmonics.WEIGHTS / harmonics.WEIGHTS.sum()
    heights = harmonics.at(residual.db, bins)  # spectra × harmonics
    by_band = heights @ weights
    whole_db = (harmonics.at(residual.all_db, bins) @ weights)[residual.raw_rows :].max()
    each = residual.best(heights)
    sidebands = harmonics.sideband_bins(np.array(match.fundamental), np.array(match.spacing))
    paired = harmonics.paired(harmonics.at(residual.db, sidebands))
    parents = harmonics.at(
        residual.sharp_db[residual.raw_rows :], match.fundamental * _FRACTIONS
    ).max(axis=0)
    features = {
        "first_db": each[0],
        "second_db": each[1],
        "higher_db": each[2:].mean(),
        "flat_db": by_band[residual.raw_rows :].max(),
        "smeared_db": residual.best(harmonics.at(residual.smeared_db, bins) @ weights),
        "sidebands_db": paired[residual.raw_rows :].max(),
        "spin_db": 0.0,
        # The family's full height, where it lies under the shaft's lines or on the mains' own.
        "shaft_db": whole_db * bool(match.under and not match.under_mains),
        "mains_db": whole_db * match.on_mains,
        "bands": np.minimum(by_band / 3, 1).mean(),
        "slip": abs(match.fundamental / match.expected - 1) / match.row.tolerance,
        "hidden": 1 - harmonics.at(residual.free, match.expected * harmonics.HARMONICS) @ weights,
        # The family may be every n-th line of a slower one.
        "parent_db": (parents.sum(axis=1) / np.count_nonzero(_FRACTIONS, axis=1)).max(),
    }
    return {name: float(value) for name, value in features.items()}


def _line(evidence: FaultEvidence, harmonic: int) -> Line:
    match, residual = evidence.match, evidence.match.residual
    centre = round(harmonic * match.fundamental)
    low = max(centre - PADDING, 0)
    heights = residual.ratio[:, low : centre + PADDING + 1].max(axis=0)
    return Line(
        fault=evidence.fault,
        harmonic=harmonic,
        expected_hz=round(harmonic * match.theory * match.shaft * residual.spectra.bin_hz, 2),
        found_hz=round((low + int(heights.argmax())) * residual.spectra.bin_hz, 2),
        db=round(10 * float(np.log10(heights.max())), 1),
    )
