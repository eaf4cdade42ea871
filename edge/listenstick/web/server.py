"""Serves an application with waitress, within fixed bounds of connections, threads and disk."""

import copy
import logging
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from flask import Flask
from msgspec.structs import replace
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server

from listenstick.config.outputs import PageConfig
from listenstick.monitor.outputs import POLL_S, Complain, OutputError, listening

MOST_CLIENTS = 64
MOST_REQUEST_BYTES = 16_384  # of a request's head, and of a stranger's body

_THREADS = 6  # a take holds one for as long as it lasts, and so may a change
_PATIENCE_S = 5


class PageServer:
    """`most_upload_bytes` says from a request's cookies how long its body may be."""

    def __init__(
        self, config: PageConfig, app: Flask, most_upload_bytes: Callable[[str], int]
    ) -> None:
        self._config, self._app = config, app

        class Parser(HTTPRequestParser):
            """waitress stores a whole body before any view can refuse it."""

            def parse_header(self, header_plus: bytes) -> None:
                super().parse_header(header_plus)
                self.adj = copy.copy(self.adj)
                most = most_upload_bytes(self.headers.get("COOKIE", ""))
                self.adj.max_request_body_size = max(most, MOST_REQUEST_BYTES)

        self._channel = type("Channel", (HTTPChannel,), {"parser_class": Parser})

    def run(self, stop: threading.Event, complain: Complain) -> None:
        # A line for each crowded moment or lost phone would wear out the SD card.
        logging.getLogger("waitress").setLevel(logging.CRITICAL)
        sockets: dict[int, Any] = {}
        server: Any = create_server(
            self._app,
            map=sockets,
            sockets=[listening("page", self._config.listen, self._config.port)],
            ident="listenstick",
            threads=_THREADS,
            connection_limit=2 * MOST_CLIENTS,
            max_request_header_size=MOST_REQUEST_BYTES,
            channel_timeout=_PATIENCE_S,
            cleanup_interval=1,
            outbuf_high_watermark=2**20,
        )
        server.channel_class = self._channel
        complain(None)
        try:
            while not stop.is_set():
                wasyncore.loop(POLL_S, use_poll=True, map=sockets, count=1)
                _make_way(list(server.active_channels.values()))
        finally:
            server.task_dispatcher.shutdown(timeout=1)
            wasyncore.close_all(sockets)


def on_a_free_port(page: PageConfig) -> PageConfig:
    """Its own, or any other if that is taken."""
    try:
        probe = listening("page", page.listen, page.port)
    except OutputError:
        probe = listening("page", page.listen, 0)
    with closing(probe):
        return replace(page, port=probe.getsockname()[1])


def _make_way(channels: list[HTTPChannel]) -> None:
    """The slowest client makes way for a new one. waitress would turn the new one away."""
    if len(channels) > MOST_CLIENTS:
        waiting = [each for each in channels if not each.requests]
        for slowest in sorted(waiting, key=lambda each: each.last_activity)[:1]:
            slowest.handle_close()
