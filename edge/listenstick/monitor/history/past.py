"""What a starting monitor takes over from its history."""

from dataclasses import dataclass, field

from listenstick.monitor.board import MOST_PENDING
from listenstick.monitor.events import Event
from listenstick.monitor.history.format import Standing
from listenstick.monitor.history.reading import History
from listenstick.monitor.trend import Levels


@dataclass(frozen=True)
class Past:
    standings: dict[str, Standing] = field(default_factory=dict)
    facts: dict[str, str | int | None] = field(default_factory=dict)
    alarms: list[Event] = field(default_factory=list)
    levels: dict[str, Levels] = field(default_factory=dict)
    last_id: int = 0
    last_time: float = 0.0


def past_of(history: History) -> Past:
    standings = history.standings()
    return Past(
        standings,
        history.facts(),
        history.events(alarms_only=True, last=MOST_PENDING),
        {name: history.levels(name) for name in standings},
        max((event.id for event in history.events(last=1)), default=0),
        history.last_time(),
    )
