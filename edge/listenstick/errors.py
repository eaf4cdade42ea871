"""The errors that users can mend. Each message is one line: the cause, then the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class ListenstickError(Exception):
    """Root of every error that a command prints without a traceback."""

    def lines(self) -> list[str]:
        """One for each problem."""
        return [str(self)]


class InputError(ListenstickError, ValueError):
    """A file, flag or setting that cannot be used as given."""


@contextmanager
def needs_extra(
    extra: str, *, otherwise: str = "", raises: type[ListenstickError] = InputError
) -> Iterator[None]:
    """Around imports of optional packages. `otherwise` is a second remedy."""
    try:
        yield
    except ImportError as error:
        missing = (error.name or "a package").partition(".")[0]
        remedy = f"install listenstick[{extra}]" + (otherwise and f", or {otherwise}")
        raise raises(f"{missing} is missing; {remedy}") from error
