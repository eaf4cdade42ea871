"""Publishing over MQTT: the present as retained messages, and alarms in their order."""

import threading
import time
from dataclasses import replace
from typing import Any

import msgspec

from listenstick.config.outputs import MqttConfig
from listenstick.monitor.board import Board
from listenstick.monitor.outputs.broker import Broker, Link
from listenstick.monitor.outputs.retrying import Complain, OutputError
from listenstick.monitor.outputs.topics import EXPIRY_S, REFRESH_S, Topics
from listenstick.monitor.records import event_record, snapshot_record
from listenstick.monitor.snapshot import BearingView, Snapshot
from listenstick.monitor.states import Status
from listenstick.results import State, Verdict


class Publisher:
    def __init__(self, config: MqttConfig, board: Board) -> None:
        self._board = board
        self._broker = Broker(config)
        self._topics = Topics(config, board.snapshot().machine)
        self._outbox = board.outbox("mqtt")
        self._refused: set[str] = set()
        self._replay = board.snapshot().instrument.replay

    def run(self, stop: threading.Event, complain: Complain) -> None:
        if self._replay:
            self._give_way()
        will = (self._topics.availability, "offline")
        with self._broker.connect(self._topics.client_id, will=will) as link:
            complain(None)
            unannounced = self._topics.discovery(self._board.snapshot())
            told, due_s = None, 0.0
            while not stop.is_set():
                snapshot = self._board.snapshot()
                due = time.monotonic() >= due_s
                if due or _gist(snapshot) != told:
                    told, due_s = _gist(snapshot), time.monotonic() + REFRESH_S
                    self._send_present(link, snapshot)
                if due or self._topics.event not in self._refused:
                    self._send_events(link)
                if unannounced:  # one a round, so that no alarm queues behind them
                    self._send(link, *unannounced.popitem(), retain=True)
                else:
                    link.idle()
                complain(self._refusal())
            self._send_events(link)
            last = self._board.snapshot()
            if self._replay:
                self._send_present(link, last)  # it may have ended before any was sent
                last = _withdrawn(last)
            else:
                last = last.abandoned("The monitor has stopped.")
            self._send_present(link, last)
            for topic, payload in unannounced.items():
                self._send(link, topic, payload, retain=True)
            complain(self._refusal())

    def _give_way(self) -> None:
        """A config that was copied to a desk names the topics of a monitor that is still live."""
        with self._broker.connect(self._topics.onlooker_id) as link:
            word = link.retained(self._topics.availability)
        if word == b"online":
            raise OutputError(
                f"The replay stays off MQTT, since {self._topics.availability} says that a monitor "
                "is online; give the trial its own machine or topic."
            )

    def _send_present(self, link: Link, snapshot: Snapshot) -> None:
        record = snapshot_record(snapshot)
        origin = {"machine": record["machine"], "time": record["time"], "replay": self._replay}
        for view, bearing in zip(snapshot.bearings, record["bearings"], strict=True):
            # Good news lapses unless it is renewed, in case a reader does not heed the will.
            lapses = self._replay or view.status.shown.state in (State.OK, State.STOPPED)
            del bearing["trend"]["points"]  # kilobytes each time, on what may be a mobile link
            topic = self._topics.bearing(view.name)
            self._send(link, topic, origin | bearing, retain=True, lapses=lapses)
        instrument = origin | record["instrument"]
        running = snapshot.instrument.running
        self._send(link, self._topics.instrument, instrument, retain=True, lapses=running)
        # Last, so that `online` never vouches for the states of an earlier run.
        word = "online" if running else "offline"
        self._send(link, self._topics.availability, word, retain=True)

    def _send_events(self, link: Link) -> None:
        machine = self._board.snapshot().machine
        for event in self._outbox.pending():
            payload = {"machine": machine, "replay": self._replay} | event_record(event)
            if not self._send(link, self._topics.event, payload, retain=False):
                return
            self._outbox.delivered(event)

    def _send(
        self,
        link: Link,
        topic: str,
        content: str | dict[str, Any],
        *,
        retain: bool,
        lapses: bool = False,
    ) -> bool:
        payload = content if isinstance(content, str) else msgspec.json.encode(content)
        taken = link.send(topic, payload, retain=retain, expiry_s=EXPIRY_S if lapses else None)
        (self._refused.discard if taken else self._refused.add)(topic)
        return taken

    def _refusal(self) -> str | None:
        if not self._refused:
            return None
        return (
            f"{self._broker.name} refuses messages on {max(self._refused)}; allow them in its "
            "access list (discovery = false leaves out Home Assistant's)."
        )


def _withdrawn(snapshot: Snapshot) -> Snapshot:
    """What a replay leaves retained: no state that could pass for the machine's."""
    views = []
    for view in snapshot.bearings:
        shown = view.status.shown
        faults = f" ({', '.join(shown.faults)})" if shown.faults else ""
        reason = f"A replay of recordings has ended. It last showed `{shown.state}`{faults}."
        nothing = Verdict(view.name, State.UNKNOWN, reason)
        views.append(BearingView(view.name, Status(nothing, nothing)))
    return replace(snapshot.abandoned("The replay has ended."), bearings=tuple(views))


def _gist(snapshot: Snapshot) -> object:
    """What is worth a message at once when it changes."""
    instrument = snapshot.instrument
    bearings = [
        (each.shown.state, each.shown.faults, each.acknowledged, each.latched, each.shelved)
        for each in (view.status for view in snapshot.bearings)
    ]
    return bearings, instrument.ok, instrument.running, len(instrument.problems)
