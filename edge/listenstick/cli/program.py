"""What `listenstick` and `listenstick-lab` share as programs: start-up, printing and errors."""

import io
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import listenstick
from listenstick.errors import ListenstickError

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def new_app(summary: str) -> typer.Typer:
    """An app whose commands end with one line and status 1 on a ListenstickError."""
    app = typer.Typer(
        cls=_Group,
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Rich's help takes longer to import than all the rest
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    return app


def run(app: typer.Typer) -> None:
    """Run an app as the process. Call it before NumPy is imported."""
    # Our matrices are small: more threads only spin, on cores that capture needs.
    for variable in _THREAD_VARIABLES:
        os.environ.setdefault(variable, os.environ.get("OMP_NUM_THREADS", "1"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app()


def printable(text: str) -> str:
    """Text on one line, with nothing in it that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def say(line: str = "") -> None:
    """Print a result, at once even into a pipe."""
    print(printable(line), flush=True)


def say_wrapped(label: str, text: str) -> None:
    """Print text beside a label, folded to fit a terminal. A pipe gets one whole line."""
    if not sys.stdout.isatty():
        say(label + text)
        return
    width = max(shutil.get_terminal_size().columns, 70)
    indent = " " * len(label)
    for line in textwrap.wrap(text, width, initial_indent=label, subsequent_indent=indent):
        say(line)


def warn(line: str) -> None:
    """Print what is not a result."""
    print(printable(line), file=sys.stderr, flush=True)


class Failures:
    """Lets a command carry on past bad inputs, and fail at its end."""

    def __init__(self) -> None:
        self.count = 0

    @contextmanager
    def noted(self) -> Iterator[list[ListenstickError]]:
        """Gives a list that afterwards holds the error, if there was one."""
        errors: list[ListenstickError] = []
        try:
            yield errors
        except ListenstickError as error:
            errors.append(error)
            self.count += 1
            for line in error.lines():
                warn(f"error: {line}")

    def exit_if_any(self) -> None:
        if self.count:
            raise typer.Exit(1)


def each_path(arguments: Iterable[str], failures: Failures) -> Iterator[Path]:
    """The files that the arguments name. One that names none does not stop the rest."""
    from listenstick.sources import files

    for argument in arguments:
        paths: list[Path] = []
        with failures.noted():
            paths = files.expand([argument], lambda line: warn(f"note: {line}"))
        yield from paths


class _Group(TyperGroup):
    def invoke(self, ctx: Any) -> None:
        failures = Failures()
        with failures.noted():
            super().invoke(ctx)
        failures.exit_if_any()


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"listenstick {listenstick.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
