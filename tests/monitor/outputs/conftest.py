import getpass
import json
import math
import subprocess
from contextlib import ExitStack

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from listenstick.config import Config
from listenstick.monitor.outputs import running, start_outputs
from listenstick.monitor.status import StatusStore
from listenstick.web.device import replays_page
from servers import accepts, free_port, program, until
from snapshots import damaged, snapshot, sound, view


@pytest.fixture
def store():
    views = view(sound("drive")), view(damaged("fan"), acknowledged=True, shelved=True)
    return StatusStore(snapshot(*views), stale_s=math.inf)


@pytest.fixture
def serve():
    """Starts outputs. `serve.stop()` ends them as the monitor would."""
    with ExitStack() as stack:

        def start(store, **tables):
            stack.enter_context(start_outputs(Config(**tables), store))
            if page := tables.get("page"):
                server = replays_page(page, store.snapshot, bearings=tables.get("bearings", ()))
                stack.enter_context(running({"page": server}, store.complain))

        start.stop = stack.close
        yield start


class Reader:
    """A subscriber to every topic. Its session outlasts the broker's restarts."""

    def __init__(self, port, name):
        self.messages = []
        self.client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        subscribed = []
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda client, user, message: self.messages.append(message)
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#", qos=1)
        self.client.loop_start()
        until(lambda: subscribed)

    def on(self, topic):
        texts = [each.payload.decode() for each in self.messages.copy() if each.topic == topic]
        return [json.loads(text) if text.startswith("{") else text for text in texts]

    def topics(self, start):
        return {each.topic for each in self.messages.copy() if each.topic.startswith(start)}


class Mosquitto:
    def __init__(self, command, folder):
        self.port, self.folder = free_port(), folder
        self.process = None
        self._command, self._readers = command, []

    def start(self, *lines, apart=False):
        """Anyone may use `port`. The lines may add to that listener, or add one `apart`."""
        settings = [
            *(
                f"per_listener_settings {str(apart).lower()}",
                f"user {getpass.getuser()}",
                "log_dest none",
            ),
            *("persistence true", f"persistence_location {self.folder}/"),
            *(f"listener {self.port} 127.0.0.1", "allow_anonymous true", *lines),
        ]
        (path := self.folder / "mosquitto.conf").write_text("\n".join(settings) + "\n")
        self.process = subprocess.Popen([self._command, "-c", path])
        until(lambda: accepts(self.port))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def reader(self):
        self._readers.append(Reader(self.port, f"reader{len(self._readers)}"))
        return self._readers[-1]

    def close(self):
        for reader in self._readers:
            reader.client.disconnect()
            reader.client.loop_stop()
        if self.process:
            self.process.kill()
            self.process.wait()


@pytest.fixture
def mosquitto(lacking, tmp_path):
    broker = Mosquitto(program("mosquitto", lacking), tmp_path)
    yield broker
    broker.close()
