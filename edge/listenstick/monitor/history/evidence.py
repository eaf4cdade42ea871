"""An alarm's clip and spectrum, as a row of the history."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile

from listenstick.results import (
    Spectrum,
)
from listenstick.sources.blocks import Block

_MOST_CHANNELS = 8  # FLAC's
_FASTEST_HZ = 655_350


@dataclass(frozen=True)
class AlarmEvidence:
    """What an alarm was raised on."""

    clip: Block | None = None  # at the level at which it was heard
    spectrum: Spectrum | None = None


def evidence_row(
    evidence: AlarmEvidence,
) -> tuple[float | None, float | None, bytes | None, bytes | None]:
    peak = bin_hz = levels = sound = None
    if spectrum := evidence.spectrum:
        bin_hz, levels = float(spectrum.bin_hz), spectrum.db.astype("<f2").tobytes()
    if (clip := evidence.clip) and clip.rate_hz <= _FASTEST_HZ:
        samples = np.nan_to_num(clip.samples[:_MOST_CHANNELS], posinf=0, neginf=0)
        largest = float(np.abs(samples).max())
        # A power of two, so that 16-bit sound comes back exactly.
        peak = 2.0 ** int(np.frexp(largest)[1])
        peak = 1.0 if 2**-10 < largest <= 1 else peak
        whole = np.clip(np.rint(samples.T * (2**15 / peak)), -(2**15), 2**15 - 1).astype(np.int16)
        # Above 16 bits, FLAC counts a rate in tens.
        rate_hz = int(round(clip.rate_hz, 0 if clip.rate_hz < 65_535 else -1))
        with io.BytesIO() as file:
            soundfile.write(file, whole, rate_hz, format="FLAC")
            sound = file.getvalue()
    return peak, bin_hz, levels, sound


def evidence_from(
    peak: float, bin_hz: float, levels: bytes | None, sound: bytes | None
) -> AlarmEvidence:
    clip = spectrum = None
    if sound:
        samples, rate_hz = soundfile.read(io.BytesIO(sound), dtype="float32", always_2d=True)
        clip = Block(samples.T * np.float32(peak), rate_hz, gap=True)
    if levels:
        spectrum = Spectrum(bin_hz, np.frombuffer(levels, "<f2").astype(np.float32))
    return AlarmEvidence(clip, spectrum)
