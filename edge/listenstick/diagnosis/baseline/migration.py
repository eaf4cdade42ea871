"""Baselines of formats 1 and 2, brought up to today's as they are opened."""

import math
from typing import Annotated, Any

import msgspec
from msgspec import Meta

# Formats 1 and 2 measured lines in two other ways. These are from 400 baselines of real and
# simulated machines, each learned in formats 2 and 3. Single lines scatter about them by 3 dB, so
# the first two are upper quartiles: at the medians, unchanged machines' lines pass for grown.
_PER_POWER = 2.0  # a strength, over the power above the floor in `lines`
_PER_DEVIATION = 1.4  # a strength, over the deviations of a line that only `cyclic_lines` has
_OLD_FAINTEST = 13.0  # over the root of the seconds learned; 9 in 10 lines that both lack are under
_OLD_LONGEST_S = 12.0  # beyond these, that strength falls no further
_OLD_TOP_HZ, _OLD_RESOLUTION_HZ = 800.0, 0.5

_IMPULSIVE_DB = 1.5  # in the quieter frames, which only frequent impacts reach


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    hz: float
    # Over the floor, in each ringing band, in segments of 1 s.
    db: Annotated[list[Annotated[float, Meta(ge=-200, le=200)]], Meta(min_length=1)]


class _Condition(msgspec.Struct):
    """The keys that the conversion reads."""

    seconds: Annotated[float, Meta(gt=0)]
    impulsiveness_db: list[float] = []
    lines: list[_Line] = []
    cyclic_lines: list[tuple[float, float]] | None = None  # format 2's: Hz and deviations


class _Baseline(msgspec.Struct):
    conditions: list[dict[str, Any]]
    first: list[dict[str, Any]] = []


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """Of the file's JSON. What does not fit its own format is a ValidationError."""
    old = msgspec.convert(stored, _Baseline)
    return stored | {
        "conditions": list(map(_condition, old.conditions)),
        "first": list(map(_condition, old.first)),
    }


def _condition(stored: dict[str, Any]) -> dict[str, Any]:
    old = msgspec.convert(stored, _Condition)
    new = {key: value for key, value in stored.items() if key not in ("lines", "cyclic_lines")}
    if not old.impulsiveness_db:  # learned from snapshots
        return new
    lines = [(each.hz, _PER_POWER * max(10 ** (max(each.db) / 10) - 1, 0)) for each in old.lines]
    lines += [(hz, _PER_DEVIATION * deviations) for hz, deviations in old.cyclic_lines or ()]
    faintest = _OLD_FAINTEST / math.sqrt(min(old.seconds, _OLD_LONGEST_S))
    sharpest_db = max(old.impulsiveness_db)
    return new | {
        "envelope": {
            "lines": lines,
            "faintest": None if old.cyclic_lines is None else faintest,
            "resolution_hz": _OLD_RESOLUTION_HZ,
            "top_hz": _OLD_TOP_HZ,
        },
        # Pre-whitened, the same impacts are about twice as sharp.
        "impacts_db": sharpest_db + 3 if sharpest_db >= _IMPULSIVE_DB else None,
        "rpm_unsure": True,
    }
