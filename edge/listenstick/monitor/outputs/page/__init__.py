"""Serves the page and its JSON, within fixed bounds of threads, memory and processor time."""

import io
import socket
import socketserver
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from typing import Any
from urllib.parse import urlsplit

import msgspec
import numpy as np

from listenstick.config.outputs import PageConfig, ip_address
from listenstick.monitor.clock import iso
from listenstick.monitor.outputs import POLL_S, Complain, listening
from listenstick.monitor.spectra import DatedSpectrum
from listenstick.monitor.status import Snapshot, StatusStore, snapshot_record
from listenstick.results import Spectrum, line_record

MOST_CLIENTS = 64
MOST_REQUEST_BYTES = 16_384

_PATIENCE_S = 5.0
_PAUSE_S = 0.01  # after each connection, so that no crowd can take the processor
_FRESH_S = 0.5
_SCRIPTS = ("page.js", "charts.js", "dom.js", "words.js")
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{f"/{name}": (name, "text/javascript") for name in _SCRIPTS},
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class PageServer:
    def __init__(self, config: PageConfig, store: StatusStore) -> None:
        self._config, self._store = config, store
        folder = resources.files(__package__)
        self._files = {
            path: (kind, (folder / name).read_bytes()) for path, (name, kind) in _FILES.items()
        }
        own = socket.gethostname()
        self._names = {name.lower().rstrip(".") for name in (own, f"{own}.local", *config.names)}
        self._lock = threading.Lock()
        self._json, self._json_until_s = b"", 0.0

    def run(self, stop: threading.Event, complain: Complain) -> None:
        with _Server(listening("page", self._config.listen, self._config.port), self) as server:
            complain(None)
            while not stop.is_set():
                server.handle_request()
                time.sleep(_PAUSE_S)

    def answers_to(self, host: str) -> bool:
        """Any website can point a name of its own at this device, and would then read the page."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return name.rstrip(".") in self._names or ip_address(name) is not None

    def content(self, path: str) -> tuple[str, bytes] | None:
        if path != "/status.json":
            return self._files.get(path)
        with self._lock:
            if time.monotonic() >= self._json_until_s:
                self._json_until_s = time.monotonic() + _FRESH_S
                self._json = msgspec.json.encode(status_record(self._store.snapshot()))
            return "application/json", self._json


class _Server(socketserver.ThreadingTCPServer):
    """Not http.server's, which asks a name server for its own name."""

    daemon_threads = True
    timeout = POLL_S

    def __init__(self, listener: socket.socket, page: PageServer) -> None:
        socketserver.BaseServer.__init__(self, listener.getsockname(), _Handler)
        self.socket, self.page = listener, page
        self._clients: list[socket.socket] = []

    def process_request(self, request: Any, client_address: Any) -> None:
        self._clients = [client for client in self._clients if client.fileno() >= 0] + [request]
        if len(self._clients) > MOST_CLIENTS:  # the slowest makes way
            with suppress(OSError):
                self._clients.pop(0).shutdown(socket.SHUT_RDWR)
        super().process_request(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _PATIENCE_S

    def handle(self) -> None:
        # The library would keep megabytes of headers for each client.
        head = b""
        with suppress(OSError):  # a phone that walks out of range is no news
            while not head.endswith((b"\n\r\n", b"\n\n")):
                if not (line := self.rfile.readline(MOST_REQUEST_BYTES - len(head))):
                    return
                head += line
            self.rfile.close()
            self.rfile = io.BytesIO(head)
            self.handle_one_request()

    def do_GET(self) -> None:
        page = self.server.page
        if not page.answers_to(self.headers.get("Host", "localhost")):
            advice = b"Use the device's IP address, or add this name to names under [page].\n"
            self._reply(HTTPStatus.MISDIRECTED_REQUEST, "text/plain", advice)
        elif content := page.content(self.path.partition("?")[0]):
            self._reply(HTTPStatus.OK, *content)
        else:
            self._reply(HTTPStatus.NOT_FOUND, "text/plain", b"There are only / and /status.json.\n")

    do_HEAD = do_GET

    def _reply(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        about = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | about).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def version_string(self) -> str:
        return "listenstick"

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each poll would wear out the SD card."""


MOST_POINTS = 400  # about a phone's width


def status_record(snapshot: Snapshot) -> dict[str, Any]:
    record = snapshot_record(snapshot)
    for view, bearing in zip(snapshot.bearings, record["bearings"], strict=True):
        bearing["spectrum"] = view.spectrum and _spectrum_record(view.spectrum, snapshot.time)
        bearing["trend"]["segments"] = [
            [[iso(time), round(db, 2)] for time, db in points] for points in view.trend.segments
        ]
    return record


def _spectrum_record(dated: DatedSpectrum, now: float) -> dict[str, Any]:
    return _thinned(dated.spectrum) | {
        "lines": [line_record(line) for line in dated.lines],
        "of": dated.of,
        "age_s": round(max(now - dated.time, 0.0), 1),
    }


def _thinned(spectrum: Spectrum) -> dict[str, Any]:
    """Point i is the highest bin from i to i + 1 steps, so that no line is lost."""
    step = -(-spectrum.db.size // MOST_POINTS)
    db = np.maximum.reduceat(spectrum.db, np.arange(0, spectrum.db.size, step))
    return {"step_hz": step * float(spectrum.bin_hz), "db": db.astype(float).round(1).tolist()}
