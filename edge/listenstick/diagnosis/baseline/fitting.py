"""One condition of a baseline, from the signatures of windows at one speed and load."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.baseline.comparison import compare
from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.baseline.lines import lasting_lines
from listenstick.diagnosis.measure.signature import Signature
from listenstick.examination import Extent

_FEWEST_FOR_SPREAD = 5  # windows; among fewer, one stray sound would widen what counts as usual
_MAD_TO_DEVIATION = 1.4826  # a normal variable's deviation, over its median absolute deviation


def steady_condition(
    pieces: Sequence[Signature],
    seconds: float,
    rpm: Sequence[float],
    found_hz: Sequence[float] = (),
    *,
    fed: bool = False,
) -> tuple[Condition, float]:
    """Fitted twice, the second time without what departs from the first. And the share left out."""
    rough = _fit(pieces, seconds, rpm, found_hz)
    if fed:  # no sound of its feed is a stray
        return rough, 0.0
    kept = [piece for piece in pieces if compare(piece, [rough]).departure.extent is Extent.WITHIN]
    if len(kept) in (0, len(pieces)):
        return rough, 0.0
    share = len(kept) / len(pieces)
    return _fit(kept, share * seconds, rpm, found_hz), 1 - share


def _fit(
    pieces: Sequence[Signature], seconds: float, rpm: Sequence[float], found_hz: Sequence[float]
) -> Condition:
    levels_db = _levels_db(pieces)
    struck = [piece.impulsiveness_db for piece in pieces if piece.impulsiveness_db is not None]
    impulsiveness_db = _common(struck or [np.zeros(0)])
    spectra = [piece.spectra for piece in pieces if piece.spectra]
    impacts_db = [each.impulsiveness.lasting_db for each in spectra]
    spatial = [piece.cross_spectra for piece in pieces if piece.cross_spectra is not None]
    ends = [piece.ends for piece in pieces if piece.ends]
    tones_db = _common([each.tones_db for each in ends] or [np.zeros(0)])
    treble_db = _common([each.treble_db for each in ends] or [np.zeros(0)])
    return Condition(
        learned=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(float(seconds), 2),
        rpm=_rounded(np.array(rpm)),
        levels_db=_rounded(_typical(levels_db)),
        levels_spread_db=_rounded(_spread(levels_db)),
        impulsiveness_db=_rounded(_typical(impulsiveness_db)),
        impulsiveness_spread_db=_rounded(_spread(impulsiveness_db)),
        envelope=lasting_lines(spectra, found_hz) if spectra else None,
        impacts_db=round(float(np.median(impacts_db)), 2) if impacts_db else None,
        cross_spectra=_significant(np.median(spatial, axis=0)) if spatial else None,
        tones_db=_rounded(_typical(tones_db)),
        tones_spread_db=_rounded(_spread(tones_db)),
        treble_db=_rounded(_typical(treble_db)),
        treble_spread_db=_rounded(_spread(treble_db)),
    )


def typical_levels_db(pieces: Sequence[Signature]) -> Floats:
    return _typical(_levels_db(pieces))


def _levels_db(pieces: Sequence[Signature]) -> Floats:
    return _common([piece.levels_db[0] for piece in pieces])


def _common(rows: Sequence[Floats]) -> Floats:
    """Stacked, in the bands that all of them have."""
    bands = min(map(len, rows))
    return np.stack([row[:bands] for row in rows])


def _typical(rows: Floats) -> Floats:
    """The median; of two, the lower, since a stray noise only ever adds."""
    typical: Floats = np.quantile(rows, 0.5, axis=0, method="lower")
    return typical


def _spread(rows: Floats) -> Floats:
    deviations = np.abs(rows - np.median(rows, axis=0)) * (len(rows) >= _FEWEST_FOR_SPREAD)
    spread: Floats = _MAD_TO_DEVIATION * np.median(deviations, axis=0)
    return spread


def _significant(values: Floats) -> tuple[float, ...]:
    return tuple(float(f"{value:.4g}") for value in values.ravel())


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(round(float(value), 2) for value in values)
