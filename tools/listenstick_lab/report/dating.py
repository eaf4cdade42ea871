"""When each of a point's recordings was made, by its name, its folder and its metadata.

Any of these can be wrong, and a fault that is sorted before sound recordings would seem to have
passed. So a date in doubt is taken at its latest where that keeps a finding in view, and at its
earliest where it would show the point as lately heard.
"""

import itertools
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path, PurePosixPath

from listenstick.api import open_source
from listenstick.config import ArrayConfig
from listenstick.errors import ListenstickError
from listenstick.progress import DAY_S
from listenstick.sources.files import Recording
from listenstick.sources.files.recording import FIRST_REAL_YEAR
from listenstick_lab.report import dates
from listenstick_lab.report.dates import Period

VISIT_S = 4 * 3600  # takes so close together were only made from other spots, or made again
_ZONES_APART_S = DAY_S  # a name and the metadata may be in different time zones
_LONGEST_PAUSE_S = 3 * 365 * DAY_S  # between visits; what lies before a longer one is misdated
_PAUSE_AFTER_RESET_S = 100 * DAY_S  # likewise, after dates that begin on a 1 January
_ARRIVAL_S = 3600.0  # a file whose time is this near that of its arrival got it by being copied
_COPIED_WITHIN_S = 2.0  # files whose times are closer than this were copied, not recorded, then
_RENAME = "put the date in its name, as 2025-03-14"


class DatedBy(StrEnum):
    NAME = "name"
    METADATA = "metadata"
    FILE_TIME = "file time"
    NOTHING = "nothing"


@dataclass(frozen=True)
class TakeDate:
    time_s: float  # since 1970; only its place in the order, if `heard_s` is None
    dated_by: DatedBy
    heard_s: float | None  # the earliest that it can have been made; None if it is undated
    until_s: float  # a sound take must be later than this to end what this one raised
    doubt: str = ""  # in words. A take whose date is in doubt ends no alarm
    unplaced: bool = False  # it has no place of its own in the order, and the user must mend that
    latest_s: float = 0.0  # the end of the day or month that is all that its date gives
    filed_s: float = 0.0  # when its file was put in the folder, or last changed there


@dataclass(frozen=True)
class _Claim:
    period: Period
    dated_by: DatedBy
    source: str  # in words

    def __str__(self) -> str:
        day = dates.local(self.period.start_s)
        return f"{self.source} says {day:%Y-%m}" + f"-{day:%d}" * (not self.is_month)

    @property
    def is_month(self) -> bool:
        return self.period.end_s - self.period.start_s > 2 * DAY_S


def is_plausible(time_s: float) -> bool:
    return datetime(FIRST_REAL_YEAR, 1, 1, tzinfo=UTC).timestamp() < time_s < time.time() + DAY_S


def recorded(path: Path, array: ArrayConfig) -> datetime | None:
    """By the file's metadata."""
    with suppress(ListenstickError):  # it is named when it is diagnosed
        source = open_source(path, array)
        return source.recorded if isinstance(source, Recording) else None
    return None


def in_given_order(paths: Sequence[Path]) -> list[TakeDate]:
    """For takes that have no dates, on the user's word that they follow one another."""
    return [
        TakeDate(n * DAY_S, DatedBy.NOTHING, None, (n + 1) * DAY_S, filed_s=filed_s(path))
        for n, path in enumerate(paths)
    ]


def date_takes(
    takes: Sequence[tuple[Path, str, datetime | None]], *, replaced_s: Sequence[float] = ()
) -> list[TakeDate]:
    """Of all of one point's takes, each with its name below the point's folder and its metadata."""
    claimed = [_claims(path, name, stamp) for path, name, stamp in takes]
    starts_s = sorted(c.period.start_s for claims, _ in claimed for c in claims if _possible(c))
    first_s = _first_credible_s(starts_s)
    found = [
        replace(_date(path, claims, unclear, first_s, replaced_s), filed_s=filed_s(path))
        for (path, _, _), (claims, unclear) in zip(takes, claimed, strict=True)
    ]
    by_file = [n for n, date in enumerate(found) if date.dated_by is DatedBy.FILE_TIME]
    for a, b in itertools.pairwise(sorted(by_file, key=lambda n: found[n].time_s)):
        if found[b].time_s - found[a].time_s < _COPIED_WITHIN_S:
            for this, other in ((a, b), (b, a)):
                doubt = f"is undated: its time is that of {takes[other][0].name}, as after copying"
                found[this] = replace(found[this], heard_s=None, doubt=f"{doubt}; {_RENAME}")
    # What cannot be placed joins the latest visit, where it can hide nothing.
    latest_s = max([*(d.time_s for d in found if not d.unplaced), *replaced_s], default=time.time())
    return [replace(d, time_s=latest_s) if d.unplaced else d for d in found]


def _first_credible_s(starts_s: Sequence[float]) -> float:
    """Of a point's dates in order, the one after the last pause that no route would make."""
    first_s = -math.inf
    for before_s, after_s in itertools.pairwise(starts_s):
        reset = (
            f"{dates.local(starts_s[0]):%m-%d}" == "01-01" and before_s < starts_s[0] + 7 * DAY_S
        )
        if after_s - before_s > (_PAUSE_AFTER_RESET_S if reset else _LONGEST_PAUSE_S):
            first_s = after_s
    return first_s


def _claims(path: Path, name: str, stamp: datetime | None) -> tuple[list[_Claim], str]:
    """The most exact first; and what is unclear in its name, if anything."""
    claims, unclear = [], ""
    try:
        whole, own = dates.periods_in(name), dates.periods_in(PurePosixPath(name).name)
    except ValueError as error:
        unclear = str(error)
    else:  # a date may also run across folders: 2025/03/14/take.wav
        claims += [_Claim(period, DatedBy.NAME, "its name") for period in own]
        claims += [_Claim(p, DatedBy.NAME, "its folder") for p in whole if p not in own]
    if stamp:
        instant = Period(stamp.timestamp(), stamp.timestamp())
        claims.append(_Claim(instant, DatedBy.METADATA, "its metadata"))
    if not claims:
        with suppress(OSError):
            instant = Period(modified_s := path.stat().st_mtime, modified_s)
            claims.append(_Claim(instant, DatedBy.FILE_TIME, "the file's time"))
    return sorted(claims, key=lambda claim: claim.is_month), unclear


def _possible(claim: _Claim) -> bool:
    start_s, end_s = claim.period.start_s, claim.period.end_s
    if not is_plausible(start_s):
        return False
    # A clock that has lost its power starts again at a new year's midnight, in its own zone.
    new_year = any(
        (moment.month, moment.day) == (1, 1) and moment.hour * 3600 < VISIT_S
        for moment in (dates.local(start_s), datetime.fromtimestamp(start_s, UTC))
    )
    return not (new_year and start_s == end_s and start_s < time.time() - 30 * DAY_S)


def _date(
    path: Path, claims: list[_Claim], unclear: str, first_s: float, replaced_s: Sequence[float]
) -> TakeDate:
    credible = [c for c in claims if _possible(c) and c.period.start_s >= first_s]
    doubts = [unclear] * bool(unclear) + [
        f"{claim}, which is doubtful: {_why_not(claim)}"
        for claim in claims
        if claim not in credible
    ]
    if not credible or (unclear and credible[0].dated_by is DatedBy.FILE_TIME):
        doubt = f"is undated: {'; '.join(doubts) or 'it cannot be found'}; {_RENAME}"
        doubt += ", or move it away if it is that old" * (
            not unclear and any(map(_possible, claims))
        )
        return TakeDate(0.0, DatedBy.NOTHING, None, math.inf, doubt, unplaced=True)

    best, periods = credible[0], [claim.period for claim in credible]
    if max(p.start_s for p in periods) > min(p.end_s for p in periods) + _ZONES_APART_S:
        doubts.append(" and ".join(map(str, credible)))
        best = max(credible, key=lambda claim: _lateness(claim, replaced_s))
    else:
        periods = [best.period]
    until_s = max(max(p.end_s, p.start_s + VISIT_S) for p in periods)
    date = TakeDate(best.period.start_s, best.dated_by, min(p.start_s for p in periods), until_s)
    date = replace(date, latest_s=min(claim.period.end_s for claim in credible))
    if best.dated_by is DatedBy.FILE_TIME and filed_s(path) - date.time_s < _ARRIVAL_S:
        doubt = f"is undated: the file's time is that of its arrival in the folder; {_RENAME}"
        return replace(date, heard_s=None, doubt=doubt)
    if doubts:
        return replace(date, doubt=f"has a date in doubt, so it ends no alarm: {'; '.join(doubts)}")
    return date


def _lateness(claim: _Claim, replaced_s: Sequence[float]) -> tuple[int, bool, float]:
    """A month outranks an exact date only if it puts the take on a later bearing."""
    start_s = claim.period.start_s
    return sum(time_s <= start_s for time_s in replaced_s), not claim.is_month, start_s


def _why_not(claim: _Claim) -> str:
    if claim.period.start_s > time.time():
        return "it is in the future"
    if _possible(claim):
        return "it is long before the point's other dates"
    return "a clock that was reset or never set says so"


def filed_s(path: Path) -> float:
    with suppress(OSError):  # it is named when it is diagnosed
        return path.stat().st_ctime
    return 0.0
