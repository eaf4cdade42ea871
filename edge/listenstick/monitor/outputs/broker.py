"""One connection to an MQTT broker, on which each message waits for its receipt.

A connection is never resumed. What paho kept of it would be sent again later, out of date.
"""

import ssl
import time
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from listenstick.config.outputs import MqttConfig
from listenstick.errors import InputError
from listenstick.monitor.outputs import POLL_S, OutputError

KEEPALIVE_S = 15  # after one and a half times this of silence, the broker sends the will
_PATIENCE_S = 10.0


class Broker:
    """Where and how to connect. Files are read once, so that a wrong path stops the start."""

    def __init__(self, config: MqttConfig) -> None:
        self._config = config
        self._tls = _tls_context(config) if config.encrypted else None
        self._password = _read_password(config.password_file) or config.password
        self.name = f"The MQTT broker at {config.host} port {config.broker_port}"

    def connect(self, client_id: str, *, will: tuple[str, str] | None = None) -> "BrokerConnection":
        config = self._config
        protocol = MQTTv5 if config.protocol == "5" else MQTTv311
        client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        if will:
            client.will_set(*will, qos=1, retain=True)
        if config.username:
            client.username_pw_set(config.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        try:
            client.connect(config.host, config.broker_port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise OutputError(
                f"{self.name} has a certificate that is not trusted "
                f"({error.verify_message.rstrip('.')}); check ca_file, host and the clock."
            ) from error
        except OSError as error:
            raise OutputError(
                f"{self.name} cannot be reached ({error.strerror or 'no answer'}); check host, "
                "port and tls. Alarms wait for it."
            ) from error
        return BrokerConnection(client, self.name)


class BrokerConnection:
    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        self._answers: list[ReasonCode] = []
        client.on_connect = client.on_publish = self._note

    def __enter__(self) -> "BrokerConnection":
        try:
            answer = self._answer("check tls, cert_file and protocol")
            if answer.is_failure:
                remedy = "check username, password and protocol"
                raise OutputError(f"{self._name} refuses to connect ({answer}); {remedy}.")
        except OutputError:
            self._drop()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._client.disconnect()  # which cancels the will
        self._drop()

    def send(
        self, topic: str, payload: str | bytes, *, retain: bool, expiry_s: int | None = None
    ) -> bool:
        """Whether the broker took the message. Only MQTT 5 tells of a refusal, or has expiry."""
        properties = None
        if expiry_s and self._client.protocol == MQTTv5:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = expiry_s
        self._client.publish(topic, payload, qos=1, retain=retain, properties=properties)
        return not self._answer().is_failure

    def retained(self, topic: str) -> bytes | None:
        """What the broker holds there, if it lets us read that."""
        client, held = self._client, {}
        client.on_message = lambda _, user, message: held.update({topic: bytes(message.payload)})
        client.on_unsubscribe = lambda *_: self._answers.append(ReasonCode(PacketTypes.UNSUBACK))
        client.subscribe(topic)
        self.idle()
        client.unsubscribe(topic)  # whose receipt comes after whatever was retained
        self._answer()
        return held.get(topic)

    def idle(self, remedy: str = "check it and the network") -> None:
        """Keep the connection alive for a moment."""
        if self._client.loop(POLL_S) != MQTTErrorCode.MQTT_ERR_SUCCESS and not self._answers:
            raise OutputError(f"{self._name} closed the connection; {remedy}. Alarms wait for it.")

    def _answer(self, remedy: str = "check it and the network") -> ReasonCode:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not self._answers:
            if time.monotonic() > deadline_s:
                raise OutputError(f"{self._name} does not answer; {remedy}. Alarms wait for it.")
            self.idle(remedy)
        return self._answers.pop()

    def _note(self, client: Client, user: Any, about: Any, reason: ReasonCode, more: Any) -> None:
        self._answers.append(reason)

    def _drop(self) -> None:
        # paho closes its other sockets only when it is freed, which a cycle would put off.
        self._client.on_connect = self._client.on_publish = self._client.on_unsubscribe = None
        if connection := self._client.socket():
            connection.close()


def _tls_context(config: MqttConfig) -> ssl.SSLContext:
    key, path = "ca_file", config.ca_file
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
        if config.cert_file:
            key, path = "cert_file or its key", config.cert_file
            # Given no passphrase at all, OpenSSL would wait for someone to type one.
            context.load_cert_chain(config.cert_file, config.key_file, password="")
    except OSError as error:
        cause = "not PEM, or locked" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(
            f"[mqtt] {key} {path} cannot be used ({cause}); give a readable PEM file"
        ) from error
    return context


def _read_password(path: Path | None) -> str | None:
    if path is None:
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            password = file.readline(4000).rstrip("\n")
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeDecodeError:
        cause = "not UTF-8 text"
    else:
        if password and "\0" not in password:
            return password
        cause = "not UTF-8 text" if password else "its first line is empty"
    raise InputError(
        f"[mqtt] password_file {path} cannot be used ({cause}); put the password alone in a UTF-8 "
        "file that the monitor's user may read"
    )
