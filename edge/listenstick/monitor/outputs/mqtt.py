"""Publishing over MQTT: the present as retained messages, and alarms in their order."""

import hashlib
import threading
import time
from dataclasses import replace
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import msgspec

from listenstick.config.outputs import MqttConfig
from listenstick.errors import InputError
from listenstick.follow.alarm import AlarmStatus
from listenstick.monitor.outputs import Complain, OutputError
from listenstick.monitor.outputs.broker import Broker, BrokerConnection
from listenstick.monitor.status import (
    BearingView,
    Snapshot,
    StatusStore,
    event_record,
    snapshot_record,
)
from listenstick.results import State, Verdict

REFRESH_S = 10
EXPIRY_S = 3 * REFRESH_S

# No template holds a user's text: Home Assistant would run it.
_BEARING_ENTITIES: dict[tuple[str, str], dict[str, Any]] = {
    ("sensor", "state"): {
        # Home Assistant writes its own `unknown` for None.
        "value_template": "{{ None if value_json.state == 'unknown' else value_json.state }}",
        "device_class": "enum",
        "options": [state for state in State if state is not State.UNKNOWN],
    },
    ("binary_sensor", "alarm"): {
        "value_template": "{{ {'warning': 'ON', 'damage': 'ON', 'unknown': None}"
        ".get(value_json.state, 'OFF') }}",
        "device_class": "problem",
    },
    ("sensor", "fault"): {
        "value_template": "{{ value_json.faults | join(', ') or 'no fault named' }}"
    },
    ("sensor", "condition"): {
        "value_template": "{{ value_json.conditions | join(', ') or 'no condition named' }}"
    },
    ("sensor", "urgency"): {"value_template": "{{ value_json.urgency or 'no alarm' }}"},
    ("sensor", "velocity"): {
        "value_template": "{{ value_json.window.velocity_mm_s }}",
        "unit_of_measurement": "mm/s",
        "state_class": "measurement",
    },
    ("sensor", "health index"): {
        "value_template": "{{ value_json.window.health_db }}",
        "unit_of_measurement": "dB",
        "state_class": "measurement",
    },
    ("sensor", "speed"): {
        "value_template": "{{ value_json.rpm }}",
        "unit_of_measurement": "rpm",
        "state_class": "measurement",
    },
}
_INSTRUMENT_ENTITIES: dict[tuple[str, str], dict[str, Any]] = {
    ("binary_sensor", "problem"): {
        "value_template": "{{ 'OFF' if value_json.ok and not value_json.problems else 'ON' }}",
        "device_class": "problem",
        "entity_category": "diagnostic",
    }
}


class Topics:
    """Names are percent-encoded, so each is one level, holds no wildcard and equals no other."""

    def __init__(self, config: MqttConfig, machine: str | None) -> None:
        if config.topic is None and machine is None:
            raise InputError(
                '[mqtt] needs a name to publish under; put machine = "..." at the top of the config'
            )
        self._root = config.topic or f"listenstick/{quote(machine or '', safe='')}"
        self._discovery_root = config.discovery_topic if config.discovery else None
        self.availability = f"{self._root}/availability"
        self.instrument = f"{self._root}/instrument"
        self.event = f"{self._root}/event"
        # 23 letters and digits, which every broker must take. It lasts, so that a restarted
        # monitor ends its old session, whose will would otherwise come later and say `offline`.
        self.client_id = f"listenstick{_digest(self._root)}"
        self.onlooker_id = f"listenfirst{_digest(self._root)}"  # which ends nobody's session

    def bearing(self, name: str) -> str:
        return f"{self._root}/bearing/{quote(name, safe='')}"

    def discovery(self, snapshot: Snapshot) -> dict[str, dict[str, Any]]:
        """Payloads by topic."""
        if self._discovery_root is None:
            return {}
        device = {
            "identifiers": [self.client_id],
            "name": snapshot.machine or self._root,
            "model": "listenstick",
            "sw_version": version("listenstick"),
        }
        subjects = [("Monitor", self.instrument, _INSTRUMENT_ENTITIES)] + [
            (view.name, self.bearing(view.name), _BEARING_ENTITIES) for view in snapshot.bearings
        ]
        messages = {}
        for name, topic, entities in subjects:
            for (platform, quantity), keys in entities.items():
                entity = f"{_digest(topic)}_{quantity.replace(' ', '_')}"
                messages[f"{self._discovery_root}/{platform}/{self.client_id}/{entity}/config"] = {
                    "name": f"{name} {quantity}",
                    "unique_id": f"listenstick_{entity}",
                    "state_topic": topic,
                    "availability_topic": self.availability,
                    "expire_after": EXPIRY_S,
                    "device": device,
                    **keys,
                }
        return messages


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Publisher:
    def __init__(self, config: MqttConfig, store: StatusStore) -> None:
        self._store = store
        self._broker = Broker(config)
        self._topics = Topics(config, store.snapshot().machine)
        self._outbox = store.outbox("mqtt")
        self._refused: set[str] = set()
        self._retained: set[str] = set()  # the topics of the bearings last sent
        self._replay = store.snapshot().instrument.replay

    def run(self, stop: threading.Event, complain: Complain) -> None:
        if self._replay:
            self._give_way()
        will = (self._topics.availability, "offline")
        with self._broker.connect(self._topics.client_id, will=will) as connection:
            complain(None)
            unannounced = self._topics.discovery(self._store.snapshot())
            told, due_s = None, 0.0
            while not stop.is_set():
                snapshot = self._store.snapshot()
                due = time.monotonic() >= due_s
                if due or _gist(snapshot) != told:
                    told, due_s = _gist(snapshot), time.monotonic() + REFRESH_S
                    self._send_present(connection, snapshot)
                if due or self._topics.event not in self._refused:
                    self._send_events(connection)
                if unannounced:  # one a round, so that no alarm queues behind them
                    self._send(connection, *unannounced.popitem(), retain=True)
                else:
                    connection.idle()
                complain(self._refusal())
            self._send_events(connection)
            last = self._store.snapshot()
            if self._replay:
                self._send_present(connection, last)  # it may have ended before any was sent
                last = _withdrawn(last)
            else:
                last = last.abandoned("The monitor has stopped.")
            self._send_present(connection, last)
            for topic, payload in unannounced.items():
                self._send(connection, topic, payload, retain=True)
            complain(self._refusal())

    def _give_way(self) -> None:
        """A config that was copied to a desk names the topics of a monitor that is still live."""
        with self._broker.connect(self._topics.onlooker_id) as connection:
            word = connection.retained(self._topics.availability)
        if word == b"online":
            raise OutputError(
                f"The replay stays off MQTT, since {self._topics.availability} says that a monitor "
                "is online; give the trial its own machine or topic."
            )

    def _send_present(self, connection: BrokerConnection, snapshot: Snapshot) -> None:
        record = snapshot_record(snapshot)
        origin = {"machine": record["machine"], "time": record["time"], "replay": self._replay}
        for view, bearing in zip(snapshot.bearings, record["bearings"], strict=True):
            # Good news lapses unless it is renewed, in case a reader does not heed the will.
            lapses = self._replay or view.status.shown.state in (State.OK, State.STOPPED)
            del bearing["trend"]["points"]  # kilobytes each time, on what may be a mobile link
            topic = self._topics.bearing(view.name)
            self._send(connection, topic, origin | bearing, retain=True, lapses=lapses)
        topics = {self._topics.bearing(view.name) for view in snapshot.bearings}
        for gone in self._retained - topics:  # an alarm has ended whose bearing left the config
            self._send(connection, gone, "", retain=True)
        self._retained = topics
        instrument = origin | record["instrument"]
        running = snapshot.instrument.running
        self._send(connection, self._topics.instrument, instrument, retain=True, lapses=running)
        # Last, so that `online` never vouches for the states of an earlier run.
        word = "online" if running else "offline"
        self._send(connection, self._topics.availability, word, retain=True)

    def _send_events(self, connection: BrokerConnection) -> None:
        machine = self._store.snapshot().machine
        for event in self._outbox.pending():
            payload = {"machine": machine, "replay": self._replay} | event_record(event)
            if not self._send(connection, self._topics.event, payload, retain=False):
                return
            self._outbox.delivered(event)

    def _send(
        self,
        connection: BrokerConnection,
        topic: str,
        content: str | dict[str, Any],
        *,
        retain: bool,
        lapses: bool = False,
    ) -> bool:
        payload = content if isinstance(content, str) else msgspec.json.encode(content)
        taken = connection.send(
            topic, payload, retain=retain, expiry_s=EXPIRY_S if lapses else None
        )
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
        views.append(BearingView(view.name, AlarmStatus(nothing, nothing)))
    return replace(snapshot.abandoned("The replay has ended."), bearings=tuple(views))


def _gist(snapshot: Snapshot) -> object:
    """What is worth a message at once when it changes."""
    instrument = snapshot.instrument
    bearings = [
        (
            each.shown.state,
            each.shown.named,
            each.shown.urgency,
            each.acknowledged,
            each.latched,
            each.shelved,
        )
        for each in (view.status for view in snapshot.bearings)
    ]
    baselines = [view.baseline.state for view in snapshot.bearings]
    return bearings, baselines, instrument.ok, instrument.running, len(instrument.problems)
