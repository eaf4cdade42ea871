import os
import signal
import struct
import zlib
from pathlib import Path

import pytest

# A shell's background job ignores Ctrl-C, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The rig's tests mostly wait, so they start first, while other workers keep the cores busy."""
    items.sort(key=lambda item: item.path.parent.name != "rig")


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


@pytest.fixture(scope="session")
def nested_mat(tmp_path_factory):
    """MAT 5 cells within cells, so deep that SciPy's compiled reader runs out of stack."""
    depth, cells = 100_000, []
    for level in range(depth):  # each is a matrix tag, the class of a cell, 1 × 1, and a name
        size = 40 + 48 * (depth - 1 - level) + 8
        name = struct.pack("<HH4s", 1, 1, b"c")
        cells.append(struct.pack("<10I", 14, size, 6, 8, 1, 0, 5, 8, 1, 1) + name)
    packed = zlib.compress(b"".join(cells) + struct.pack("<2I", 14, 0))
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    path = tmp_path_factory.mktemp("mat") / "nested.mat"
    path.write_bytes(header + struct.pack("<2I", 15, len(packed)) + packed)
    return path
