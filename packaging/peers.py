"""What check_deb.py puts beside the monitor, on loopback: a phone and a webhook."""

import re
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode, urlsplit

_LOOPBACK, _MDNS_PORT = "127.0.0.1", 5353
_PTR, _INTERNET = 12, 1
# An SRV record's type and class, its lifetime and length, no priority or weight, and its port.
_SRV = re.compile(rb"\x00\x21\x00\x01.{6}\x00{4}(..)", re.DOTALL)


class Phone:
    """It asks for the page by the label's name, and keeps the login's cookie."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self._host, self.port = parts.netloc, parts.port
        self.cookie = ""

    def ask(self, path: str, form: dict[str, str] | None = None) -> tuple[int, bytes]:
        headers = {"Host": self._host, "Cookie": self.cookie}
        with closing(HTTPConnection(_LOOPBACK, self.port, timeout=300)) as connection:
            if form is None:
                connection.request("GET", path, headers=headers)
            else:
                headers["X-Listenstick"] = "1"
                headers["Content-Type"] = "application/x-www-form-urlencoded"
                connection.request("POST", path, urlencode(form), headers)
            response = connection.getresponse()
            self.cookie = response.getheader("Set-Cookie", self.cookie).partition(";")[0]
            return response.status, response.read()


def announced_port() -> int | None:
    """That of the web server which mDNS names as listenstick's, if there is one."""
    query = struct.pack("!6H", 1, 0, 1, 0, 0, 0)
    query += b"\x05_http\x04_tcp\x05local\x00" + struct.pack("!2H", _PTR, _INTERNET)
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        handle.settimeout(3)
        handle.sendto(query, (_LOOPBACK, _MDNS_PORT))
        try:
            answer = handle.recv(9000)
        except TimeoutError:
            return None
    found = _SRV.search(answer)
    return int.from_bytes(found[1]) if found and b"listenstick on " in answer else None


@contextmanager
def webhook() -> Iterator[tuple[str, list[bytes]]]:
    """Its address for Apprise, and the messages that it has had."""
    messages: list[bytes] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer((_LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"json://{_LOOPBACK}:{server.server_port}/", messages
        finally:
            server.shutdown()
