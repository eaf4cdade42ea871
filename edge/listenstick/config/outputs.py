"""The config's [gpio], [mqtt], [modbus], [page] and [notify]. Each is off unless given."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from listenstick.config.table import Seconds, Table
from listenstick.errors import InputError

OUTPUTS = (
    "ok_lamp", "warning_lamp", "damage_lamp", "urgent_lamp",
    "relay", "horn", "heartbeat", "monitor_ok",
)  # fmt: skip
INPUTS = ("acknowledge", "running")

Pin = Annotated[int, Meta(ge=2, le=27)] | None  # the header's, less the two of a HAT's EEPROM
_LAST_PULLED_UP = 8


class GpioConfig(Table, frozen=True, kw_only=True):
    ok_lamp: Pin = None
    warning_lamp: Pin = None
    damage_lamp: Pin = None
    urgent_lamp: Pin = None
    relay: Pin = None
    horn: Pin = None
    heartbeat: Pin = None
    monitor_ok: Pin = None
    acknowledge: Pin = None
    running: Pin = None
    active_low: tuple[str, ...] = ()  # outputs that are on when low, as on many relay boards
    # Longer than a suspicion takes to become an alarm or to pass, and than a replugging.
    unknown_after_s: Seconds = 60.0

    def pins(self, names: tuple[str, ...]) -> dict[str, int]:
        """Those of these names that have a pin."""
        return {name: pin for name in names if (pin := getattr(self, name)) is not None}

    def check(self) -> None:
        users: dict[int, str] = {}
        for name, pin in self.pins(OUTPUTS + INPUTS).items():
            if users.setdefault(pin, name) != name:
                raise InputError(
                    f"[gpio] {users[pin]} and {name} both use pin {pin}; give each its own pin"
                )
        outputs = self.pins(OUTPUTS)
        for name in self.active_low:
            if name not in outputs:
                raise InputError(
                    f"[gpio] active_low names {name!r}, which is no output with a pin; "
                    f"choose among {', '.join(outputs or OUTPUTS)}"
                )
        # From power-on until the monitor starts, only the chip's own resistor holds a pin.
        for name, pin in outputs.items():
            if pin <= _LAST_PULLED_UP and name not in self.active_low:
                raise InputError(
                    f"[gpio] {name} is on pin {pin}, which is high while the Pi boots, "
                    f"and would show it as on; use a pin from {_LAST_PULLED_UP + 1} to 27"
                )


Port = Annotated[int, Meta(ge=1, le=65_535)]
Text = Annotated[str, Meta(min_length=1, max_length=4000)]

_TLS_PORT, _PLAIN_PORT = 8883, 1883
_HOST_NAME = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?", re.ASCII)


class MqttConfig(Table, frozen=True, kw_only=True):
    host: Text
    port: Port | None = None
    tls: bool | None = None  # left out, it is on if the port or a certificate implies it
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    username: Text | None = None
    password: Text | None = None
    password_file: Path | None = None
    topic: Text | None = None
    discovery: bool = True
    discovery_topic: Text = "homeassistant"
    protocol: Literal["5", "3.1.1"] = "5"

    def __repr__(self) -> str:
        return f"MqttConfig(host={self.host!r}, ...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [("host", self.host)]

    @property
    def encrypted(self) -> bool:
        implied = self.port == _TLS_PORT or bool(self.ca_file or self.cert_file)
        return implied if self.tls is None else self.tls

    @property
    def broker_port(self) -> int:
        return self.port or (_TLS_PORT if self.encrypted else _PLAIN_PORT)

    def check(self) -> None:
        if problem := self._problem():
            raise InputError(f"[mqtt] {problem}")

    def _problem(self) -> str | None:
        address = ip_address(self.host)
        if address is None and not _HOST_NAME.fullmatch(self.host):
            # Not quoted back, since a URL may hold the password.
            return "host is not a plain name or address; leave out mqtt://, the port and the user"
        for key, topic in (("topic", self.topic), ("discovery_topic", self.discovery_topic)):
            if topic and (re.search(r"[+#]|^\$|/$", topic) or not topic.isprintable()):
                return f"{key} {topic!r} cannot be published under; leave out +, #, $ and a last /"
        if self.password and self.password_file:
            return "has both password and password_file; keep one"
        if self.key_file and not self.cert_file:
            return "has key_file without cert_file; give the certificate too"
        if self.tls is False and (self.ca_file or self.cert_file):
            return "names a certificate, but tls is false; remove one or the other"
        if self.password or self.password_file:
            if not self.username:
                return "has a password without a username; give the username too"
            if self.tls is None and not self.encrypted and not (address and address.is_loopback):
                return (
                    "would send the password unencrypted; set tls = true, "
                    "or tls = false if the network is trusted"
                )
        return None


class ModbusConfig(Table, frozen=True, kw_only=True):
    listen: Text = "127.0.0.1"
    port: Port = 5020  # the standard's 502 is for privileged processes

    def check(self) -> None:
        _check_listen("modbus", self.listen)


class PageConfig(Table, frozen=True, kw_only=True):
    listen: Text = "127.0.0.1"
    port: Port = 8080
    names: tuple[Text, ...] = ()  # by which browsers may ask for it, besides the device's own
    # Of the login, as `setup --page` writes it. Without one, the page only shows the status.
    password_hash: Annotated[str, Meta(pattern=r"^pbkdf2:sha256:\d{1,7}\$\w+\$\w+$")] | None = None

    def __repr__(self) -> str:
        return f"PageConfig(listen={self.listen!r}, port={self.port}, names={self.names!r}, ...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [("listen", self.listen), ("port", self.port), ("names", self.names)]

    def check(self) -> None:
        _check_listen("page", self.listen)
        for name in self.names:
            if not _HOST_NAME.fullmatch(name):
                raise InputError(
                    f"[page] names: {name!r} is not a host name; leave out http:// and the port"
                )


MOST_ADDRESSES = 8  # each is sent to by a process of its own, and all at once


class NotifyConfig(Table, frozen=True, kw_only=True):
    urls: tuple[str, ...]  # Apprise's. They hold passwords, so a message names one by its place
    unheard_after_s: Seconds = 3600.0  # with no verdict but `unknown`

    def __repr__(self) -> str:
        return f"NotifyConfig(unheard_after_s={self.unheard_after_s}, ...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [("unheard_after_s", self.unheard_after_s)]

    def check(self) -> None:
        """Whether Apprise understands an address is found out later, and stops no monitor."""
        if len(self.urls) > MOST_ADDRESSES:
            raise InputError(
                f"[notify] has {len(self.urls)} addresses; keep {MOST_ADDRESSES} at most, "
                "and reach more people through a mailing list or a group"
            )
        for place, url in enumerate(self.urls, 1):
            if not url.strip():
                raise InputError(f"[notify] address {place} is empty; fill it in, or remove it")
            if not url.isprintable():
                raise InputError(
                    f"[notify] address {place} holds a line break or a hidden character; "
                    "type it again, on one line"
                )
            if (first := self.urls.index(url) + 1) < place:
                raise InputError(f"[notify] address {place} repeats address {first}; remove one")


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """The address that `host` spells out, with no look-up. None for a name."""
    try:
        return ipaddress.ip_address("127.0.0.1" if host.lower() == "localhost" else host)
    except ValueError:
        return None


def _check_listen(table: str, listen: str) -> None:
    if ip_address(listen) is None:
        raise InputError(
            f"[{table}] listen {listen!r} is not an IP address; give one of this device's, "
            'or "0.0.0.0" for all of them, and the port under port'
        )
