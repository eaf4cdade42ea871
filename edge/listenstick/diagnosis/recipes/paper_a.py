"""Paper A's features: what SSVD keeps of a short frame, split by VMD, as three entropies."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.recipes.voting import frames
from listenstick.dsp import vmd
from listenstick.dsp.enhancement import denoised, impulsive_modes
from listenstick.dsp.entropy import energy_entropy, power_spectrum_entropy, singular_value_entropy

FEATURES = ("energy_entropy", "singular_value_entropy", "power_spectrum_entropy")


def kept(frame: Floats, settings: Settings) -> Floats:
    """The frame as VMD gets it."""
    rows, rank = min(settings.ssvd_rows, frame.size // 2), settings.ssvd_rank
    rank = rank if isinstance(rank, str) else min(rank, rows)
    return denoised(frame, rows=rows, rank=rank, above=settings.lowest_mode_hz / settings.rate_hz)


def frame_features(channels: Floats, settings: Settings) -> Floats:
    rows = []
    for frame in frames(channels, settings):
        found = vmd(kept(frame, settings), k=settings.k, alpha=settings.alpha)
        chosen = impulsive_modes(found, above=settings.lowest_mode_hz / settings.rate_hz)
        rows.append(
            [
                energy_entropy(found.modes),
                singular_value_entropy(found.modes),
                power_spectrum_entropy(found.modes[chosen].sum(axis=0)),
            ]
        )
    return np.array(rows)
