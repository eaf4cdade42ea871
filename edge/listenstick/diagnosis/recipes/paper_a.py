"""Paper A's features: what SSVD keeps of a short frame, split by VMD, as three entropies."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.recipes.voting import frames
from listenstick.dsp import ssvd, vmd
from listenstick.dsp.enhancement import impulsive_modes
from listenstick.dsp.entropy import energy_entropy, power_spectrum_entropy, singular_value_entropy

FEATURES = ("energy_entropy", "singular_value_entropy", "power_spectrum_entropy")


def denoised(frame: Floats, settings: Settings) -> Floats:
    """What SSVD keeps. A sensor's offset would take the first singular value, and a mode."""
    rows = min(settings.ssvd_rows, frame.size // 2)
    rank = settings.ssvd_rank
    centred = frame.astype(np.float64) - frame.mean(dtype=np.float64)
    return ssvd(centred, rows=rows, rank=rank if isinstance(rank, str) else min(rank, rows)).kept


def frame_features(channels: Floats, settings: Settings) -> Floats:
    rows = []
    for frame in frames(channels, settings):
        found = vmd(denoised(frame, settings), k=settings.k, alpha=settings.alpha)
        chosen = impulsive_modes(found, above=settings.lowest_mode_hz / settings.rate_hz)
        rows.append(
            [
                energy_entropy(found.modes),
                singular_value_entropy(found.modes),
                power_spectrum_entropy(found.modes[chosen].sum(axis=0)),
            ]
        )
    return np.array(rows)
