"""The default recipe: an SVM scores each fault on the evidence at the bearing's orders."""

from collections import deque
from collections.abc import Sequence
from functools import cache, partial

from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.averaging import averaged_spectra, same_axis
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.score.features import KNOWN_FEATURES
from listenstick.diagnosis.score.findings import examine
from listenstick.diagnosis.score.shafts import still_heard
from listenstick.errors import InputError
from listenstick.examination import Deferred, Examination
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause

_AVERAGE_EVERY = 4  # windows; an average changes slowly, and costs half as much as a window


class OrdersRecipe:
    """Examines one signal's bearings at their orders, window by window and in an average."""

    def __init__(
        self, bearings: Sequence[Bearing], others: Sequence[Bearing], model: Model, *, kept: int
    ) -> None:
        if not set(model.metadata.features) <= set(KNOWN_FEATURES):
            raise InputError("the model needs features that this listenstick lacks; upgrade it")
        self._examine = partial(
            examine, bearings=[*bearings, *others], model=model, reported=len(bearings)
        )
        self._recent: deque[tuple[Spectra, Deferred]] = deque(maxlen=kept)
        self._reported = len(bearings)
        self._rest = 0  # windows since the average was last consulted and had nothing to add
        self._heard_hz: dict[str, float] = {}  # by bearing, while its shaft goes on being heard

    def reset(self) -> None:
        self._recent.clear()
        self._heard_hz.clear()

    def window(self, heard: Measurement) -> Deferred:
        spectra = heard.spectra
        if self._recent and not same_axis(self._recent[-1][0], spectra):
            self.reset()
        found = cache(lambda: [self._followed(each, spectra) for each in self._examine(spectra)])
        self._recent.append((spectra, found))
        return found

    def average(self, windows: int, *, quiet_only: bool = False) -> list[Examination]:
        latest = list(self._recent)[-windows:]
        last = latest[-1][1]
        if quiet_only:
            self._rest = (self._rest + 1) % _AVERAGE_EVERY
            if self._rest:
                return last()

        @cache  # most often every bearing chooses the same windows
        def examined(chosen: tuple[int, ...]) -> list[Examination]:
            if len(chosen) < 2:
                return latest[chosen[0]][1]() if chosen else last()
            average = averaged_spectra([latest[at][0] for at in chosen])
            return self._examine(average)

        made = []
        for n in range(self._reported):
            chosen = tuple(
                at
                for at, (spectra, alone) in enumerate(latest)
                if not spectra.fast_drift_per_s
                and (not quiet_only or _as_quiet(alone()[n], last()[n]))
            )
            made.append(found := examined(chosen)[n])
            if found.speed and found.speed.measured:
                self._heard_hz[found.bearing.name] = found.speed.shaft_hz
            if quiet_only and found.findings and not _as_quiet(found, last()[n]):
                self._rest = -1
        return made

    def _followed(self, found: Examination, spectra: Spectra) -> Examination:
        """It takes more to find a shaft's lines than to go on hearing them."""
        name = found.bearing.name
        heard_hz = self._heard_hz.pop(name, None)
        if found.speed and found.speed.measured:
            self._heard_hz[name] = found.speed.shaft_hz
        elif heard_hz and still_heard(spectra.peaks, heard_hz):
            self._heard_hz[name] = heard_hz
            return found.without(Cause.NOT_HEARD_RUNNING)
        return found


def _as_quiet(one: Examination, last: Examination) -> bool:
    """No fault named. Other impacts count only while they go on, or one odd window would echo."""
    named = any(finding.fault for finding in one.findings)
    return not named and bool(one.findings) == bool(last.findings)
