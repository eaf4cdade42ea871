"""A take from a phone: checked, dated and put in its point's folder. It replaces no file."""

import filecmp
import itertools
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from listenstick.api import open_source
from listenstick.config import ArrayConfig
from listenstick.errors import InputError
from listenstick.progress import DAY_S
from listenstick.sources.files import Recording
from listenstick.sources.files.formats import FORMAT_OF_SUFFIX, holds_recording
from listenstick_lab.report import dates
from listenstick_lab.report.dating import VISIT_S
from listenstick_lab.report.series import Visit
from listenstick_lab.route.folders import make_folder
from listenstick_lab.route.items import WorkItem

MOST_BYTES = 100_000_000
_LONGEST_S = 600

_NAMING = threading.Lock()


def file_take(
    item: WorkItem,
    plant: Sequence[WorkItem],
    content: IO[bytes],
    name: str,
    ask: Callable[[str], object],
) -> Path:
    """Of the file's own `name`, only a date is kept. `ask` raises unless the answer is yes."""
    point = item.point
    assert point
    assert point.settings
    suffix = PurePosixPath(name).suffix.lower()
    suffix *= suffix in FORMAT_OF_SUFFIX  # any other goes by its content
    make_folder(point.folder)
    draft = point.folder / f".upload-{secrets.token_hex(4)}{suffix}"  # hidden, so not yet listed
    try:
        with draft.open("xb") as file:
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(file.fileno())
        try:
            _check(draft, point.settings[1])
        except InputError as error:
            cause = str(error).removeprefix(f"{draft}: ")
            raise InputError(f"the file was not kept: it {cause}") from error
        copies = [*_copies_of(draft, plant)]
        # One that is sent twice at one visit does no harm.
        began_s = max([time.time() - VISIT_S, *(mark.time_s for mark in point.marks)])
        for other, take in copies:
            if other.point != point or take.time_s < began_s:
                ask(f"{other.section.subject} has this very file, as {take.name}. File it here?")
        older = _older(name, [take for _, take in copies])
        stem = f"{dates.local(time.time()):%Y-%m-%d %H.%M.%S}{older}"
        with _NAMING:
            tails = (f" ({number})" * (number > 1) for number in itertools.count(1))
            paths = (point.folder / f"{stem}{tail}{suffix}" for tail in tails)
            return draft.rename(next(path for path in paths if not os.path.lexists(path)))
    finally:
        draft.unlink(missing_ok=True)


def _check(path: Path, array: ArrayConfig) -> None:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"is over {MOST_BYTES / 1e6:.0f} MB; record 10 to 30 s")
    if not (path.suffix or holds_recording(path)):
        raise InputError("is not sound; send the recorder's own file")
    recording, seconds = open_source(path, array), 0.0
    for block in recording.blocks():
        if (seconds := seconds + block.samples.shape[-1] / block.rate_hz) > _LONGEST_S:
            raise InputError(f"is over {_LONGEST_S // 60} minutes long; record 10 to 30 s")
    if isinstance(recording, Recording) and recording.cut_short:
        raise InputError("is cut short or damaged; stop the recorder first, and send it again")


def _copies_of(path: Path, plant: Sequence[WorkItem]) -> Iterator[tuple[WorkItem, Visit]]:
    """A phone's picker offers every take of the round, and of the rounds before."""
    size = path.stat().st_size
    for item in plant:
        if not (point := item.point):
            continue
        for other in point.recordings:
            with suppress(OSError):
                if other.stat().st_size == size and filecmp.cmp(path, other, shallow=False):
                    name = point.name_of(other)
                    yield from ((item, take) for take in item.takes if take.name == name)


def _older(name: str, copies: Sequence[Visit]) -> str:
    """An old file that is picked by mistake must not pass for today's.

    With its old date beside the new one in its name, it is a take whose date is in doubt.
    """
    times_s = [take.date.heard_s for take in copies if take.date.heard_s]
    with suppress(ValueError):
        times_s += [p.start_s for p in dates.periods_in(name) if p.end_s < time.time()]
    first_s = min(times_s, default=time.time())
    return f", first dated {dates.local(first_s):%Y-%m-%d}" * (first_s < time.time() - 2 * DAY_S)
