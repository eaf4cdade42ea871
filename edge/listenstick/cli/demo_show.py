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
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.model import load_model
from listenstick.hardware.terminal import draw_ring, draw_strip
from listenstick.machine import catalogue
from listenstick.messages import direction_text
from listenstick.monitor.loop import BareMonitor
from listenstick.monitor.ring import ring_frame
from listenstick.monitor.status import WindowReport
from listenstick.results import State
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick.stream import analyser_for

_RATE_HZ = 16000
_TRUE_RPM = 1772.0
_AZIMUTHS_DEG = {"drive-end": 150.0, "fan-end": 60.0}  # the first one fails
_BEARINGS = tuple(
    BearingConfig(name=name, rpm=1800.0, designation="6205", direction=azimuth_deg)
    for name, azimuth_deg in _AZIMUTHS_DEG.items()
)
_TITLE = "A simulated motor's two 6205 bearings, heard by the real monitor"
_SHOW_S = 20.0  # on a terminal; a pipe gets it all at once
_MARKS = {State.OK: "o", State.WARNING: "W", State.DAMAGE: "D", State.UNKNOWN: "?"}


@dataclass(frozen=True)
class _Chapter:
    caption: str
    windows: int
    fault_db: float | None = None
    hammer: bool = False


@dataclass(frozen=True)
class _Moment:
    caption: str
    reports: list[WindowReport]  # on one window, in the order of the bearings


_STORY = (
    _Chapter("Both bearings are sound.", 5),
    _Chapter("A hammer strikes the frame, once.", 3, hammer=True),
    _Chapter("A pit opens at the drive end, too faint to hear.", 3, fault_db=-35),
    _Chapter("The pit, in the inner race, grows.", 6, fault_db=-4),
    _Chapter("The race is breaking up.", 13, fault_db=10),
)


def play(config: Config) -> None:
    analyser = analyser_for(
        Config(bearings=_BEARINGS),
        ArrayConfig(type="respeaker"),
        load_model(config.model),
        live=True,
    )
    heard = _hear(BareMonitor(analyser, config.alarm), analyser.window_s)
    console = Console()
    last = _animate(heard, console) if console.is_interactive else _log(heard)
    for report in reversed(last.reports):
        shown = report.status.shown
        say()
        say(f"The monitor's last word: {wording.headline(shown)} at the {shown.bearing} bearing")
        for line in wording.explanation(report.status):
            say_wrapped("  ", line)
    say()
    say("Now try your own: listenstick diagnose FILE --rpm 1480 --bearing 6205")


def _hear(monitor: BareMonitor, window_s: float) -> Iterator[_Moment]:
    orders = catalogue.look_up("6205").orders
    for seed, chapter in enumerate(_STORY):
        faults = {} if chapter.fault_db is None else {"inner": chapter.fault_db}
        seconds = chapter.windows * round(window_s * _RATE_HZ) / _RATE_HZ
        scenes = Scene(_TRUE_RPM, orders, faults), Scene(_TRUE_RPM, orders, build=1)
        sounds = [render(scene, seconds=seconds, rate_hz=_RATE_HZ, seed=seed) for scene in scenes]
        if chapter.hammer:
            _strike(sounds[0][_RATE_HZ // 2 :])
        sources = [Placed(*pair) for pair in zip(sounds, _AZIMUTHS_DEG.values(), strict=True)]
        samples = render_array(sources, Room(), rate_hz=_RATE_HZ, seed=seed)
        for window in np.array_split(samples, chapter.windows, axis=1):
            yield _Moment(chapter.caption, monitor.push(Block(window, _RATE_HZ)))


def _strike(samples: Floats) -> None:
    time_s = np.arange(samples.size) / _RATE_HZ
    samples += 0.8 * np.exp(-time_s / 0.02) * np.sin(2 * np.pi * 2300 * time_s)


def _log(heard: Iterable[_Moment]) -> _Moment:
    say(_TITLE)
    say("At left is the ring, unrolled from azimuth 0 to 330.")
    told = ""
    for moment in heard:
        if moment.caption != told:
            say()
            say(told := moment.caption)
        statuses = [report.status for report in moment.reports]
        states = "".join(
            f"  {status.shown.bearing} {wording.headline(status.shown):<15}" for status in statuses
        )
        clock = wording.clock(moment.reports[0].time_s)
        say(f"  [{draw_strip(ring_frame(statuses, 0))}]  {clock}{states.rstrip()}")
    return moment


def _animate(heard: Iterable[_Moment], console: Console) -> _Moment:
    seen: list[_Moment] = []
    step_s = _SHOW_S / sum(chapter.windows for chapter in _STORY)
    began = time.monotonic()
    ended = False

    def picture() -> Group:
        # The last picture stays on the screen, so it shows the pointer, lit.
        time_s = 0.0 if ended else time.monotonic() - began
        return _picture(seen[:], console.options.ascii_only, time_s)

    with Live(console=console, get_renderable=picture, refresh_per_second=12):
        for each in heard:
            seen.append(each)
            # Against the start, so that a slow machine spends its pauses on working.
            time.sleep(max(0.0, began + len(seen) * step_s - time.monotonic()))
        ended = True
    return seen[-1]


def _picture(seen: list[_Moment], ascii_only: bool, time_s: float) -> Group:
    title = Text(_TITLE, "bold")
    if not seen:
        return Group(title)
    now = seen[-1]
    statuses = [report.status for report in now.reports]
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="dim", no_wrap=True)
    facts.add_row("Sound", Text(f"{wording.clock(now.reports[0].time_s)}, played fast"))
    facts.add_row("Simulator", Text(now.caption))
    for number, status in enumerate(statuses):
        shown = status.shown
        headline = printable(wording.headline(shown)), wording.STYLES[shown.state]
        facts.add_row()
        facts.add_row(
            shown.bearing, Text.assemble(f"at {_AZIMUTHS_DEG[shown.bearing]:.0f}: ", headline)
        )
        facts.add_row("  so far", _marks(each.reports[number].status.shown.state for each in seen))
    directions = [direction for status in statuses for direction in status.directions]
    facts.add_row("Impacts", Text(direction_text(directions[0]) if directions else "no alarm"))
    both = Table.grid(padding=(0, 4))
    both.add_column(no_wrap=True)
    both.add_row(draw_ring(ring_frame(statuses, time_s), ascii_only=ascii_only), facts)
    key = Text("o ok   ? cannot tell yet   W warning   D damage", "dim")
    return Group(title, Padding(both, (1, 0, 1, 2), expand=False), key)


def _marks(states: Iterable[State]) -> Text:
    return Text.assemble(*((_MARKS.get(state, "-"), wording.STYLES[state]) for state in states))
