"""A replacement or a false alarm: a file in the point's folder, whose name gives its date."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum, auto
from pathlib import Path

from listenstick.errors import InputError
from listenstick.storing import write_whole
from listenstick_lab.report import dates
from listenstick_lab.report.dating import TakeDate, filed_s, is_plausible

_NAME = re.compile(r"(replaced|false)([^a-z].*\.txt|[^a-z]*)", re.IGNORECASE)


class Kind(StrEnum):
    REPLACED = auto()
    FALSE = auto()

    @property
    def event(self) -> str:
        return "the bearing was replaced" if self is Kind.REPLACED else "the alarm was marked false"


@dataclass(frozen=True)
class Mark:
    kind: Kind
    time_s: float
    latest_s: float  # the end of its day, if its name gives no time
    filed_s: float

    def follows(self, time_s: float, filed_s: float) -> bool:
        """Whether it came after this. Within its own day or second, after what was filed first."""
        return time_s < self.time_s or (time_s <= self.latest_s + 1 and filed_s <= self.filed_s)


def is_mark(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def read_mark(path: Path) -> Mark:
    match = _NAME.fullmatch(path.name)
    assert match
    kind = Kind(match[1].lower())
    try:
        (period,) = dates.periods_in(match[2])
        if not is_plausible(period.start_s):
            raise ValueError
    except ValueError:
        raise InputError(f"{path} gives no clear date; name it {kind} 2025-03-14.txt") from None
    return Mark(kind, period.start_s, period.end_s, filed_s(path))


def mark_path(folder: Path, kind: Kind, on: str | None) -> Path:
    try:
        moment = datetime.fromisoformat(on) if on else datetime.now()
        if not is_plausible(moment.timestamp()):
            raise ValueError
    except (ValueError, OverflowError, OSError):
        raise InputError(f"--on {on!r} is no date in the past; give it as 2025-03-14") from None
    return folder / (
        f"{kind} {moment.astimezone():%Y-%m-%d %H.%M.%S}".removesuffix(" 00.00.00") + ".txt"
    )


def write_mark(path: Path, kind: Kind) -> None:
    if not os.path.lexists(path):
        write_whole(path, f"At the time in this file's name, {kind.event}.\n".encode())


def in_one_order(
    takes: Sequence[TakeDate], marks: Sequence[Mark]
) -> tuple[list[TakeDate], list[Mark], dict[int, str]]:
    """With times that put each take before or after each mark, and a question on each guess.

    Where their dates leave the order open, it is that in which the files came into the folder.
    """
    takes, placed, questions = list(takes), [], {}
    for mark in marks:
        open_order = [
            n
            for n, date in enumerate(takes)
            if not date.doubt and date.time_s <= mark.latest_s and mark.time_s < date.latest_s
        ]
        before = [n for n in open_order if takes[n].filed_s <= mark.filed_s]
        time_s = max([mark.time_s, *(takes[n].time_s + 1 for n in before)])
        for n in open_order:
            if n not in before and takes[n].time_s < time_s:
                takes[n] = replace(takes[n], time_s=time_s, heard_s=time_s)
            side = "before" if n in before else "after"
            questions[n] = (
                f"is of the same day on which {mark.kind.event}: was it recorded before or after? "
                f"It is taken as {side}, since it came into the folder {side}. If that is wrong, "
                "add the time to both files' names, as 2025-03-14 15.30"
            )
        placed.append(replace(mark, time_s=time_s))
    return takes, sorted(placed, key=lambda mark: mark.time_s), questions
