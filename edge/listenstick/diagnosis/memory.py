"""The memory that one sensor's analysis takes, so that what would not fit is refused beforehand.

A slow shaft makes the window long, and a fast one beside it makes the spectra wide as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from listenstick.diagnosis.analyser import averaged_windows
from listenstick.diagnosis.measure.peaks import PADDING
from listenstick.diagnosis.measure.windows import top_hz_of
from listenstick.diagnosis.metadata import USABLE_BAND, Metadata
from listenstick.errors import InputError
from listenstick.machine.bearing import Bearing

MOST_LIVE_MB = 170  # with the program's own, under 300: a Zero 2 W can spare that
MOST_DESK_MB = 2000

# Fitted to the peak resident memory; `listenstick-lab bench pipeline` measures it at the limits.
_BYTES_PER_SAMPLE = 46  # of each channel, and of one more for the search for repeats
_BYTES_PER_EXAMINED_SAMPLE = 50  # at the model's rate
_HELD_SHARE = 0.4  # of those two, which is still held while the spectra are searched
_BYTES_PER_BIN = 1500  # of the spectra that are being searched
_BYTES_PER_KEPT_BIN = 60  # of each window that is kept for an average


@dataclass(frozen=True)
class Workload:
    bearings: Sequence[Bearing]
    metadata: Metadata
    window_s: float
    signals: int  # the channel, or all the beams, that may be examined
    live: bool

    def megabytes(self, seconds: float, rate_hz: float, channels: int) -> float:
        """For windows of this length."""
        model_hz = self.metadata.settings.rate_hz
        samples = seconds * max(rate_hz, model_hz) * (channels + 1)
        sound = samples * _BYTES_PER_SAMPLE + seconds * model_hz * _BYTES_PER_EXAMINED_SAMPLE
        top_hz = 0.0 if self.metadata.votes else max(map(top_hz_of, self.bearings), default=0.0)
        bins = PADDING * seconds * min(top_hz, USABLE_BAND * model_hz / 2)
        bins *= 1 + any(each.machine_type.fed for each in self.bearings)  # it has twice the rows
        kept = self.signals * averaged_windows(self.window_s)
        search = _HELD_SHARE * sound + bins * _BYTES_PER_BIN
        return (max(sound, search) + bins * kept * _BYTES_PER_KEPT_BIN) / 1e6

    def check(self, *, heard_s: float, rate_hz: float, channels: int) -> None:
        """A live sensor will fill its window. A recording may end first."""
        seconds = self.window_s if self.live else min(self.window_s, heard_s)
        most_mb = MOST_LIVE_MB if self.live else MOST_DESK_MB
        if (needed_mb := self.megabytes(seconds, rate_hz, channels)) <= most_mb:
            return
        rpms = [rpm for each in self.bearings for rpm in (each.rpm, each.top_rpm) if rpm]
        speeds = " to ".join(f"{rpm:g}" for rpm in sorted({min(rpms), max(rpms)})) if rpms else ""
        remedies = {
            "take one channel, at 16 kHz": self.megabytes(seconds, 0, 1) <= most_mb,
            "give some of the bearings another sensor": len(self.bearings) > 1,
            "record it, and use listenstick diagnose": self.live,
            "cut the recording into shorter ones": not self.live,
        }
        at, plural = f"at {speeds} rpm, " if speeds else "", "s" * (channels > 1)
        remedy = ", or ".join(text for text, helps in remedies.items() if helps)
        raise InputError(
            f"{at}a window of {seconds:.0f} s of {channels} channel{plural} at {rate_hz / 1000:g} "
            f"kHz needs {needed_mb:.0f} MB of memory, and the limit is {most_mb}; {remedy}"
        )
