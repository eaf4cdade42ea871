"""The default recipe: an SVM scores each fault on the evidence at the bearing's orders."""

import math
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.features import KNOWN_FEATURES
from listenstick.diagnosis.impacts import impulsiveness
from listenstick.diagnosis.metadata import Settings, Stage
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.naming import examine
from listenstick.diagnosis.spectra import (
    Spectra,
    averaged_spectra,
    measure,
    same_axis,
)
from listenstick.diagnosis.speed import FASTEST, still_heard
from listenstick.errors import InputError
from listenstick.examination import Examination
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause

TYPICAL_RPM = 1500.0  # sizes the window and the search where no speed is given

_AVERAGE_EVERY = 3  # windows; an average changes slowly, and costs half as much as a window


def window_spectra(
    channels: Floats,
    bearings: Sequence[Bearing],
    settings: Settings,
    *,
    band_hz: float,
    skipped: Collection[Stage] = (),
) -> Spectra:
    """The mean of the channels' spectra. Adding their samples could cancel the fault."""
    slowest_hz = min(bearing.rpm or TYPICAL_RPM for bearing in bearings) / 60
    shaft_hz = math.sqrt(slowest_hz * max(map(_fastest_hz, bearings)))
    top_hz = min(max(map(top_hz_of, bearings)), band_hz / 2)
    first, *others = [
        measure(x, settings, shaft_hz=shaft_hz, top_hz=top_hz, band_hz=band_hz, skipped=skipped)
        for x in channels
    ]
    means = {
        name: sum((getattr(other, name) for other in others), getattr(first, name)) / len(channels)
        for name in ("raw", "whitened", "tones", "entropies")
    }
    sharpest = max(
        impulsiveness(x, rate_hz=settings.rate_hz, band_hz=band_hz, shaft_hz=slowest_hz)
        for x in channels
    )
    return replace(first, impulsiveness=sharpest, **means)


def _fastest_hz(bearing: Bearing) -> float:
    return (bearing.top_rpm or bearing.rpm or TYPICAL_RPM) / 60


def top_hz_of(bearing: Bearing) -> float:
    highest = bearing.orders.highest if bearing.orders else 0
    return FASTEST * max(float(harmonics.HARMONICS[-1]) * highest + 1, 24) * _fastest_hz(bearing)


class OrdersRecipe:
    """Examines one signal's bearings at their orders, window by window and in an average."""

    def __init__(self, bearings: Sequence[Bearing], model: Model, *, kept: int) -> None:
        if not set(model.metadata.features) <= set(KNOWN_FEATURES):
            raise InputError("the model needs features that this listenstick lacks; upgrade it")
        self._bearings, self._model = bearings, model
        self._recent: deque[tuple[Spectra, list[Examination]]] = deque(maxlen=kept)
        self._rest = 0  # windows since the average was last consulted and had nothing to add
        self._heard_hz: dict[str, float] = {}  # by bearing, while its shaft goes on being heard

    def reset(self) -> None:
        self._recent.clear()
        self._heard_hz.clear()

    def window(self, channels: Floats, *, band_hz: float) -> list[Examination]:
        settings, skipped = self._model.metadata.settings, self._model.skipped
        spectra = window_spectra(
            channels, self._bearings, settings, band_hz=band_hz, skipped=skipped
        )
        if self._recent and not same_axis(self._recent[-1][0], spectra):
            self.reset()
        found = [
            self._followed(each, spectra) for each in examine(spectra, self._bearings, self._model)
        ]
        self._recent.append((spectra, found))
        return found

    def average(self, windows: int, *, quiet_only: bool = False) -> list[Examination]:
        latest = list(self._recent)[-windows:]
        lasts = latest[-1][1]
        if quiet_only:
            self._rest = (self._rest + 1) % _AVERAGE_EVERY
            if self._rest:
                return lasts

        @cache  # most often every bearing chooses the same windows
        def examined(chosen: tuple[int, ...]) -> list[Examination]:
            if len(chosen) < 2:
                return latest[chosen[0]][1] if chosen else lasts
            average = averaged_spectra([latest[at][0] for at in chosen])
            return examine(average, self._bearings, self._model)

        made = []
        for n, last in enumerate(lasts):
            chosen = tuple(
                at
                for at, (spectra, alone) in enumerate(latest)
                if not spectra.fast_drift_per_s and (not quiet_only or _as_quiet(alone[n], last))
            )
            made.append(found := examined(chosen)[n])
            if found.speed and found.speed.measured:
                self._heard_hz[found.bearing.name] = found.speed.shaft_hz
            if found.findings and not _as_quiet(found, last):
                self._rest = -1
        return made

    def _followed(self, found: Examination, spectra: Spectra) -> Examination:
        """It takes more to find a shaft's lines than to go on hearing them."""
        name = found.bearing.name
        heard_hz = self._heard_hz.pop(name, None)
        if found.speed and found.speed.measured:
            self._heard_hz[name] = found.speed.shaft_hz
        elif heard_hz and still_heard(spectra, heard_hz):
            self._heard_hz[name] = heard_hz
            return found.without(Cause.NOT_HEARD_RUNNING)
        return found


def _as_quiet(one: Examination, last: Examination) -> bool:
    """No fault named. Other impacts count only while they go on, or one odd window would echo."""
    named = any(finding.fault for finding in one.findings)
    return not named and bool(one.findings) == bool(last.findings)
