"""The errors that users can mend. Each message is one line: the cause, then the remedy."""


class ListenstickError(Exception):
    """Root of every error that a command prints without a traceback."""

    def lines(self) -> list[str]:
        """One for each problem."""
        return [str(self)]


class InputError(ListenstickError, ValueError):
    """A file, flag or setting that cannot be used as given."""
