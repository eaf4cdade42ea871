"""Dates in the names of files, and times as a report writes them: in this computer's zone."""

import re
import time
from datetime import datetime

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_NAMES = "|".join((*_MONTHS, "sept", *(month[:3] for month in _MONTHS)))
_YEAR, _DAY, _WORD = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>\d\d?)", rf"(?P<month>{_NAMES})"
_CLOCK = (
    r"(?:(?:[-_. t/,]{1,3}| at |(?<=\d{8}))(?P<hour>[01]\d|2[0-3]|\d(?=[.:]\d\d))[-_.:h ]?"
    r"(?P<minute>[0-5]\d)(?!\s?(?:rpm|hz))(?:[-_.:m ]?(?P<second>[0-5]\d)(?:[.,]?\d{3})?)?"
    r"(?:\s?(?P<half>[ap])m\b)?(?P<zone>z\b|\+\d\d:?\d\d|(?<=t\d{6})-\d{4})?)?"
)
# The first that fits is taken. The last two give a month alone.
_FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        rf"{_YEAR}(?P<mark>[-_. /])(?P<month>\d\d?)(?P=mark){_DAY}{_CLOCK}",
        rf"{_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d){_CLOCK}",
        rf"{_DAY}\.(?P<month>\d\d?)\.{_YEAR}{_CLOCK}",
        rf"{_DAY}(?P<either>[-_ ])(?P<month>\d\d?)(?P=either){_YEAR}{_CLOCK}",
        rf"{_DAY}[-_. ]*{_WORD}[-_., ]*{_YEAR}{_CLOCK}",
        rf"(?<![a-z]){_WORD}[-_. ]*{_DAY}[-_., ]+{_YEAR}{_CLOCK}",
        rf"(?P<year>[12]\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?=_\d{{6}}){_CLOCK}",
        rf"(?<![a-z]){_WORD}[-_. ]*{_YEAR}",
        r"(?P<year>20\d\d)-(?P<month>[01]\d)",
    )
]


def _date_match(name: str) -> re.Match[str] | None:
    return next(filter(None, (form.search(name.lower()) for form in _FORMS)), None)


def date_in(name: str) -> float | None:
    """The time that a name states, in seconds since 1970. A ValueError says why it is unclear."""
    if (match := _date_match(name)) is None:
        return None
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
        return datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp()
    except (ValueError, OSError):
        raise ValueError(f"{match[0]} is no date") from None


def without_date(name: str) -> str:
    match = _date_match(name)
    return name.lower().replace(match[0], "") if match else name.lower()


def local(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s).astimezone()


def iso(time_s: float) -> str:
    return local(time_s).isoformat(timespec="seconds")


def written(time_s: float) -> str:
    """A name that gives only the day is read as midnight, and is written without the time."""
    moment = local(time_s)
    return f"{moment.day} {moment:%b %Y %H:%M}".removesuffix(" 00:00")


def zone_name() -> str:
    return "/".join(dict.fromkeys(time.tzname[: 1 + time.daylight]))
