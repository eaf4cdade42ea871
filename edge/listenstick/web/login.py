"""The login. Every view needs it, unless it is marked as open to all."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.http import parse_cookie

from listenstick.config.outputs import PageConfig
from listenstick.system import password
from listenstick.web.app import FieldError

OWN_HEADER = "X-Listenstick"  # a browser lets no other site's page send it

_SESSION_S = 12 * 3600  # a shift
_MOST_SESSIONS = 50
_TRIES_S = 60.0
_MOST_TRIES, _MOST_OF_ALL = 5, 20  # wrong passwords in that time: from one address, and from all

_View = TypeVar("_View", bound=Callable[..., object])


def open_to_all(view: _View) -> _View:
    view.__dict__["open_to_all"] = True
    return view


class Login:
    """Sessions live in memory alone, so a restart ends them, as a new password must."""

    def __init__(self, app: Flask, config: PageConfig, *, possible: bool) -> None:
        self._hash = config.password_hash if possible else None
        self._cookie = f"listenstick-{config.port}"  # a host's cookies go to all of its ports
        self._sessions: dict[str, float] = {}  # when each began, oldest first
        self._tries: deque[tuple[float, str | None]] = deque(maxlen=_MOST_OF_ALL)
        self._lock = threading.Lock()
        app.before_request(self._guard)
        app.after_request(_unframed)
        app.add_url_rule("/login", "login", self._log_in, methods=["POST"])
        app.add_url_rule("/logout", "logout", self._log_out, methods=["POST"])
        app.add_url_rule("/login", "login_form", self._form)

    def knows(self, cookies: str) -> bool:
        began_s = self._sessions.get(parse_cookie(cookies).get(self._cookie, ""))
        return began_s is not None and time.monotonic() - began_s < _SESSION_S

    def _guard(self) -> ResponseReturnValue | None:
        g.logged_in = self.knows(request.headers.get("Cookie", ""))
        g.has_password = bool(self._hash)
        if request.endpoint is None:  # there is no such view
            return None
        if request.method not in ("GET", "HEAD") and OWN_HEADER not in request.headers:
            abort(HTTPStatus.FORBIDDEN, "Only listenstick's own page may send this.")
        view = current_app.view_functions[request.endpoint]
        if g.logged_in or request.endpoint == "static" or hasattr(view, "open_to_all"):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            return self._form(), HTTPStatus.UNAUTHORIZED  # in place of the page, which then loads
        abort(HTTPStatus.UNAUTHORIZED, "Log in first.")

    @open_to_all
    def _form(self) -> str:
        return render_template("login.html")

    @open_to_all
    def _log_in(self) -> Response:
        if not self._hash:
            abort(HTTPStatus.FORBIDDEN, "This monitor has no password, and only shows its status.")
        attempt = self._counted()
        if not password.matches(request.form.get("password", ""), self._hash):
            raise FieldError("password", "that is not the password")
        token = secrets.token_urlsafe(32)
        with self._lock:
            if attempt in self._tries:
                self._tries.remove(attempt)
            self._sessions = dict([*self._sessions.items()][1 - _MOST_SESSIONS :])
            self._sessions[token] = time.monotonic()
        response = jsonify(reload=True)
        tls = urlsplit(request.origin or "").scheme == "https"  # which a proxy may have added
        response.set_cookie(
            self._cookie, token, _SESSION_S, secure=tls, httponly=True, samesite="Strict"
        )
        return response

    def _counted(self) -> tuple[float, str | None]:
        """Before the slow hash, so that tries in parallel count too."""
        with self._lock:
            now_s = time.monotonic()
            lately = [who for time_s, who in self._tries if now_s - time_s < _TRIES_S]
            if len(lately) >= _MOST_OF_ALL or lately.count(request.remote_addr) >= _MOST_TRIES:
                abort(HTTPStatus.TOO_MANY_REQUESTS, "Too many wrong passwords; wait a minute.")
            self._tries.append(attempt := (now_s, request.remote_addr))
            return attempt

    def _log_out(self) -> Response:
        with self._lock:
            self._sessions.pop(request.cookies[self._cookie], None)
        response = jsonify(reload=True)
        response.delete_cookie(self._cookie)
        return response


def _unframed(response: Response) -> Response:
    """The status may be shown inside a dashboard, but no button that works."""
    if g.get("logged_in"):
        response.headers["X-Frame-Options"] = "DENY"
    return response
