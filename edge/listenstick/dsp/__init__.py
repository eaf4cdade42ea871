"""Arrays in, arrays out. Time is the last axis."""

from listenstick.dsp.hankel import ssvd
from listenstick.dsp.modes import vmd

__all__ = ["ssvd", "vmd"]
