"""How impulsive a sound is, whether or not its impacts keep time."""

from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp import fourier
from listenstick.dsp.levelling import prewhitened

# Over the kurtosis of Gaussian noise. Sound bearings reach 3 dB on an accelerometer, and few
# listeners would doubt that something knocks at 6.
PLAIN_DB = 4.5
_EVEN_DB = 1.5
_FRAME_S = 0.5
# Of the frames, for lasting and for frequent impacts. A voice, a valve or a hammer is in fewer.
_SHARES = np.array([0.75, 0.5])
_EDGES = np.array([0.1, 0.32, 0.64, 1.0])  # as shares of the band; under the first is rumble
_FLOOR_HZ = 50.0
_TONE_CEILING = 8.0


@dataclass(frozen=True, order=True)
class Impulsiveness:
    """The envelope's kurtosis over that of Gaussian noise, in the band where it is highest."""

    lasting_db: float = 0.0  # that most frames reach
    frequent_db: float = 0.0  # that half of them reach
    whole_db: float = 0.0  # of the whole window, which its few loudest blows rule

    @property
    def plain(self) -> bool:
        return self.lasting_db >= PLAIN_DB

    @property
    def frequent(self) -> bool:
        return self.frequent_db >= PLAIN_DB

    @property
    def even(self) -> bool:
        """Whether the impacts are of like force, as a machine's are, and not stray cracks."""
        return self.whole_db - self.lasting_db < _EVEN_DB


def impulsiveness(x: Floats, *, rate_hz: float, band_hz: float, shaft_hz: float) -> Impulsiveness:
    x = x[: fourier.prev_fast_len(x.size)]
    seconds = x.size / rate_hz
    spectrum = fourier.rfft(x, bins=round(band_hz * seconds))
    spectrum = prewhitened(spectrum, width=round(_FLOOR_HZ * seconds), ceiling=_TONE_CEILING)
    frames = max(int(seconds / max(_FRAME_S, 2 / shaft_hz)), 1)
    found = [Impulsiveness()]
    for band in np.split(spectrum, np.rint(spectrum.size * _EDGES).astype(np.intp))[1:-1]:
        power = np.square(
            np.abs(fourier.ifft(band, fourier.next_fast_len(band.size))), dtype=np.float64
        )
        # The transform joins the window's ends, and the step there would pass for a blow.
        power = power[power.size // 100 : -power.size // 100] + 1e-30
        by_frame = _kurtosis_db(power[: power.size // frames * frames].reshape(frames, -1))
        lasting_db, frequent_db = np.sort(by_frame)[((1 - _SHARES) * frames).astype(int)].tolist()
        found.append(Impulsiveness(lasting_db, frequent_db, float(_kurtosis_db(power))))
    return replace(max(found), frequent_db=max(each.frequent_db for each in found))


def _kurtosis_db(power: Floats) -> Floats:
    db: Floats = 10 * np.log10(np.square(power).mean(axis=-1) / power.mean(axis=-1) ** 2 / 2)
    return db
