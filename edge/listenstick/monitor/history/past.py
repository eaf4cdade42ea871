"""What a starting monitor takes over from its history."""

from dataclasses import dataclass, field, replace

from listenstick.monitor.board import MOST_PENDING
from listenstick.monitor.events import Event, Measurement
from listenstick.monitor.history.format import Standing
from listenstick.monitor.history.reading import History


@dataclass(frozen=True)
class Past:
    standings: dict[str, Standing] = field(default_factory=dict)
    facts: dict[str, str | int | None] = field(default_factory=dict)
    alarms: list[Event] = field(default_factory=list)
    measurements: dict[str, list[Measurement]] = field(default_factory=dict)  # for the trends
    last_id: int = 0
    last_time: float = 0.0


def past_of(history: History) -> Past:
    standings = history.standings()
    return Past(
        standings,
        history.facts(),
        history.events(alarms_only=True, last=MOST_PENDING),
        {
            name: [
                replace(m, scores={}) for m in history.for_trend(name) if m.health_db is not None
            ]
            for name in standings
        },
        max((event.id for event in history.events(last=1)), default=0),
        history.last_time(),
    )
