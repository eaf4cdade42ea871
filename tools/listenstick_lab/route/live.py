"""The work list, kept up with the folder and the monitors. It stores nothing of its own."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from listenstick.errors import InputError
from listenstick.monitor.outputs import Complain
from listenstick.sources.files.paths import is_litter
from listenstick_lab.route import devices, monitors, points
from listenstick_lab.route.devices import Answer, Device
from listenstick_lab.route.folders import Plant, read_plant
from listenstick_lab.route.items import Found, in_doubt
from listenstick_lab.route.visits import RoutePoint, file_identity, visit_point
from listenstick_lab.route.worklist import WorkList, ranked

_PAUSE_S = 3.0
_OLDEST_S = 30.0  # of a list; one that could not be made again for longer vouches for nothing
_FEW = 4  # points; they are done here sooner than workers could start
_WAITING = "Its recordings are being examined.", "Wait a moment.", "being examined"
_STUCK = "The list is not being kept up to date.", "Check the plant's folder.", "not current"


@dataclass(frozen=True)
class _Scan:
    """The plant as read, with all that each point's and each history's rows depend on."""

    plant: Plant
    stamps: dict[Path, object]


@dataclass(frozen=True)
class Repeated:
    """A step that is taken again and again, in the form that `outputs.running` takes."""

    step: Callable[[], object]
    pause_s: float = _PAUSE_S

    def run(self, stop: threading.Event, complain: Complain) -> None:
        while not stop.is_set():
            self.step()
            complain(None)
            stop.wait(self.pause_s)


class LivePlant:
    """`watch` and `examine` are each repeated by a thread. Any thread may call the rest."""

    def __init__(
        self,
        folder: Path,
        default_config: Path | None,
        *,
        overdue_days: float,
        running: bool,
        jobs: int | None,
    ) -> None:
        self.folder, self.running = folder, running
        self._default_config, self._overdue_days, self._jobs = default_config, overdue_days, jobs
        self._reading, self._uploading = threading.RLock(), threading.Lock()
        self._found: dict[Path, tuple[object, Found]] = {}  # by a point's folder or a history
        self._answers: dict[Device, Answer] = {}
        self._complaints: dict[str, str | None] = {}
        self._unread = ""  # why the folder cannot be read now
        self._named: set[Path] = set()  # the files that configs name, which may lie elsewhere
        self._files = self._listing()
        self._scan = self._read()
        self._watched_s = time.monotonic()
        self._publish()

    @property
    def plant(self) -> Plant:
        return self._scan.plant

    @property
    def listed(self) -> WorkList:
        listed = self._listed
        if time.monotonic() - self._watched_s < _OLDEST_S and not self._unread:
            return listed
        return replace(listed, items=[in_doubt(item, *_STUCK) for item in listed.items])

    def complain(self, part: str, problem: str | None) -> None:
        self._complaints[part] = problem

    def watch(self) -> None:
        self._answers = devices.ask(self.plant.devices, self._answers)
        self.look()
        self._watched_s = time.monotonic()

    def look(self) -> None:
        """Take in whatever has changed in the folder."""
        with self._reading:
            if (files := self._listing()) != self._files or self._unread:
                try:
                    self._scan, self._files, self._unread = self._read(), files, ""
                except InputError as error:
                    self._unread = str(error)
            self._publish()

    def examine(self) -> None:
        """The points whose recordings, marks or config have changed."""
        with self._uploading:  # which would do the same work
            scan = self._scan
            waiting = [point for point in scan.plant.points if self._waits(point, scan)]
        if not waiting:
            return
        jobs = self._jobs if len(waiting) > _FEW else 1
        for index, found in points.examined(waiting, scan.plant, running=self.running, jobs=jobs):
            self._keep(waiting[index].folder, scan, found)
        self._publish()

    def catch_up(self, folder: Path) -> None:
        """With one point, ahead of any others that wait."""
        with self._uploading:
            self.look()
            scan = self._scan
            for point in scan.plant.points:
                if point.folder == folder and self._waits(point, scan):
                    result = visit_point(point, self.folder, running=self.running)
                    found = points.found_in(point, result, scan.plant, running=self.running)
                    self._keep(folder, scan, found)
                    self._publish()

    def _waits(self, point: RoutePoint, scan: _Scan) -> bool:
        return bool(point.recordings) and self._stamp(point.folder) != scan.stamps[point.folder]

    def _stamp(self, path: Path) -> object:
        """Of the rows that are held for it."""
        return self._found.get(path, (None,))[0]

    def _keep(self, path: Path, scan: _Scan, found: Found) -> None:
        """Unless another thread has meanwhile done it on a later scan."""
        with self._reading:
            if self._stamp(path) != self._scan.stamps.get(path):
                self._found[path] = scan.stamps[path], found

    def _listing(self) -> list[object]:
        """Quick to make, and another whenever the list could be. Dates are judged by the day."""
        outside = [file_identity(path) for path in (self._default_config, *sorted(self._named))]
        return [date.today(), outside, *_files_in(self.folder)]

    def _read(self) -> _Scan:
        plant = read_plant(self.folder, self._default_config, may_be_empty=True)
        stamps: dict[Path, object] = {}
        for point in plant.points:
            if point.settings and point.recordings:
                config, array = point.settings
                named = [*config.named_files(), *filter(None, [array.baseline])]
                self._named.update(named)
                files = [*map(file_identity, [*named, *point.recordings])]
                stamps[point.folder] = point, files, date.today()
        for machine, path in plant.histories:
            stamps[path] = machine, file_identity(path), plant.marks, date.today()
            if self._stamp(path) != stamps[path]:
                self._found[path] = stamps[path], monitors.from_history(plant, machine, path)
        self._found = {path: each for path, each in self._found.items() if path in stamps}
        return _Scan(plant, stamps)

    def _publish(self) -> None:
        with self._reading:
            scan, plant = self._scan, self._scan.plant
            found = [self._rows_of(point, scan) for point in plant.points if point.recordings]
            found += [self._found[path][1] for _, path in plant.histories]
            for device in plant.devices:
                answer = self._answers.get(device) or devices.unasked(device)
                found.append(monitors.from_device(plant, device, answer))
            found.append(Found([], [*filter(None, [self._unread, *self._complaints.values()])]))
            self._listed = ranked(plant, found, overdue_days=self._overdue_days)

    def _rows_of(self, point: RoutePoint, scan: _Scan) -> Found:
        if known := self._found.get(point.folder):
            found = known[1]
        else:
            item = points.unheard(point, "", scan.plant)
            found = Found([replace(item, section=replace(item.section, tags=()))])
        if not self._waits(point, scan):
            return found
        return replace(found, items=[in_doubt(item, *_WAITING) for item in found.items])


def _files_in(folder: Path | str) -> Iterator[tuple[object, ...]]:
    """Each with its size and times. What a monitor's answer writes is left out."""
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if is_litter(entry.name) or entry.name == devices.WORD_NAME:
                    continue
                if entry.is_dir():
                    yield (entry.path,)
                    yield from () if _leads_back(entry) else _files_in(entry.path)
                elif entry.is_file():
                    status = entry.stat()
                    yield entry.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    except OSError as error:
        yield folder, error.errno


def _leads_back(entry: os.DirEntry[str]) -> bool:
    """A machine's or a point's folder may be a link, and a link may lead in a circle."""
    return entry.is_symlink() and any(map(Path(entry).samefile, Path(entry).parents))
