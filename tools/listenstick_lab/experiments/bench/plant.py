"""The plant's page in Chromium at a phone's width, served by the real command.

The plant is that of the `route` suite, with a monitor for every tenth point. The monitors are the
real page over one simulated replay, and run in this process. Each time is by the clock, from the
tap until the page is drawn, and is the worst of several.
"""

import math
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np

from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.config.outputs import PageConfig
from listenstick.errors import InputError, ListenstickError
from listenstick.machine.catalogue import look_up
from listenstick.monitor.outputs import page_url, running
from listenstick.monitor.replay import replaying
from listenstick.monitor.status import Snapshot
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import Scene, render
from listenstick.web.device import replays_page
from listenstick.web.server import on_a_free_port
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, memory_mb, route
from listenstick_lab.experiments.study import Study

_TRIES = 5
_TAKE_S, _PHONE_HZ = 30, 48_000
_PATIENCE_S = 120.0
_BEARINGS = tuple(BearingConfig(name=name, rpm=1480, designation="6205") for name in ("DE", "NDE"))


def run(study: Study) -> Iterator[Measurement]:
    points = route.point_count()
    with TemporaryDirectory() as name, _phone() as browser:
        for visit in range(route.VISITS):
            route.add_visit(Path(name), points, visit)
        yield from served(Path(name), browser, points)


def served(folder: Path, browser: Any, points: int) -> Iterator[Measurement]:
    count = max(points // 10, 1)
    with ExitStack() as stack:
        last = stack.enter_context(_monitors(folder / "plant", count))
        route.run_command(folder)
        yield Measurement(
            "the report", (folder / "route.html").stat().st_size / 1e6, "MB", None, 10
        )
        server = stack.enter_context(_serving(folder))
        assert server.stdout
        url, password = (server.stdout.readline().split()[-1] for _ in range(2))

        def shows(selector: str, text: str = "") -> Callable[[], bool]:
            script = "return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)"
            return lambda: any(text in each for each in browser.execute_script(script, selector))

        def opening_s(path: str, selector: str) -> float:
            browser.get("about:blank")
            return _wait_s(browser, shows(selector), lambda: browser.get(url + path))

        browser.get(f"{url}login")
        browser.find_element("name", "password").send_keys(f"{password}\n")
        waiting = shows(".tag", "being examined")
        filled_s = _wait_s(browser, lambda: shows(".work a")() and not waiting())
        yield Measurement("the list fills, from the cache", filled_s, "s")
        worst_s = max(opening_s("", ".work a") for _ in range(_TRIES))
        yield Measurement(
            "the list opens", worst_s, "s", None, 1, f"{points} points, {count} devices"
        )

        pages = [
            f"point?machine={n * points // _TRIES + n % 2}&bearing=drive+end" for n in range(_TRIES)
        ]
        worst_s = max(opening_s(page, ".players button") for page in pages)
        yield Measurement("a point's viewer opens", worst_s, "s", None, 2, "with its sound")
        worst_s = max(opening_s("point?machine=monitored+0&bearing=DE", ".rate") for _ in pages)
        yield Measurement("a device's viewer opens", worst_s, "s", None, 2)

        worst_s = 0.0
        for seed, page in enumerate(pages):
            browser.get(url + page)
            browser.execute_script("document.querySelector('#record').open = true")
            browser.find_element("name", "file").send_keys(str(_take(folder, seed)))
            send = browser.find_element("css selector", "#record button").click
            worst_s = max(worst_s, _wait_s(browser, shows("#sent h2", "This recording"), send))
        yield Measurement("an upload is answered", worst_s, "s", None, 3, f"{_TAKE_S} s of M4A")

        opening_s("", ".work a")
        dead_s = _wait_s(browser, shows(".tag", "no answer"), last.close)
        yield Measurement("a dead device shows", dead_s, "s", at_most=30)
        yield Measurement("resident, the server", memory_mb(server.pid)["VmHWM"], "MB")


def _wait_s(browser: Any, done: Callable[[], bool], act: Callable[[], object] = tuple) -> float:
    start_s = time.perf_counter()
    act()
    while not done():
        if time.perf_counter() - start_s > _PATIENCE_S:
            raise ListenstickError(f"the plant's page is stuck at {browser.current_url}")
        time.sleep(0.02)
    browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    return time.perf_counter() - start_s


@contextmanager
def _phone() -> Iterator[Any]:
    from selenium import webdriver

    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        raise InputError("this suite needs chromium and chromedriver; install them")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("--headless", "--disable-dev-shm-usage", "--disable-background-networking"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        screen = {"width": 360, "height": 740, "deviceScaleFactor": 2, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        yield browser


@contextmanager
def _serving(folder: Path) -> Iterator["subprocess.Popen[str]"]:
    words = [*route.PROGRAM, "route", "plant", "--serve", "--new-password"]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server
        finally:
            server.terminate()


@contextmanager
def _monitors(plant: Path, count: int) -> Iterator[ExitStack]:
    """Gives what stops the last of them."""
    config = Config(bearings=_BEARINGS, arrays=(ArrayConfig(),))
    samples = render(Scene(1470, look_up("6205").orders, {}), seconds=130)
    with replaying(config, None, print) as replay:
        for _ in replay.hear([Block(samples[None], RATE_HZ, gap=True)]):
            pass
        heard = replay.monitor.store.snapshot()

    def snapshot() -> Snapshot:
        return replace(heard, time=math.floor(time.time()))

    with ExitStack() as stack:
        for number in range(count):
            page, own = on_a_free_port(PageConfig(port=0)), stack.enter_context(ExitStack())
            server = replays_page(page, snapshot, bearings=_BEARINGS)
            own.enter_context(running({"page": server}, lambda *_: None))
            (place := plant / f"monitored {number}").mkdir(exist_ok=True)
            (place / "machine.toml").write_text(f'device = "{page_url(page)}"')
        yield own


def _take(folder: Path, seed: int) -> Path:
    scene = Scene(1470, look_up("6205").orders, {"inner": 0.0} if seed % 2 else {}, build=seed)
    samples = render(scene, seconds=_TAKE_S, rate_hz=_PHONE_HZ, seed=100 + seed)
    with av.open(str(path := folder / f"take {seed}.m4a"), "w") as media:
        stream = media.add_stream("aac", rate=_PHONE_HZ, layout="mono")
        scaled = (0.5 * samples / np.abs(samples).max()).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(scaled[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = _PHONE_HZ, 0
        media.mux(stream.encode(frame) + stream.encode(None))
    return path
