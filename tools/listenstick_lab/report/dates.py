"""Dates in the names of files, and times as a report writes them: in this computer's zone."""

import re
import time
from dataclasses import dataclass
from datetime import datetime, timedelta

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_NAMES = "|".join((*_MONTHS, "sept", *(month[:3] for month in _MONTHS)))
_YEAR, _DAY, _WORD = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>\d\d?)", rf"(?P<month>{_NAMES})"
_NTH = rf"{_DAY}(?:st|nd|rd|th)?"
_CLOCK = (
    r"(?:(?:[-_. t/,]{1,3}| at |(?<=\d{8}))(?P<hour>[01]\d|2[0-3]|\d(?=[.:]\d\d))[-_.:h ]?"
    r"(?P<minute>[0-5]\d)(?!\s?(?:rpm|hz))(?:[-_.:m ]?(?P<second>[0-5]\d)(?:[.,]?\d{3})?)?"
    r"(?:\s?(?P<half>[ap])m\b)?(?P<zone>z\b|\+\d\d:?\d\d|(?<=t\d{6})-\d{4})?)?"
)
# Where two overlap, the earlier form is taken. The last two give a month alone, and a number that
# hangs on a letter is an asset's tag: P-2001-01.
_FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        rf"{_YEAR}(?P<mark>[-_. /])(?P<month>\d\d?)(?P=mark){_DAY}{_CLOCK}",
        rf"{_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d){_CLOCK}",
        rf"{_DAY}\.(?P<month>\d\d?)\.{_YEAR}{_CLOCK}",
        rf"{_DAY}(?P<either>[-_ ])(?P<month>\d\d?)(?P=either){_YEAR}{_CLOCK}",
        rf"{_NTH}[-_. ]*(?:of )?{_WORD}[-_., ]*{_YEAR}{_CLOCK}",
        rf"(?<![a-z]){_WORD}[-_. ]*{_NTH}[-_., ]+{_YEAR}{_CLOCK}",
        rf"{_YEAR}(?P<mark>[-_. /]){_WORD}(?P=mark){_NTH}{_CLOCK}",
        rf"(?P<year>[12]\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?=_\d{{6}}){_CLOCK}",
        rf"(?<![a-z]){_WORD}[-_. ]*{_YEAR}",
        r"(?<![a-z])(?<![a-z\d]-)(?P<year>20\d\d)-(?P<month>[01]\d)",
    )
]


@dataclass(frozen=True)
class Period:
    """A month, a day or an instant, in seconds since 1970."""

    start_s: float
    end_s: float


def states_a_date(name: str) -> bool:
    return any(form.search(name.lower()) for form in _FORMS)


def periods_in(name: str) -> list[Period]:
    """Every date that a name states. A ValueError says why one is unclear."""
    name = name.lower()
    matches: list[re.Match[str]] = []
    for form in _FORMS:
        matches += form.finditer(name)
        name = form.sub(lambda match: "#" * len(match[0]), name)
    # Beside a date that stands free, digits that hang on a letter are a tag too.
    free = [m for m in matches if not re.search(r"[a-z]-?$", name[: m.start()])]
    exact = any(m.groupdict().get("day") for m in free)
    return [_period(match) for match in (free if exact else matches)]


def _period(match: re.Match[str]) -> Period:
    parts = match.groupdict()
    word = parts["month"]
    month = int(word) if word.isdigit() else 1 + [m[:3] for m in _MONTHS].index(word[:3])
    day = int(parts.get("day") or 1)
    if parts.get("either") and month != day and max(month, day) <= 12:
        raise ValueError(f"{match[0]} may have the day or the month first")
    if parts.get("either") and month > 12:
        month, day = day, month
    year = int(parts["year"]) + 2000 * (len(parts["year"]) == 2)
    hour, minute, second = (int(parts.get(unit) or 0) for unit in ("hour", "minute", "second"))
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half == "p")
    try:
        zone = datetime.strptime(parts["zone"].upper(), "%z").tzinfo if parts.get("zone") else None
        start = end = datetime(year, month, day, hour, minute, second, tzinfo=zone)
        if not parts.get("day"):
            end = (start + timedelta(days=31)).replace(day=1)
        elif not parts.get("hour"):
            end = start + timedelta(days=1)
        return Period(start.timestamp(), end.timestamp())
    except (ValueError, OSError):
        raise ValueError(f"{match[0]} is no date") from None


def local(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s).astimezone()


def as_if_utc(time_s: float) -> float:
    """Moved so that UTC reads as this computer's clock did."""
    return time_s + time.localtime(time_s).tm_gmtoff


def iso(time_s: float) -> str:
    return local(time_s).isoformat(timespec="seconds")


def written(time_s: float) -> str:
    """A name that gives only the day is read as midnight, and is written without the time."""
    moment = local(time_s)
    return f"{moment.day} {moment:%b %Y %H:%M}".removesuffix(" 00:00")


def zone_name() -> str:
    return "/".join(dict.fromkeys(time.tzname[: 1 + time.daylight]))
