"""Models whose classes are the user's labels: short frames vote, and strange ones abstain."""

from collections import deque
from dataclasses import replace
from importlib import import_module
from typing import Protocol, cast

import numpy as np
from msgspec import structs
from scipy import fft

from listenstick.arrays import Floats
from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.manifest import HEALTHY
from listenstick.diagnosis.metadata import USABLE_BAND, Familiar, RecipeName, Settings
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.recipes.default import MOST_WINDOWS
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.errors import InputError

_MODULES = {"default": "texture", "paper-a": "paper_a", "paper-b": "paper_b"}
_CLEAR_SHARE = 0.8  # of the frames: a fault with this many votes is damage
_NEARLY_ALL = 0.95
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
    spectrum = fft.dct(channels)  # unlike an FFT, it sees no step between the window's ends
    spectrum[:, round(2 * channels.shape[-1] * settings.band_hz / settings.rate_hz) :] = 0
    narrow: Floats = fft.idct(spectrum)
    return narrow


def window_features(recipe: RecipeName, channels: Floats, settings: Settings) -> Floats:
    features = frame_recipe(recipe).frame_features(in_band(channels, settings), settings)
    return np.asarray(features, np.float32)


def strangeness(features: Floats, familiar: Familiar) -> Floats:
    """Each row's distance from the nearest example, in units of the features' scales."""
    examples = np.array(familiar.examples) / familiar.scale
    return np.array([distances(row, examples).min() for row in features / familiar.scale])


def distances(row: Floats, others: Floats) -> Floats:
    # The fourth power keeps a few features that are far out from being averaged away.
    means: Floats = np.square(np.square(others - row)).mean(axis=1)
    return means**0.25


def ballots(features: Floats, model: Model) -> Floats:
    """The votes for each label, and last the count of frames unlike any in training."""
    familiar, labels = model.metadata.familiar, model.metadata.labels
    assert familiar
    known = strangeness(features, familiar) <= familiar.reach  # false too for what is no number
    choices = np.full(len(features), len(labels))
    if known.any():
        choices[known] = model.scores(features[known]).argmax(axis=1)
    return np.bincount(choices, minlength=len(labels) + 1).astype(np.float64)


def tally(votes: Floats, model: Model, name: str) -> Verdict:
    """The verdict that these `ballots` give on the bearing of this name."""
    labels, majority = model.metadata.labels, model.metadata.threshold
    shares = votes / votes.sum()
    scores = {label: round(float(s), 3) for label, s in zip(labels, shares, strict=False)}
    faulty = {label: share for label, share in scores.items() if label != HEALTHY}
    best = max(faulty, key=faulty.__getitem__)

    def like(label: str) -> str:
        count = f"{votes[labels.index(label)]:.0f} of {votes.sum():.0f} frames"
        return f"{count} sound like the recordings labelled {label}; the speed was not measured."

    faults: tuple[str, ...] = ()
    if scores.get(HEALTHY, 0) > majority:
        state, reason, advice = State.OK, like(HEALTHY), ""
    elif sum(faulty.values()) > majority:
        state = State.DAMAGE if faulty[best] >= _CLEAR_SHARE else State.WARNING
        reason, faults = like(best), tuple(best.split("+"))
        advice = f"Inspect the machine for what was found where {best} was recorded."
    else:
        state = State.UNKNOWN
        reason = (
            f"The sound is unlike anything that the model was trained on, in {votes[-1]:.0f} of "
            f"{votes.sum():.0f} frames."
            if votes[-1]
            else "The frames are split evenly between healthy and faulty."
        )
        advice = "Check the machine and the sensor; if both are sound, train on this sound too."
    return Verdict(name, state, reason, faults, advice=advice, scores=scores)


class Judge:
    """Judges one bearing by the votes of a window's frames, or of several windows'."""

    def __init__(self, bearing: Bearing, model: Model) -> None:
        known = frame_recipe(model.metadata.recipe).FEATURES
        if not set(model.metadata.features) <= set(known):
            raise InputError("the model needs features that this listenstick lacks; upgrade it")
        self.bearing = bearing
        self.model = model
        self._settings = model.metadata.settings
        self._columns = [known.index(name) for name in model.metadata.features]
        self._recent: deque[tuple[Floats, Verdict]] = deque(maxlen=MOST_WINDOWS)
        self._examined = 1.0  # the share of a window that its frames cover

    def reset(self) -> None:
        self._recent.clear()

    def keep_pace(self) -> None:
        """From now on, examine no more frames than a Pi can while the next window comes in."""
        if live := self._settings.most_live_frames:
            self._settings = structs.replace(self._settings, most_frames=live)

    def window(self, channels: Floats, *, band_hz: float) -> Verdict:
        metadata, name = self.model.metadata, self.bearing.name
        needed_hz = metadata.settings.band_hz or USABLE_BAND * metadata.settings.rate_hz
        votes: Floats = np.zeros(len(metadata.labels) + 1)
        if channels.shape[-1] < _TOLERANCE * metadata.settings.frame:
            verdict = Verdict(name, State.UNKNOWN, "Too short for one frame.")
        elif band_hz < _TOLERANCE * needed_hz:
            reason = f"The sound ends at {band_hz:.0f} Hz, and the model needs {needed_hz:.0f} Hz."
            advice = f"Record at {needed_hz / USABLE_BAND:.0f} Hz or more, or train at this rate."
            verdict = Verdict(name, State.UNKNOWN, reason, advice=advice)
        else:
            features = window_features(metadata.recipe, channels, self._settings)
            votes = ballots(features[:, self._columns], self.model)
            self._examined = len(features) * metadata.settings.frame / channels.shape[-1]
            verdict = self._verdict(votes)
        self._recent.append((votes, verdict))
        return verdict

    def together(self, windows: int, *, quiet_only: bool = False) -> Verdict:
        latest = list(self._recent)[-windows:]
        chosen = [votes for votes, verdict in latest if not (quiet_only and verdict.state.flagged)]
        if not np.any(chosen):
            return latest[-1][1]
        return self._verdict(np.sum(chosen, axis=0))

    def _verdict(self, votes: Floats) -> Verdict:
        verdict = tally(votes, self.model, self.bearing.name)
        if self._examined > _NEARLY_ALL:
            return verdict
        share = f"The frames cover {self._examined:.0%} of the audio."
        return replace(verdict, reason=f"{verdict.reason} {share}")
