"""Serves the plant's page, on the device's web code and with its login."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from listenstick.config import Config
from listenstick.config.outputs import PageConfig, ip_address
from listenstick.errors import InputError
from listenstick.monitor.outputs import Output, listening, page_url, running
from listenstick.storing import read_whole, write_whole
from listenstick.system.password import new_password
from listenstick.web.app import new_app
from listenstick.web.login import Login
from listenstick.web.server import MOST_REQUEST_BYTES, PageServer, on_a_free_port
from listenstick_lab.report import pages
from listenstick_lab.route import reports, uploads
from listenstick_lab.route.live import LivePlant, Repeated
from listenstick_lab.route.notices import Teller
from listenstick_lab.route.views import plant_views, query_of
from listenstick_lab.route.walking import walking_views

PASSWORD_NAME = ".listenstick-password"

_LINKS = {"./": "List", "walk": "Walk", "add": "Add"}
_PHRASES = {
    "On a route, record that with --replaced, or a false alarm with --false.": "Record that, or a "
    "false alarm, on this point's page.",
    "--on ": "",
}


def page_for(
    folder: Path, given: PageConfig | None, listen: str | None, port: int | None, *, renew: bool
) -> tuple[PageConfig, str | None]:
    """With its password, if that is new. The config's comes first, and then the folder's."""
    page = given or PageConfig()
    page = replace(page, listen=listen or page.listen, port=port or page.port)
    page.check()
    if not (given or port):
        page = on_a_free_port(page)
    listening("page", page.listen, page.port).close()  # before a password is lost to a failure
    if page.password_hash:
        if renew:
            raise InputError("the config gives the password; take password_hash out of its [page]")
        return page, None
    if (path := folder / PASSWORD_NAME).exists() and not renew:
        stored = read_whole(path, most_bytes=1000, kind="password", remedy="give --new-password")
        return replace(page, password_hash=stored.decode(errors="replace").strip()), None
    password, password_hash = new_password()
    write_whole(path, password_hash.encode(), mode=0o600)
    return replace(page, password_hash=password_hash), password


def is_private(page: PageConfig) -> bool:
    """Whether only this computer can open it."""
    address = ip_address(page.listen)
    return bool(address and address.is_loopback)


def serve(live: LivePlant, page: PageConfig, config: Config, ready: Callable[[], object]) -> None:
    """Until it is interrupted. The list is there at once, and fills as the points are examined."""
    teller, link = Teller(live.folder, config.notify), "" if is_private(page) else page_url(page)

    def tell() -> None:
        live.complain("told", " ".join(teller.tell(live.plant, live.listed.items, link)))

    parts: dict[str, Output] = {
        "watch": Repeated(live.watch),
        "examine": Repeated(live.examine, pause_s=0.5),
        "notify": Repeated(tell),
    }
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    listens = threading.Event()

    def complain(part: str, problem: str | None) -> None:
        live.complain(part, problem)
        listens.set()

    with suppress(KeyboardInterrupt), running({"page": _server(live, page, config)}, complain):
        listens.wait()
        ready()
        with running(parts, live.complain):
            while True:
                time.sleep(3600)


def _server(live: LivePlant, page: PageConfig, config: Config) -> PageServer:
    def worded(text: str) -> str:
        for flags, words in _PHRASES.items():
            text = text.replace(flags, words)
        return reports.shortened(text, live.folder)

    app = new_app(page, worded=worded)
    login = Login(app, page, possible=True)
    pages.with_filters(app.jinja_env).filters["query"] = query_of
    app.jinja_env.globals.update(links=_LINKS, plant=live.folder.resolve().name)
    app.register_blueprint(plant_views(live))
    app.register_blueprint(walking_views(live, config.bearing_table))
    most_bytes = uploads.MOST_BYTES + MOST_REQUEST_BYTES  # the form's other fields take some
    return PageServer(page, app, lambda cookies: most_bytes * login.knows(cookies))
