"""How impulsive a sound is, whether or not its impacts keep time."""

from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.dsp import fourier

# Over the kurtosis of Gaussian noise. Sound bearings reach 3 dB on an accelerometer, and few
# listeners would doubt that something knocks at 6.
IMPULSIVE_DB = 4.5
ROUGH_DB = 0.5  # steady noise stays under it, and the finest feed that swells passes it
_EVEN_DB = 1.5  # by which a few loud blows may raise the whole window over most of its frames
_FRAME_S = 0.6  # or four turns; each half holds an impact of any part, and few a valve's click
# Independent samples in a moment, and by how much the quietest quarter of those spreads in noise.
_MOMENT_SAMPLES, _STEADY_LULLS_DB = 20, 1.5
_FILLED_DB = 0.4  # of spread beyond that; blows that make it have raised the lulls by some 2 dB
_EDGES = np.array([0.1, 0.32, 0.64, 1.0])  # as shares of the band; under the first is rumble


@dataclass(frozen=True, order=True)
class Impulsiveness:
    """The envelope's kurtosis over that of Gaussian noise, in the band where it is highest."""

    lasting_db: float = 0.0  # that three half frames in four reach; a voice or a hammer does not
    frequent_db: float = 0.0  # that half of the frames reach
    whole_db: float = 0.0  # of the whole window, which its few loudest blows rule
    # By which its quietest moments differ more than noise's do. Where blows die away before the
    # next, those moments are the machine's own steady sound, and this is nothing.
    lulls_spread_db: float = 0.0
    lulls_depth_db: float = 0.0  # by which its quietest quarter lies under its mean power

    @property
    def lasting(self) -> bool:
        return self.lasting_db >= IMPULSIVE_DB

    @property
    def frequent(self) -> bool:
        return self.frequent_db >= IMPULSIVE_DB

    @property
    def rough(self) -> bool:
        """Whether the sound swells or crackles at all, as under the finest feed."""
        return self.lasting_db >= ROUGH_DB

    @property
    def masking(self) -> bool:
        """Whether the blows fill even the lulls. A bearing's own ticks are rough, but do not."""
        return self.lulls_spread_db >= _FILLED_DB

    def frequent_without(self, share: float) -> bool:
        """Whether they would still be, with this share of the excess kurtosis taken away."""
        excess = (1 - share) * (10 ** (self.frequent_db / 10) - 1)
        return bool(1 + excess >= 10 ** (IMPULSIVE_DB / 10))

    @property
    def even(self) -> bool:
        """Whether the impacts are of like force, as a machine's are, and not stray cracks."""
        return self.whole_db - self.lasting_db < _EVEN_DB


def impulsiveness(
    whitened: Complexes, *, seconds: float, shaft_hz: float, rattles: bool
) -> Impulsiveness:
    """From a window's pre-whitened spectrum, in bands wide enough to keep each impact short.

    Only a machine that `rattles` has lulls to measure.
    """
    count = max(int(seconds / max(_FRAME_S, 4 / shaft_hz)), 1)
    found, lulls = [Impulsiveness()], []
    for band in np.split(whitened, np.rint(whitened.size * _EDGES).astype(np.intp))[1:-1]:
        power = np.square(np.abs(fourier.ifft(band, fourier.next_fast_len(band.size, real=True))))
        # The transform joins the window's ends, and the step there would pass for a blow.
        power = power[power.size // 100 : -power.size // 100]
        frames = power[: power.size // (2 * count) * 2 * count].reshape(count, -1)
        levels_db = (
            np.sort(kurtosis_db(frames.reshape(2 * count, -1)))[count // 2],
            np.sort(kurtosis_db(frames))[count // 2],
            kurtosis_db(power),
        )
        found.append(Impulsiveness(*map(float, levels_db)))
        if rattles:
            lulls.append(_lulls(power))
    highest = replace(max(found), frequent_db=max(each.frequent_db for each in found))
    if not rattles:
        return highest
    spread_db, depth_db = (10 * np.log10(lulls)).mean(axis=0).tolist()
    return replace(highest, lulls_spread_db=spread_db - _STEADY_LULLS_DB, lulls_depth_db=depth_db)


def _lulls(power: Floats) -> tuple[float, float]:
    """Their spread and their depth, as ratios."""
    moments = np.sort(np.add.reduceat(power, np.arange(0, power.size, _MOMENT_SAMPLES))) + 1e-30
    quiet = moments[moments.size // 4]
    return quiet / moments[moments.size // 50], moments.mean() / quiet


def kurtosis_db(power: Floats) -> Floats:
    """Of each row of squared envelopes, over that of Gaussian noise."""
    shares = power / (power.sum(axis=-1, keepdims=True) + 1e-30)
    db: Floats = 10 * np.log10(np.vecdot(shares, shares) * (power.shape[-1] / 2) + 1e-30)
    return db
