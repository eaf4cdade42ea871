"""The baseline file: its schema, and reading and writing it."""

import itertools
import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from listenstick.arrays import Floats
from listenstick.diagnosis.baseline import direction
from listenstick.diagnosis.baseline.migration import migrated
from listenstick.diagnosis.measure.ends import TONE_EDGES_HZ, TREBLE_EDGES_HZ
from listenstick.diagnosis.measure.signature import EDGES_HZ, RINGING_EDGES_HZ, bands_at
from listenstick.errors import InputError
from listenstick.storing import format_version_of, read_whole, write_whole

FORMAT_VERSION = 3
MAX_BYTES = 5_000_000
MOST_CONDITIONS = 32
FEWEST_BANDS = 6

# A slower recording may lack the top bands, as one at 12 kHz does, but not those below this rate's.
_ENOUGH_RATE_HZ = 10_000
_REMEDY = "copy it again, or make one with `listenstick learn`"

_Decibels = Annotated[float, Meta(ge=-1000, le=1000)]
_Spread = Annotated[float, Meta(ge=0, le=200)]
_Positive = Annotated[float, Meta(gt=0, le=1e9)]
_Strength = Annotated[float, Meta(ge=0, le=1e15)]
_Lines = Annotated[tuple[tuple[_Positive, _Strength], ...], Meta(max_length=2000)]
_Power = Annotated[float, Meta(ge=-1e100, le=1e100)]


class _Stored(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Layout(_Stored, frozen=True, kw_only=True):
    """Which sensors were heard."""

    array: str | None = None
    channel: Annotated[int, Meta(ge=0)] | None = None  # where it was chosen by number
    channels: Annotated[int, Meta(ge=1)] = 1

    def fits(self, other: "Layout") -> bool:
        numbers = {self.channel, other.channel} - {None}
        return (self.array, self.channels) == (other.array, other.channels) and len(numbers) < 2

    def __str__(self) -> str:
        if self.array:
            return f"a {self.array} array"
        if self.channel is not None:
            return f"channel {self.channel}"
        return "one channel" if self.channels == 1 else f"{self.channels} channels"


class Envelope(_Stored, frozen=True, kw_only=True):
    """The envelope spectrum's lines. A strength is a power above the floor, over that, a second."""

    lines: _Lines  # each one's Hz and strength
    faintest: _Strength | None  # that would have been found; None where format 1 cannot say
    resolution_hz: _Positive
    top_hz: _Positive


class Condition(_Stored, frozen=True, kw_only=True):
    """The healthy machine at one speed and load. A spread is a robust standard deviation."""

    learned: str  # ISO 8601
    seconds: _Positive
    rpm: tuple[_Positive, ...] = ()  # of each bearing whose speed was known
    rpm_unsure: bool = False  # older releases sometimes took a multiple of the speed for it
    levels_db: tuple[_Decibels, ...]
    levels_spread_db: tuple[_Spread, ...]
    # The rest are empty where it was learned from snapshots.
    impulsiveness_db: tuple[_Decibels, ...] = ()
    impulsiveness_spread_db: tuple[_Spread, ...] = ()
    envelope: Envelope | None = None
    impacts_db: _Decibels | None = None  # the impulsiveness that lasts, as the diagnosis has it
    cross_spectra: tuple[_Power, ...] | None = None  # of an array, from format 2: bands × entries
    # In the bands of `ends`. Format 1 has none of them.
    tones_db: tuple[_Decibels, ...] = ()
    tones_spread_db: tuple[_Spread, ...] = ()
    treble_db: tuple[_Decibels, ...] = ()
    treble_spread_db: tuple[_Spread, ...] = ()

    def __post_init__(self) -> None:
        bands, ringing = len(self.levels_db), len(self.impulsiveness_db)
        if not FEWEST_BANDS <= bands == len(self.levels_spread_db) < EDGES_HZ.size:
            raise ValueError("the band levels are incomplete")
        spreads = len(self.impulsiveness_spread_db)
        if not ringing == spreads < RINGING_EDGES_HZ.size or (self.envelope and not ringing):
            raise ValueError("the impulsiveness and the lines do not fit together")
        entries = direction.BANDS * direction.ENTRIES
        if self.cross_spectra is not None and len(self.cross_spectra) != entries:
            raise ValueError("the cross-spectra are incomplete")
        tones = len(self.tones_db) == len(self.tones_spread_db) < TONE_EDGES_HZ.size
        if not (tones and len(self.treble_db) == len(self.treble_spread_db) < TREBLE_EDGES_HZ.size):
            raise ValueError("the low tones or the treble are incomplete")


class Baseline(_Stored, frozen=True, kw_only=True):
    format_version: Annotated[int, Meta(ge=1)] = FORMAT_VERSION
    machine: str | None = None
    layout: Layout
    conditions: Annotated[tuple[Condition, ...], Meta(min_length=1, max_length=MOST_CONDITIONS)]
    # Only where a monitor learned it by itself: each condition's levels in its first minutes.
    first: tuple[Condition, ...] = ()
    # Only in the long averages' references: when the baseline beside them was last taught.
    taught: str | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        bands = [[len(c.levels_db) for c in each] for each in (self.first, self.conditions)]
        if self.first and bands[0] != bands[1]:
            raise ValueError("the first levels do not fit the conditions")


def layout_of(samples: Floats, *, array: str | None, channel: int | str | None) -> Layout | None:
    """That of channels × samples, or None for silence, which shows none."""
    if (samples == samples[:, :1]).all():
        return None
    channels = 1 if (samples == samples[0]).all() else len(samples)  # mono, saved as stereo
    # A channel's name is not kept, since loggers name the same sensor anew in every file.
    number = int(str(channel)) if str(channel).isdecimal() else None
    return Layout(array=array, channel=number, channels=channels)


def mismatch(baseline: Baseline, layout: Layout, rate_hz: float) -> str | None:
    """Why this input cannot be set against the baseline, if it cannot."""
    if not layout.fits(baseline.layout):
        return f"was learned from {baseline.layout}, and this is {layout}, whose levels differ"
    bands = max(len(condition.levels_db) for condition in baseline.conditions)
    if bands_at(rate_hz) < min(bands, bands_at(_ENOUGH_RATE_HZ)):
        return (
            f"was learned at a sample rate that reaches {EDGES_HZ[bands]:.0f} Hz, "
            f"and this one of {rate_hz:g} Hz lacks that treble"
        )
    return None


def load(path: Path) -> Baseline:
    content = read_whole(path, most_bytes=MAX_BYTES, kind="baseline", remedy=_REMEDY)
    try:
        text = content.decode("utf-8-sig")
        version = format_version_of(text)
        if version <= FORMAT_VERSION:
            stored = msgspec.json.decode(text, type=dict[str, Any])
            stored = stored if version == FORMAT_VERSION else migrated(stored)
            return msgspec.convert(stored | {"format_version": FORMAT_VERSION}, Baseline)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as a baseline is; {_REMEDY}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged or is no baseline ({error}); {_REMEDY}") from error
    raise InputError(
        f"{path} has format {version}, newer than this listenstick's {FORMAT_VERSION}; "
        "upgrade listenstick"
    )


def writable(path: Path | None, *, add: bool) -> Path:
    """Checked first, so that minutes of listening are not lost to a slip."""
    if path is None:
        raise InputError("there is nowhere to write the baseline; give -o B.json")
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise InputError(f"{path.parent} is not a folder that you can write to; change -o")
    if os.path.lexists(path) and not (path.is_file() and (add or path.suffix.lower() == ".json")):
        raise InputError(f"{path} exists and is not a .json file; give -o another name")
    if add and not path.exists():
        raise InputError(f"{path} does not exist, so nothing can be added; leave out --add")
    return path


def save(baseline: Baseline, path: Path) -> Path | None:
    """Write the baseline. Whatever was there is kept, under the name returned."""
    kept = None
    if path.exists():
        names = (path.with_name(f"{path.stem}.{n}{path.suffix}") for n in itertools.count(1))
        kept = next(name for name in names if not name.exists())
        try:
            write_whole(kept, path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; give -o another name") from error
    write(baseline, path)
    return kept


def write(baseline: Baseline, path: Path) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(baseline)) + b"\n")
