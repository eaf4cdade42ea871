"""The demo's story, and its picture. Only the sound is scripted: the monitor is told nothing."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from listenstick.arrays import Floats
from listenstick.cli import wording
from listenstick.cli.program import printable, say, say_wrapped
from listenstick.diagnosis import catalogue
from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.listener import Listener
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.verdict import State
from listenstick.hardware.terminal import draw_ring, draw_strip
from listenstick.monitor.config import Config
from listenstick.monitor.loop import Monitor, Report
from listenstick.monitor.patterns import ring_frame
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import Scene, render

_RATE_HZ = 16000
_TRUE_RPM = 1772.0
_BEARING = Bearing("6205", rpm=1800.0, orders=catalogue.look_up("6205").orders)
_TITLE = "A simulated 6205 bearing, rated 1800 rpm, heard by the real monitor"
_SHOW_S = 20.0  # on a terminal; a pipe gets it all at once
_MARKS = {State.OK: "o", State.WARNING: "W", State.DAMAGE: "D", State.UNKNOWN: "?"}


@dataclass(frozen=True)
class _Chapter:
    caption: str
    windows: int
    fault_db: float | None = None
    hammer: bool = False


_STORY = (
    _Chapter("The bearing is sound.", 5),
    _Chapter("A hammer strikes the frame, once.", 3, hammer=True),
    _Chapter("A pit opens, too faint to hear.", 3, fault_db=-30),
    _Chapter("The pit, in the inner race, grows.", 6, fault_db=-12),
    _Chapter("The race is breaking up.", 13, fault_db=-2),
)


def play(config: Config) -> None:
    listener = Listener(_BEARING, load_model(config.model))
    heard = _hear(Monitor({_BEARING.name: listener}, config.alarm), listener.window_s)
    console = Console()
    last = _animate(heard, console) if console.is_interactive else _log(heard)
    say()
    say(f"The monitor's last word: {wording.headline(last.status.shown)}")
    for line in wording.explanation(last.status):
        say_wrapped("  ", line)
    say()
    say("Now try your own: listenstick diagnose FILE --rpm 1480 --bearing 6205")


def _hear(monitor: Monitor, window_s: float) -> Iterator[tuple[str, Report]]:
    assert _BEARING.orders is not None
    for seed, chapter in enumerate(_STORY):
        faults = {} if chapter.fault_db is None else {"inner": chapter.fault_db}
        scene = Scene(_TRUE_RPM, _BEARING.orders, faults)
        seconds = chapter.windows * round(window_s * _RATE_HZ) / _RATE_HZ
        samples = render(scene, seconds=seconds, rate_hz=_RATE_HZ, seed=seed)
        if chapter.hammer:
            _strike(samples[_RATE_HZ // 2 :])
        for window in np.array_split(samples, chapter.windows):
            for report in monitor.push(Block(window[np.newaxis], _RATE_HZ)):
                yield chapter.caption, report


def _strike(samples: Floats) -> None:
    time_s = np.arange(samples.size) / _RATE_HZ
    samples += 0.8 * np.exp(-time_s / 0.02) * np.sin(2 * np.pi * 2300 * time_s)


def _log(heard: Iterable[tuple[str, Report]]) -> Report:
    say(f"{_TITLE} (ring at left)")
    told = ""
    for caption, report in heard:
        if caption != told:
            say()
            say(told := caption)
        ring = draw_strip(ring_frame([report.status], 0))
        say(f"  [{ring}]  {wording.report_line(report, None)}")
    return report


def _animate(heard: Iterable[tuple[str, Report]], console: Console) -> Report:
    seen: list[tuple[str, Report]] = []
    step_s = _SHOW_S / sum(chapter.windows for chapter in _STORY)
    began = time.monotonic()
    ended = False

    def picture() -> Group:
        # The last picture stays on the screen, so it shows the lit half of a flash.
        time_s = 0.0 if ended else time.monotonic() - began
        return _picture(seen[:], console.options.ascii_only, time_s)

    with Live(console=console, get_renderable=picture, refresh_per_second=12):
        for each in heard:
            seen.append(each)
            # Against the start, so that a slow machine spends its pauses on working.
            time.sleep(max(0.0, began + len(seen) * step_s - time.monotonic()))
        ended = True
    return seen[-1][1]


def _picture(seen: list[tuple[str, Report]], ascii_only: bool, time_s: float) -> Group:
    title = Text(_TITLE, "bold")
    if not seen:
        return Group(title)
    caption, report = seen[-1]
    shown, heard = report.status.shown, report.status.heard
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="dim", no_wrap=True)
    for label, text in (
        ("Sound", Text(f"{wording.clock(report.time_s)}, played fast")),
        ("Simulator", Text(caption)),
        ("", Text()),
        ("Ring", Text(printable(wording.headline(shown)), wording.STYLES[shown.state])),
        ("This window", Text(printable(wording.headline(heard).lower()))),
        ("Speed", Text(wording.describe_speed(heard, _BEARING.rpm))),
        ("", Text()),
        ("Ring so far", _marks(report.status.shown.state for _, report in seen)),
        ("Windows", _marks(report.status.heard.state for _, report in seen)),
    ):
        facts.add_row(label, text)
    both = Table.grid(padding=(0, 4))
    both.add_column(no_wrap=True)
    both.add_row(draw_ring(ring_frame([report.status], time_s), ascii_only=ascii_only), facts)
    key = Text("o ok   ? cannot tell yet   W warning   D damage", "dim")
    return Group(title, Padding(both, (1, 0, 1, 2), expand=False), key)


def _marks(states: Iterable[State]) -> Text:
    return Text.assemble(*((_MARKS.get(state, "-"), wording.STYLES[state]) for state in states))
