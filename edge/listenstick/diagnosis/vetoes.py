"""Reasons not to name a fault that the classifier has passed. None of them can name one."""

from listenstick.diagnosis.evidence import RUBBING, Evidence

_PEER = 0.6  # of the tallest comb's height in dB, which another must reach to be its equal
_BESIDE = 0.03  # a rate within this share of a shaft harmonic
_PLAIN_MARGIN = 4.0  # in the speed search's points; one plain line is worth about seven


def may_be_vanes(candidate: Evidence) -> bool:
    """Whether a speed slightly different would do as well, and make the comb a shaft harmonic."""
    return _beside_shaft(candidate) and candidate.features["speed_margin"] < _PLAIN_MARGIN


def is_overtone(candidate: Evidence) -> bool:
    """Whether a comb is only some of the lines of a slower one, such as a valve's."""
    if _beside_shaft(candidate):  # its own sidebands then look like that slower comb
        return False
    # The cage's harmonics may lie between a race's lines, and a ball brings them along.
    share = {"inner": 1, "outer": 1, "ball": 2}.get(candidate.kind, _PEER)
    return candidate.features["parent_db"] > share * candidate.features["flat_db"]


def is_litter(second: Evidence) -> bool:
    """A strong fault leaves a litter of lesser lines, and unequal elements make it swell."""
    features = second.features
    echo = features["lattice_db"] > features["flat_db"]
    return features["standing"] <= _PEER or echo or second.kind == RUBBING


def _beside_shaft(candidate: Evidence) -> bool:
    order = candidate.features["order"]
    return abs(order - round(order)) < min(_BESIDE * order, 0.15)
