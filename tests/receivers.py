"""A mail server and a webhook on this computer, for notifications to arrive at."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from servers import free_port

SECRET = "s3cretT0ken"  # in every address, and so in nothing that the monitor shows or keeps


@dataclass
class Receiver:
    url: str  # as Apprise takes it
    received: list = field(default_factory=list)  # texts: the title, a blank line and the body
    raw: list = field(default_factory=list)  # the same, as parsed mails or JSON objects
    # Is given each text before the answer. It may refuse it, or take its time.
    takes: object = lambda text: True

    def offer(self, title, body, raw):
        if taken := self.takes(text := f"{title}\n\n{body}"):
            self.raw.append(raw)
            self.received.append(text)
        return taken


@contextmanager
def mail_server(port=None):
    port = port or free_port()
    receiver = Receiver(
        f"mailto://127.0.0.1:{port}?from=monitor@example.com&to={SECRET}@example.com"
    )

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            body = mail.get_body(("plain", "html")).get_content().replace("\r\n", "\n")
            return "250 OK" if receiver.offer(mail["Subject"], body, mail) else "554 Refused"

    controller = Controller(Handler(), "127.0.0.1", port, server_hostname="localhost")
    controller.start()
    try:
        yield receiver
    finally:
        controller.stop()


@contextmanager
def webhook(port=0):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            taken = receiver.offer(posted["title"], posted["message"], posted)
            self.send_response(200 if taken else 400)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        receiver = Receiver(f"json://127.0.0.1:{server.server_port}/{SECRET}")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            server.shutdown()
