"""Real peers for the tests, all on loopback, and waiting for them."""

import os
import shutil
import socket
import time
from contextlib import contextmanager, suppress

PATIENCE_S = 60  # only a failing test waits this long

# A port that the system picks may be picked again before its server binds it. These lie below
# the system's range, and each worker hands out its own, once.
_FIRST_PORT = 20_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_PORTS = iter(range(_FIRST_PORT, _FIRST_PORT + 500))

# The last keeps the browser from asking a name server for its maker's hosts.
_QUIET = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"),
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
)


def free_port():
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def until(condition, *, seconds=PATIENCE_S, pause_s=0.03):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause_s)
    return value


def accepts(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def program(name, lacking):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or lacking(f"install {name}")


@contextmanager
def chromium(lacking):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", lacking)
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*_QUIET, *(["--no-sandbox"] if as_root else [])):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given the driver's path, selenium fetches nothing.
    service = webdriver.ChromeService(program("chromedriver", lacking))
    with webdriver.Chrome(options, service) as browser:
        yield browser
