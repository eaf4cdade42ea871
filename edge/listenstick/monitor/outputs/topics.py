"""The MQTT topics, and the messages from which Home Assistant makes its entities."""

import hashlib
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from listenstick.config.outputs import MqttConfig
from listenstick.errors import InputError
from listenstick.monitor.snapshot import Snapshot
from listenstick.results import State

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
