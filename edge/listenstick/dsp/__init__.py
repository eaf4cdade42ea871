"""Arrays in, arrays out. Time is the last axis."""

from listenstick.dsp.hankel import ssvd
from listenstick.dsp.modes import vmd
from listenstick.dsp.sifting import tvfemd

__all__ = ["ssvd", "tvfemd", "vmd"]
