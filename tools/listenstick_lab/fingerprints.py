"""Recognising a recording again: in another format, at another gain, or cut shorter."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from listenstick.arrays import Floats
from listenstick.sources.manifest import Row

Marks: TypeAlias = NDArray[np.uint64]

_SPAN = 1024  # samples under one mark
_RARITY = 2048  # about one place in this many is marked
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_IN_A_MODEL = 4000  # marks in all, but at least one for each recording


def marks(x: Floats) -> Marks:
    """Hashes of the pattern of rises and falls, lowest first.

    The pattern itself decides which places are marked, so an excerpt has the marks of the whole.
    """
    rises = np.diff(x) > 0
    if rises.size < _SPAN:
        return np.zeros(0, np.uint64)
    hashes, width = rises.astype(np.uint64), 1
    while width < _SPAN:
        hashes = (hashes[:-width] * _MIXER + hashes[width:] + np.uint64(width)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
        width *= 2
    (at,) = np.nonzero(hashes < np.uint64(2**64 // _RARITY))
    # Silence, hum and a ramp look alike in every recording.
    turns = np.cumsum(np.diff(rises, prepend=rises[0]))
    lively = at[turns[at + _SPAN - 1] - turns[at] > _SPAN // 32]
    found, counts = np.unique(hashes[lively], return_counts=True)
    single: Marks = found[counts == 1]  # so does a pure tone, whose marks recur
    return single


def bearing_mark(row: Row) -> int | None:
    if row.unit is None:
        return None
    return int.from_bytes(hashlib.sha256(f"{row.rig}\n{row.unit}".encode()).digest()[:8])


def remembered(rows: Iterable[Row], each: Sequence[Marks]) -> bytes:
    """What a model keeps of its training recordings. No sound or name can be had from it."""
    count = max(_IN_A_MODEL // len(each), 1)
    sounds = {int(mark) for own in each for mark in own[:count]}
    bearings = {mark for row in rows if (mark := bearing_mark(row)) is not None}
    return np.array(sorted(sounds | bearings), "<u8").tobytes()


def recalled(heard: bytes) -> set[int]:
    return set(np.frombuffer(heard, "<u8", len(heard) // 8).tolist())
