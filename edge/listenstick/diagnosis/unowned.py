"""What no row of the machine owns: an unidentified harmonic family, or plain impacts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.harmonics import (
    HARMONICS,
    SLOWEST_ORDER,
    ResidualSpectrum,
    at,
    gate_db,
    harmonic_sum,
    near_multiple,
    paired,
    search_grid,
    sideband_bins,
    slower_knock,
)
from listenstick.diagnosis.matching import Matching
from listenstick.diagnosis.spectra import PADDING
from listenstick.diagnosis.voices import Voice
from listenstick.machine.bearing import CAGE_ORDERS
from listenstick.machine.rows import BELT, MESH, OTHER_SHAFT, SHAFT, FrequencyRow

_POLES, _MOTOR_SLIP = np.array([1, 2, 4, 6, 8]), 0.05
_PLAIN_DB = 14.0  # over the floor, which three of a family's harmonics must pass
_SOME, _MOST = 0.25, 0.5  # of the envelope's power
_MOST_KNOCKS = 12  # in a turn
# A hint needs a family so tall that sidebands would show, and none over this share of it, in dB.
_HINT_DB, _HINT_SIDEBANDS = 12.0, 0.4
_FEWEST_STRIKES = 2.2  # in a turn, of any race or element


@dataclass(frozen=True)
class UnidentifiedFamily:
    """The strongest family of impacts that neither the shaft nor a motor explains."""

    rate_hz: float
    plain: bool
    bare: bool  # it plainly lacks sidebands, as a fixed flaw's family may and a moving one's never


@dataclass(frozen=True)
class Knocks:
    """Impacts in step with a shaft or a belt."""

    voice: Voice
    count: int  # in each turn
    rate_hz: float
    share: float  # of the envelope's power


def family_grid(residual: ResidualSpectrum, shaft: float) -> Floats:
    """The fundamentals that a family may have, beside a shaft at so many bins or zero."""
    return search_grid(max(SLOWEST_ORDER * shaft, 6 * PADDING), residual.bins.size / 3)


def is_plain(residual: ResidualSpectrum, fundamental: float, numbers: Floats = HARMONICS) -> bool:
    third_db = np.sort(at(residual.whitened_db, fundamental * numbers))[-3]
    return bool(third_db + gate_db(residual.spectra.windows) >= _PLAIN_DB)


def strongest_unidentified(
    residual: ResidualSpectrum, shafts: Sequence[float]
) -> UnidentifiedFamily:
    whitened, shaft = residual.whitened_db, min(shafts, default=0.0)
    grid = family_grid(residual, shaft)
    scores = harmonic_sum(whitened, grid)
    # A motor's field runs a little ahead of its shaft, and buzzes once for each pole.
    for buzz in np.outer(shafts, _POLES).ravel():
        low, high = np.searchsorted(grid, [0.998 * buzz, (1 + _MOTOR_SLIP) * buzz])
        scores[low:high] = 0
    fundamental = np.array(grid[scores.argmax()])
    if (slow := slower_knock(whitened, fundamental, shaft)) is not None:
        scores[near_multiple(grid, slow)] = 0
        fundamental = np.array(grid[scores.argmax()])
    return UnidentifiedFamily(
        rate_hz=float(fundamental * residual.spectra.bin_hz),
        plain=is_plain(residual, float(fundamental)),
        bare=len(set(shafts)) == 1 and _is_bare(whitened, fundamental, shaft),
    )


def unowned_impacts(matching: Matching) -> tuple[bool, Knocks | None]:
    """Whether there are frequent impacts that no row owns, and their rate if they are a shaft's.

    A row owns them if its lines hold most of the envelope's power. A shaft owns none: whatever
    knocks once a turn is loose, rubbing or broken. Nor does a belt.
    """
    residual = matching.unvoiced
    if not residual.spectra.impulsiveness.frequent:
        return False, None

    turning = [v for v in matching.voices if v.row.label in (SHAFT.label, OTHER_SHAFT, BELT)]

    def lines(wanted: Callable[[FrequencyRow], bool]) -> Flags:
        claims = [residual.claims[v] for v in matching.voices if v not in turning and wanted(v.row)]
        return np.asarray(np.any([np.zeros(residual.bins.size, bool), *claims], axis=0))

    # Knocks are sought in the pre-whitened spectra, since in a raw one harmless tones beat. For
    # that reason too, the raw ones do not speak for a mesh, which is nearly all tones.
    whitened, normal = residual.spectra.whitened, lines(lambda row: True)
    if _share(whitened, lines(lambda row: row.declared)) > _MOST:
        return False, None
    buzzing = _share(whitened, normal) > _MOST
    owned = buzzing or _share(residual.ratio, lines(lambda row: row.label != MESH)) > _MOST
    # What owns some impacts must not hide knocks, but beside it they must be plain by themselves.
    knocks = _knocks(residual, turning, whitened * ~normal, _MOST if buzzing else _SOME)
    if owned and not (knocks and is_once_a_turn(residual, knocks)):
        return False, None
    return True, knocks


def is_once_a_turn(residual: ResidualSpectrum, knocks: Knocks) -> bool:
    """As against vanes of uneven force, whose lines leave some of the first harmonics empty."""
    first = at(residual.spectra.tallest[1], knocks.voice.fundamental * HARMONICS[:3])
    return knocks.count == 1 and bool(first.min() >= 10 ** (_PLAIN_DB / 10))


def _knocks(
    residual: ResidualSpectrum, turning: Sequence[Voice], power: Floats, least: float
) -> Knocks | None:
    shares = {voice: _share(power, residual.claims[voice]) for voice in turning}
    if (most := max(shares.values(), default=0.0)) <= least:
        return None
    # A slow one's lines include those of any multiple of it.
    voice = max((v for v in turning if shares[v] > 0.95 * most), key=lambda v: v.fundamental)
    # Knocks that keep poor time spread most of their power between their lines.
    if most <= _MOST and not is_plain(residual.opened(voice, spacing=None), voice.fundamental):
        return None
    count = max(
        n
        for n in range(1, _MOST_KNOCKS + 1)
        if n == 1 or _share(power, near_multiple(residual.bins, n * voice.fundamental)) > 0.6 * most
    )
    return Knocks(voice, count, count * voice.fundamental * residual.spectra.bin_hz, most)


def _share(power: Floats, bins: Flags) -> float:
    """Of views × bins, in whichever view it is highest."""
    power = power[:, 2 * PADDING :]
    return float((power @ bins[2 * PADDING :] / (power.sum(axis=1) + 1e-30)).max())


def _is_bare(heights_db: Floats, fundamental: Floats, shaft: float) -> bool:
    """The converse would be no hint: many real outer races have sidebands as tall as an inner's."""
    spacings = np.r_[shaft, search_grid(CAGE_ORDERS[0] * shaft, CAGE_ORDERS[1] * shaft)]
    sidebands_db = paired(at(heights_db, sideband_bins(fundamental, spacings))).max()
    centre_db = at(heights_db, fundamental * HARMONICS[:2]).mean()
    struck = fundamental >= _FEWEST_STRIKES * shaft
    return bool(struck and centre_db >= _HINT_DB and sidebands_db < _HINT_SIDEBANDS * centre_db)
