"""Where outputs read the monitor. It never calls them, so none can delay it.

Every method returns at once, and may be called from any thread.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from listenstick.monitor.events import Event
from listenstick.monitor.snapshot import Snapshot

STALE_S = 4.0  # the live loop posts several times a second
MOST_PENDING = 1000


class Outbox:
    """The events of alarms that one receiver has yet to get, oldest first."""

    def __init__(self, waiting: Iterable[Event], on_delivery: Callable[[int], None]) -> None:
        self._lock = threading.Lock()
        self._events = deque(waiting, maxlen=MOST_PENDING)
        self._on_delivery = on_delivery

    def add(self, event: Event) -> None:
        with self._lock:
            self._events.append(event)

    def pending(self) -> list[Event]:
        with self._lock:
            return list(self._events)

    def delivered(self, event: Event) -> None:
        """The receiver has this event and all before it. The rest wait, also over a restart."""
        with self._lock:
            while self._events and self._events[0].id <= event.id:
                self._events.popleft()
        self._on_delivery(event.id)


class Board:
    def __init__(
        self,
        first: Snapshot,
        *,
        stale_s: float = STALE_S,
        open_outbox: Callable[[str], Outbox] = lambda name: Outbox((), lambda number: None),
    ) -> None:
        self._stale_s, self._open_outbox = stale_s, open_outbox
        self._posted = (first, time.monotonic())
        self._outboxes: list[Outbox] = []
        self._problems: dict[str, str | None] = {}

    def snapshot(self) -> Snapshot:
        """The present. Should the monitor's loop hang, this says so, and nothing in it is `ok`."""
        snapshot, posted_s = self._posted
        seconds = time.monotonic() - posted_s
        if seconds > self._stale_s and snapshot.instrument.running:
            return snapshot.abandoned("The monitor has stopped working.", seconds=seconds)
        return snapshot

    def outbox(self, name: str) -> Outbox:
        """Ask once, while starting. The history remembers by this name what was delivered."""
        self._outboxes.append(outbox := self._open_outbox(name))
        return outbox

    def complain(self, part: str, problem: str | None) -> None:
        """Put a sentence among the instrument's problems, or with None withdraw this part's."""
        self._problems[part] = problem

    def problems(self) -> dict[str, str]:
        return {part: problem for part, problem in self._problems.copy().items() if problem}

    def post(self, snapshot: Snapshot, events: Iterable[Event] = ()) -> None:
        """For the monitor alone."""
        for event in events:
            if event.kind.of_alarm:
                for outbox in self._outboxes:
                    outbox.add(event)
        self._posted = (snapshot, time.monotonic())
