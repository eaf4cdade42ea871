"""Models whose classes are the user's labels: short frames vote, and unfamiliar ones abstain.

All sound is cut to the band of the narrowest training recording, so that a sample rate cannot be
learned as a label. That band is taken from the rate, as in training, so sound that fills less of it
is merely unfamiliar.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Protocol, cast

import numpy as np
from msgspec import structs

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.averaging import MOST_WINDOWS
from listenstick.diagnosis.metadata import USABLE_BAND, Familiar, RecipeName, Settings
from listenstick.diagnosis.model import Model
from listenstick.errors import InputError
from listenstick.examination import Deferred, Doubt, Examination, Votes
from listenstick.machine.bearing import HEALTHY, Bearing
from listenstick.results import Cause, Finding

RIPPLE = "ripple_"  # how the names of the features begin that recognise a machine

_MODULES = {"default": "texture", "paper-a": "paper_a", "paper-b": "paper_b"}
_CLEAR_SHARE = 0.8  # of the frames: a fault with this many votes is damage
_TOLERANCE = 0.98  # clocks differ, and resampling rounds


class FrameRecipe(Protocol):
    """What the module of a voting recipe holds."""

    FEATURES: tuple[str, ...]

    def frame_features(self, channels: Floats, settings: Settings) -> Floats:
        """Frames × FEATURES, from a window at the model's rate and at its true scale."""


def frame_recipe(name: RecipeName) -> FrameRecipe:
    # Imported on demand, so that the device holds only the recipe that it runs.
    return cast(FrameRecipe, import_module(f"{__package__}.{_MODULES[name]}"))


def frames(channels: Floats, settings: Settings) -> Floats:
    """Up to `most_frames` rows, spread evenly over the window, from the channels in turn."""
    size = min(settings.frame, channels.shape[-1])  # resampling may round a sample away
    count = min(channels.shape[-1] // size, settings.most_frames)
    starts = np.linspace(0, channels.shape[-1] - size, count).astype(np.intp)
    return np.stack([channels[n % len(channels), at : at + size] for n, at in enumerate(starts)])


def in_band(channels: Floats, settings: Settings) -> Floats:
    """The window without what lies above the band that the model was trained on."""
    if settings.band_hz is None:
        return channels
    from scipy import fft  # 25 MB that the default recipe does without

    spectrum = fft.dct(channels)  # unlike an FFT, it sees no step between the window's ends
    spectrum[:, round(2 * channels.shape[-1] * settings.band_hz / settings.rate_hz) :] = 0
    narrow: Floats = fft.idct(spectrum)
    return narrow


def window_features(recipe: RecipeName, channels: Floats, settings: Settings) -> Floats:
    features = frame_recipe(recipe).frame_features(in_band(channels, settings), settings)
    return np.asarray(features, np.float32)


def is_familiar(features: Floats, names: Sequence[str], familiar: Familiar) -> Flags:
    """Whether each row is near one example, both in its texture and in its floor's ripples."""
    examples, ripples = np.array(familiar.examples) / familiar.scale, ripple_columns(names)
    apart = (distances(row, examples, ripples) for row in features / familiar.scale)
    # False too for what is no number.
    return np.array([np.any((far <= familiar.reach) & (unlike <= 1)) for far, unlike in apart])


def ripple_columns(names: Sequence[str]) -> Flags:
    return np.array([name.startswith(RIPPLE) for name in names])


def distances(row: Floats, others: Floats, ripples: Flags) -> tuple[Floats, Floats]:
    """To each of the others: along the remaining features, and along the ripples if any."""
    squares = np.square(others - row)
    # The fourth power keeps a few features that are far out from being averaged away.
    far = np.square(squares[:, ~ripples]).mean(axis=1) ** 0.25
    return far, np.sqrt(squares[:, ripples].sum(axis=1) / max(ripples.sum(), 1))


def ballots(features: Floats, model: Model) -> Floats:
    """The votes for each label, and last the count of frames unlike any in training."""
    familiar, labels = model.metadata.familiar, model.metadata.labels
    assert familiar
    known = is_familiar(features, model.metadata.features, familiar)
    choices = np.full(len(features), len(labels))
    if known.any():
        choices[known] = model.scores(features[known]).argmax(axis=1)
    return np.bincount(choices, minlength=len(labels) + 1).astype(np.float64)


def tally(votes: Floats, model: Model, bearing: Bearing, coverage: float = 1.0) -> Examination:
    """What these `ballots` say of a bearing."""
    labels, majority, total = model.metadata.labels, model.metadata.threshold, int(votes.sum())
    scores = {label: round(float(n / total), 3) for label, n in zip(labels, votes, strict=False)}
    faulty = {label: share for label, share in scores.items() if label != HEALTHY}
    label = max(faulty, key=faulty.__getitem__)
    findings = tuple(Finding(f, strong=faulty[label] >= _CLEAR_SHARE) for f in label.split("+"))
    if scores.get(HEALTHY, 0) > majority:
        label, findings = HEALTHY, ()
    elif sum(faulty.values()) <= majority:
        cause = Cause.UNFAMILIAR if votes[-1] else Cause.SPLIT_VOTE
        doubt = Doubt(cause, {"count": votes[-1], "total": total})
        return Examination(bearing, doubts=(doubt,), scores=scores)
    counted = Votes(label, int(votes[labels.index(label)]), total, coverage)
    return Examination(bearing, findings, scores=scores, votes=counted)


class VotingRecipe:
    """Examines a signal by the votes of a window's frames, or of several windows'.

    A `live` one takes no more frames than a Pi can examine while the next window comes in.
    """

    def __init__(self, bearings: Sequence[Bearing], model: Model, *, live: bool = False) -> None:
        known = frame_recipe(model.metadata.recipe).FEATURES
        if not set(model.metadata.features) <= set(known):
            raise InputError("the model needs features that this listenstick lacks; upgrade it")
        self._bearings, self._model = bearings, model
        settings = self._settings = model.metadata.settings
        if live and settings.most_live_frames:
            self._settings = structs.replace(settings, most_frames=settings.most_live_frames)
        self._columns = [known.index(name) for name in model.metadata.features]
        self._recent: deque[tuple[Floats, Examination]] = deque(maxlen=MOST_WINDOWS)
        self._coverage = 1.0  # the share of a window that its frames cover

    def reset(self) -> None:
        self._recent.clear()

    def window(self, heard: Measurement) -> Deferred:
        metadata, settings = self._model.metadata, self._settings
        band_hz = USABLE_BAND * min(heard.rate_hz, settings.rate_hz)
        needed_hz = settings.band_hz or USABLE_BAND * settings.rate_hz
        votes: Floats = np.zeros(len(metadata.labels) + 1)
        if band_hz < _TOLERANCE * needed_hz:
            figures = {"band_hz": band_hz, "needed_hz": needed_hz}
            figures["needed_rate_hz"] = needed_hz / USABLE_BAND
            found = Examination(Bearing(), doubts=(Doubt(Cause.BAND_UNDER_MODEL, figures),))
        else:
            channels = heard.at_model_rate(levelled=False)
            features = window_features(metadata.recipe, channels, settings)
            votes = ballots(features[:, self._columns], self._model)
            self._coverage = len(features) * settings.frame / channels.shape[-1]
            found = tally(votes, self._model, Bearing(), self._coverage)
        self._recent.append((votes, found))
        return lambda: self._for_each(found)

    def average(self, windows: int, *, quiet_only: bool = False) -> list[Examination]:
        latest = list(self._recent)[-windows:]
        chosen = [votes for votes, found in latest if not (quiet_only and found.findings)]
        if not np.any(chosen):
            return self._for_each(latest[-1][1])
        return self._for_each(tally(np.sum(chosen, axis=0), self._model, Bearing(), self._coverage))

    def _for_each(self, found: Examination) -> list[Examination]:
        """A vote is on the whole sound, and so is the same for every bearing in it."""
        return [replace(found, bearing=bearing) for bearing in self._bearings]
