"""What holds for every request: the host's name, the pace, the headers and the form of an error."""

import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from listenstick.config import ArrayConfig, BearingConfig
from listenstick.config.outputs import PageConfig, ip_address
from listenstick.errors import InputError, ListenstickError
from listenstick.monitor.worker import sentence
from listenstick.web.wording import for_fitters

_PAUSE_S = 0.01  # between requests, so that no crowd can take the processor
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "media-src 'self'; base-uri 'none'; form-action 'self'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_BUSY = threading.Lock()

_Answer = TypeVar("_Answer")
_Named = TypeVar("_Named", ArrayConfig, BearingConfig)


class FieldError(ListenstickError):
    """One that the page shows beside a form's field."""

    def __init__(self, field: str, text: str) -> None:
        super().__init__(text)
        self.field = field


class Question(ListenstickError):
    """The page asks it, and sends the form again if the answer is yes."""


def new_app(config: PageConfig, *, worded: Callable[[str], str] = for_fitters) -> Flask:
    """`worded` turns the commands' sentences into the page's."""
    app = Flask("listenstick.web")
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters["worded"] = worded
    own = socket.gethostname()
    names = (own, f"{own.partition('.')[0]}.local", f"{own}.local", *config.names)
    known, turn = {name.lower().rstrip(".") for name in names}, threading.Lock()

    @app.before_request
    def admit() -> None:
        with turn:
            time.sleep(_PAUSE_S)
        # Any website can point a name of its own at this device, and would then read the page.
        name = _name_of(request.headers.get("Host", "localhost"))
        if name not in known and ip_address(name) is None:
            advice = "Use its IP address, or add this name to names under [page]."
            abort(HTTPStatus.MISDIRECTED_REQUEST, advice)

    @app.after_request
    def with_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        return response

    @app.errorhandler(ListenstickError)
    def refused(error: ListenstickError) -> ResponseReturnValue:
        if isinstance(error, Question):
            return {"question": str(error)}, HTTPStatus.CONFLICT
        text = worded(sentence(error).rstrip(".") + ".")
        return {"error": text, "field": getattr(error, "field", None)}, HTTPStatus.BAD_REQUEST

    @app.errorhandler(OSError)
    def disk_failed(error: OSError) -> ResponseReturnValue:
        text = f"The disk or card is full or failing ({error.strerror}); nothing was changed."
        return {"error": text}, HTTPStatus.INSUFFICIENT_STORAGE

    @app.errorhandler(HTTPException)
    def failed(error: HTTPException) -> ResponseReturnValue:
        return {"error": error.description}, error.code or HTTPStatus.INTERNAL_SERVER_ERROR

    return app


def one_at_a_time(view: Callable[[], _Answer]) -> Callable[[], _Answer]:
    """For what takes long or needs much memory. A second one is refused, and holds no thread."""

    @wraps(view)
    def alone() -> _Answer:
        if not _BUSY.acquire(blocking=False):
            abort(
                HTTPStatus.SERVICE_UNAVAILABLE, "The monitor is busy with another job; try again."
            )
        try:
            return view()
        finally:
            _BUSY.release()

    return alone


def typed(field: str) -> str:
    return request.values.get(field, "").strip()


@contextmanager
def field(name: str) -> Iterator[str]:
    """What was typed in it. An error inside the block is that field's."""
    try:
        yield typed(name)
    except (FieldError, Question):
        raise
    except ListenstickError as error:
        raise FieldError(name, str(error)) from error


def number(text: str, *, least: float, most: float) -> float:
    """With a decimal point or comma."""
    with suppress(ValueError):
        if least <= (value := float(text.replace(",", "."))) <= most:
            return value
    raise InputError(f"give a number from {least:g} to {most:g}")


def chosen(name: str, among: Sequence[_Named]) -> _Named:
    """The bearing or the array that a field names, which need name none if there is only one."""
    wanted = request.values.get(name)
    for each in among:
        if each.name == wanted or (not wanted and len(among) == 1):
            return each
    raise FieldError(name, f"there is no {name} {wanted!r} now; load the page again")


def ask(question: str) -> None:
    """Go on only if the user has said yes to it."""
    if typed("sure") != "yes":
        raise Question(question)


def _name_of(host: str) -> str:
    try:
        return (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return ""
