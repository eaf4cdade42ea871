"""Paper B's features: eighteen of the weighted TVF-EMD, and eighteen after the FRFT filter.

The paper uses the filtered signal, which is nearly a sine whatever went in. So both routes are
measured, and the classifier keeps the one that did better in training.
"""

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.recipes.voting import frames
from listenstick.dsp import tvfemd
from listenstick.dsp.enhancement import weighted_sum
from listenstick.dsp.indicators import INDICATORS, indicators
from listenstick.dsp.narrowband import strongest_line

ROUTES = ("weighted", "filtered")
FEATURES = tuple(f"{route}_{name}" for route in ROUTES for name in INDICATORS)
DRIFT_REACH_PER_S = 0.01  # how far to either side of the model's drift the device searches


def frame_features(channels: Floats, settings: Settings) -> Floats:
    drifts = settings.drift_per_s - DRIFT_REACH_PER_S, settings.drift_per_s + DRIFT_REACH_PER_S
    rows = []
    for frame in frames(channels, settings):
        weighted = weighted_sum(tvfemd(frame))
        line = strongest_line(weighted, rate_hz=settings.rate_hz, drifts_per_s=drifts)
        rows.append(np.concatenate([indicators(weighted), indicators(line.filtered)]))
    return np.array(rows)
