"""The demo's picture."""

import time
from collections.abc import Iterable

from rich.console import Console, Group
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from listenstick.cli import wording
from listenstick.cli.monitor_runs import clock, explanation
from listenstick.cli.program import printable, say, say_wrapped
from listenstick.config import Config
from listenstick.hardware.terminal import draw_ring, draw_strip
from listenstick.messages import direction_text
from listenstick.monitor import demo
from listenstick.monitor.demo import Moment
from listenstick.monitor.ring import ring_frame
from listenstick.results import State

_TITLE = "A simulated motor's two 6205 bearings, heard by the real monitor"
_SHOW_S = 20.0  # on a terminal; a pipe gets it all at once
_MARKS = {State.OK: "o", State.WARNING: "W", State.DAMAGE: "D", State.UNKNOWN: "?"}


def play(config: Config) -> None:
    heard = demo.hear(config)
    console = Console()
    last = _animate(heard, console) if console.is_interactive else _log(heard)
    for report in reversed(last.reports):
        shown = report.status.shown
        say()
        say(f"The monitor's last word: {wording.headline(shown)} at the {shown.bearing} bearing")
        for line in explanation(report.status):
            say_wrapped("  ", line)
    say()
    say("Now try your own: listenstick diagnose FILE --rpm 1480 --bearing 6205")


def _log(heard: Iterable[Moment]) -> Moment:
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
        at = clock(moment.reports[0].time_s)
        say(f"  [{draw_strip(ring_frame(statuses, 0))}]  {at}{states.rstrip()}")
    return moment


def _animate(heard: Iterable[Moment], console: Console) -> Moment:
    seen: list[Moment] = []
    step_s = _SHOW_S / sum(chapter.windows for chapter in demo.CHAPTERS)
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


def _picture(seen: list[Moment], ascii_only: bool, time_s: float) -> Group:
    title = Text(_TITLE, "bold")
    if not seen:
        return Group(title)
    now = seen[-1]
    statuses = [report.status for report in now.reports]
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="dim", no_wrap=True)
    facts.add_row("Sound", Text(f"{clock(now.reports[0].time_s)}, played fast"))
    facts.add_row("Simulator", Text(now.caption))
    for number, status in enumerate(statuses):
        shown = status.shown
        headline = printable(wording.headline(shown)), wording.STYLES[shown.state]
        facts.add_row()
        facts.add_row(
            shown.bearing, Text.assemble(f"at {demo.AZIMUTHS_DEG[shown.bearing]:.0f}: ", headline)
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
