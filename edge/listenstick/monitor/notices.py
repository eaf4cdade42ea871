"""Which events a person is to be told of, and which of them each address has yet to get.

All of it lies in one fact of the history. An outbox is kept there as the ids that wait, and not
as the last id delivered, so that a message can overtake one that its address refuses.
"""

import hashlib
import re
import threading
from collections.abc import Callable

from listenstick.config.outputs import NotifyConfig
from listenstick.messages import spoken
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.events import Event, EventKind
from listenstick.monitor.history.forms import SavedNotices, to_json
from listenstick.monitor.history.reading import Past
from listenstick.monitor.history.schema import NOTICES, saved_notices
from listenstick.monitor.point import MeasurementPoint
from listenstick.monitor.status import Outbox
from listenstick.results import State

_PASSWORD = re.compile(r"(?<=://)([^:/]*):.*(?=@)|\b(pass(?:word)?=)[^&]*")
_NAME_DIGITS = 4  # so few that countless addresses share each name


def outbox_names(config: NotifyConfig) -> list[str]:
    """One for each address, whatever its place in the list.

    A history gets copied, so a name rests on no password and tells little of the rest. What waits
    is thus also kept when a password is corrected.
    """
    names: list[str] = []
    for url in config.urls:
        name = hashlib.sha256(_PASSWORD.sub(r"\1\2", url).encode()).hexdigest()[:_NAME_DIGITS]
        while name in names:
            name += "+"
        names.append(name)
    return names


class Notices:
    """The monitor's thread adds to the outboxes, and each address's own takes out."""

    def __init__(
        self,
        config: NotifyConfig | None,
        clock: MonitorClock,
        store: Callable[[str, bool], None],  # the fact's text, and whether to write at once
        *,
        replay: bool,
    ) -> None:
        self._config, self._clock, self._store, self._replay = config, clock, store, replay
        self._lock = threading.RLock()
        self._outboxes: dict[str, Outbox] = {}
        self._names = outbox_names(config) if config else []
        self._held: set[str] = set()
        self._told_unheard: set[str] = set()
        self._unheard_s: dict[str, float] = {}
        self._unheard_before_s: dict[str, float] = {}  # at the end of the last run
        self._started = self._in_history = False
        self._past_read = False  # until then, saving would overwrite what waits there
        for name in self._names:
            self.outbox(name)

    def outbox(self, name: str) -> Outbox:
        with self._lock:
            return self._outboxes.setdefault(name, Outbox((), lambda _: self.save(flush=True)))

    def take_over(self, past: Past, shift: int = 0) -> None:
        """Go on from the last run. If that is read late, this run's ids move up by `shift`."""
        # What a replay has left must not pass for the machine's.
        foreign = past.facts.get("sound") == "replay" and not self._replay
        saved = SavedNotices() if foreign else saved_notices(past.facts)
        with self._lock:
            for name in {*self._outboxes, *saved.waiting}:
                waiting = past.notices.get(name, []) if name in saved.waiting else []
                self.outbox(name).put_after(waiting, shift)
            self._held |= saved.held
            self._told_unheard |= saved.told_unheard
            self._unheard_before_s = saved.unheard_s
            self._unheard_s = saved.unheard_s | self._unheard_s
            self._past_read, self._in_history = True, NOTICES in past.facts
            if self._started:
                self.start()

    def start(self) -> None:
        """Forget the addresses that have left the config, which a mere command does not know."""
        with self._lock:
            self._started = True
            self._outboxes = {name: self._outboxes[name] for name in self._names}
            if not self._names:
                self._held, self._told_unheard, self._unheard_s = set(), set(), {}

    def consider(self, event: Event, point: MeasurementPoint) -> None:
        """Take an event of an alarm. As with the horn, a shelf holds it back until its end."""
        graver = point.graver and event.kind in (EventKind.RAISED, EventKind.CHANGED)
        with self._lock:
            due = bool(point.status.alarm) and (graver or point.name in self._held)
            self._held.discard(point.name)
            if due and point.status.shelved:
                self._held.add(point.name)
            elif due:
                self.add(event)

    def unheard(self, point: MeasurementPoint) -> str | None:
        """A sentence, once in each long spell with no verdict. `stopped` is a verdict."""
        if not (self._config and self._names):
            return None
        name, age_s, heard = point.name, point.verdict_age_s, point.alarm.status.heard
        with self._lock:
            seconds = age_s if heard.state is State.UNKNOWN else 0.0
            if seconds is None:
                seconds = self._unheard_before_s.get(name, 0.0) + self._clock.uptime_s()
            self._unheard_s[name] = seconds
            if seconds < self._config.unheard_after_s:
                if age_s is not None and name in self._told_unheard:
                    self._told_unheard.remove(name)
                    self.save(flush=True)  # or a power cut would hide the next spell
                return None
            if name in self._told_unheard:
                return None
            self._told_unheard.add(name)
        return f"There has been no verdict for {spoken(seconds)}. {heard.reason}"

    def add(self, event: Event) -> None:
        with self._lock:
            for outbox in self._outboxes.values():
                outbox.add(event)
            self.save()

    def revise(self, revised: Callable[[Event], Event]) -> None:
        with self._lock:
            for outbox in self._outboxes.values():
                outbox.revise(revised)

    def save(self, *, flush: bool = False) -> None:
        with self._lock:  # so that no older text is stored after a newer
            if self._past_read and (self._outboxes or self._in_history):
                waiting = {
                    name: [event.id for event in outbox.pending()]
                    for name, outbox in self._outboxes.items()
                }
                saved = SavedNotices(waiting, self._held, self._unheard_s, self._told_unheard)
                self._store(to_json(saved), flush)
