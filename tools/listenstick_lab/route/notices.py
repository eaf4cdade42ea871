"""Tells the addresses under [notify] of what has got worse, once.

What each has been told is kept in the plant's folder, so neither a restart nor the next run of the
command repeats it.
"""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from listenstick.config.outputs import NotifyConfig
from listenstick.errors import InputError
from listenstick.monitor.outputs import sending
from listenstick.results import State
from listenstick.storing import write_whole
from listenstick_lab.report import pages
from listenstick_lab.route.folders import Plant
from listenstick_lab.route.items import MARKED, WorkItem
from listenstick_lab.route.reports import for_readers

TOLD_NAME = ".listenstick-told.json"

_RETRY_S = 60.0
_SAME_ALARM_S = 60.0  # by which an alarm's beginning may move, as a monitor's clock is set
_MOST_LISTED = 20


class _Told(msgspec.Struct, frozen=True):
    """The worst that an address has been told of one point."""

    severity: int = 0
    urgency: int = 0
    named: frozenset[str] = frozenset()
    since_s: float = 0.0
    silent: bool = False


_Book = dict[str, dict[str, _Told]]  # by a digest of the address, and then by point
_Audience = list[tuple[WorkItem, NotifyConfig]]


class Teller:
    """`plantwide` hears of every machine, and a machine's own [notify] of that one."""

    def __init__(self, folder: Path, plantwide: NotifyConfig | None) -> None:
        self._folder, self._plantwide = folder, plantwide
        self._book: _Book = {}
        self._stored: _Book = {}
        self._failed: dict[str, tuple[float, str]] = {}  # by address, when and why

    def tell(self, plant: Plant, items: Sequence[WorkItem], link: str = "") -> list[str]:
        """Returns its problems. An address that fails is told everything at the next try."""
        audiences: dict[str, tuple[int, _Audience]] = {}
        for item in items:
            for config in filter(None, (self._plantwide, plant.notify.get(item.folder))):
                for place, url in enumerate(config.urls, 1):
                    audiences.setdefault(url, (place, []))[1].append((item, config))
        if not audiences:
            return []
        path = self._folder / TOLD_NAME
        with suppress(OSError, msgspec.DecodeError):  # at worst, it is told again
            if (stored := msgspec.json.decode(path.read_bytes(), type=_Book)) != self._stored:
                self._book, self._stored = stored.copy(), stored  # the command has run meanwhile
        for url, (place, own) in audiences.items():
            if url not in self._failed or time.monotonic() - self._failed[url][0] > _RETRY_S:
                self._tell_one(url, place, own, link)
        problems = [why for url, (_, why) in self._failed.items() if url in audiences]
        if self._book != self._stored:
            try:
                write_whole(path, msgspec.json.encode(self._book))
                self._stored = self._book.copy()
            except InputError as error:
                problems.append(f"{error}. Until then, notifications may be repeated")
        return problems

    def _tell_one(self, url: str, place: int, own: _Audience, link: str) -> None:
        digest = hashlib.sha256(url.encode()).hexdigest()[:6]  # too short to give a password away
        told, worse = self._book.get(digest, {}).copy(), []
        for item, config in own:
            before = told.pop(item.section.subject, _Told())
            now, is_worse = _after(before, item, config.unheard_after_s)
            worse += [item] * is_worse
            told |= {item.section.subject: now} if now != _Told() else {}
        self._failed.pop(url, None)
        if worse:
            result = sending.send_one(*self._message(worse, link), url)
            if problem := result.problem(place):
                self._failed[url] = time.monotonic(), problem
            if not result.delivered:
                return
        self._book[digest] = told

    def _message(self, worse: Sequence[WorkItem], link: str) -> tuple[str, str]:
        lines = []
        for item in worse[:_MOST_LISTED]:
            section = for_readers(item, self._folder)
            verdict = section.verdict
            tags = ", ".join(filter(None, (verdict.state, verdict.urgency, *section.tags)))
            found = pages.headline(verdict) if verdict.state.flagged else verdict.reason.rstrip(".")
            since = f" Since {section.since}." * bool(section.since)
            line = f"{section.subject} ({tags}): {found}.{since} {pages.action(verdict)}"
            lines.append(sending.one_line(line))
        lines += [f"And {len(worse) - _MOST_LISTED} more."] * (len(worse) > _MOST_LISTED)
        more = f", and {len(worse) - 1} more" * (len(worse) > 1)
        title = f"{worse[0].section.subject}: {worse[0].verdict.state}{more}"
        return title, "\n\n".join(filter(None, [*lines, link]))


def _after(before: _Told, item: WorkItem, unheard_after_s: float) -> tuple[_Told, bool]:
    """What it will have been told, and whether that is news. A doubt ends no alarm."""
    verdict, section = item.verdict, item.section
    # A monitor that has never answered is still being set up.
    long_ago = bool(item.answered_s and time.time() - item.answered_s > unheard_after_s)
    silent = item.silent and (before.silent or long_ago)
    fell_silent = silent and not before.silent
    if not verdict.state.flagged:
        ended = verdict.state is State.OK or item.change in MARKED.values()
        return replace(_Told() if ended else before, silent=silent), fell_silent
    if (since_s := section.since_s or 0.0) > before.since_s + _SAME_ALARM_S:
        before = _Told(silent=before.silent)
    now = _Told(
        max(verdict.state.severity, before.severity),
        max(verdict.urgency.rank if verdict.urgency else 0, before.urgency),
        before.named | {*verdict.named},
        before.since_s or since_s,
        before.silent,
    )
    return replace(now, silent=silent), fell_silent or now != before
