import os
import signal
from pathlib import Path

import pytest

# A shell's background job ignores Ctrl-C, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def lacking():
    """Call with a reason when something a test needs is absent: a skip, but a failure in CI."""

    def stop(reason):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return stop


@pytest.fixture(scope="session")
def data(lacking):
    """The folder of real recordings."""
    folder = os.environ.get("LISTENSTICK_DATA")
    if not folder or not (Path(folder) / "manifest.csv").exists():
        lacking("set LISTENSTICK_DATA to the folder of real recordings")
    return Path(folder).resolve()
