"""What `listenstick monitor` prints, live and in a replay."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from listenstick.api import open_source
from listenstick.cli.program import Failures, each_path, say, say_wrapped, warn
from listenstick.cli.wording import evidence_table, headline, json_line
from listenstick.config import Config
from listenstick.config.flags import Flags, configure_machine
from listenstick.descriptions import subject
from listenstick.errors import needs_extra
from listenstick.follow.alarm import AlarmStatus
from listenstick.hardware.errors import require_linux
from listenstick.monitor.clock import iso
from listenstick.monitor.events import Event, EventKind
from listenstick.monitor.replay import replaying
from listenstick.monitor.status import Snapshot, WindowReport, report_record
from listenstick.results import Cause

if TYPE_CHECKING:
    from listenstick.monitor.watch import Show

_OWN_REPORT = (EventKind.RAISED, EventKind.CHANGED, EventKind.CLEARED, EventKind.STATE)


def switch_off(flags: Flags, folder: Path | None) -> None:
    require_linux("--off")
    from listenstick.monitor import service

    def read_config() -> Config:
        config = configure_machine(flags)
        return replace(config, state_dir=folder or config.state_dir)

    if error := service.switch_off(read_config):
        warn(f"note: the pins are off, but the monitor will not start: {error}")


def live(config: Config, config_file: Path | None, *, as_json: bool) -> None:
    require_linux()
    with needs_extra("pi", otherwise="give recordings with --replay FILE..."):
        import alsaaudio  # noqa: F401
    from listenstick.monitor.service import serve

    page = None
    if config.page:
        from listenstick.web.device import monitors_page

        page = partial(monitors_page, config_file=config_file)
    # A journal on an SD card is spared the line for each window.
    serve(config, printing(as_json=as_json, news_only=not sys.stdout.isatty()), page=page)


def printing(*, as_json: bool, news_only: bool) -> "Show":
    """What a live monitor prints."""
    printer = _Printer(None, news_only=news_only)

    def show(reports: Sequence[WindowReport], events: Sequence[Event], snapshot: Snapshot) -> None:
        printer.machine = snapshot.machine  # which the page may change
        with suppress(OSError):  # a log on a full disk must not end the monitoring
            for report in reports:
                if as_json:
                    origin = {"machine": snapshot.machine, "utc": iso(snapshot.time)}
                    dropped = {"dropped_s": snapshot.instrument.dropped_s}
                    say(json_line(origin | report_record(report) | dropped))
                else:
                    printer.print(report)
        with suppress(OSError):
            for event in events:
                if event.kind not in _OWN_REPORT:
                    warn(event_line(event.bearing, event.text, event.by))

    return show


def replay(
    config: Config, files: Iterable[str], folder: Path | None, *, real_time: bool, as_json: bool
) -> None:
    printer, failures = _Printer(config.machine), Failures()
    page = None
    if config.page:
        from listenstick.web.device import replays_page

        page = partial(replays_page, bearings=config.bearings)
    with replaying(config, folder, lambda text: warn(f"note: {text}"), page) as replayed:
        for path in each_path(files, failures):
            with failures.noted():
                recording = open_source(path, config.arrays[0])
                if not as_json:
                    say(f"{path}: {recording.channel}, {recording.rate_hz:g} Hz")
                for report in replayed.hear(recording.blocks(), real_time=real_time):
                    if as_json:
                        origin = {"file": str(path), "machine": config.machine}
                        say(json_line(origin | report_record(report)))
                    else:
                        printer.print(report)
                for note in recording.notes:
                    warn(f"note: {path}: {note}")
    failures.exit_if_any()


def event_line(bearing: str, text: str, by: str | None) -> str:
    return f"{bearing and f'{bearing}: '}{text}{f' ({by})' if by else ''}"


class _Printer:
    """A line for each window, explained only when there is something new to explain."""

    def __init__(self, machine: str | None, *, news_only: bool = False) -> None:
        self.machine, self._news_only = machine, news_only
        self._causes: dict[str, Cause | None] = {}

    def print(self, report: WindowReport) -> None:
        heard = report.status.heard
        news = report.changed or (heard.bearing, heard.cause) not in self._causes.items()
        self._causes[heard.bearing] = heard.cause
        if news or not self._news_only:
            say(report_line(report, self.machine))
        if news:
            for line in explanation(report.status):
                say_wrapped(" " * 9, line)


def clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def report_line(report: WindowReport, machine: str | None) -> str:
    shown, heard = report.status.shown, report.status.heard
    speed = "speed not measured" if heard.rpm is None else f"{heard.rpm:.0f} rpm"
    return (
        f"{clock(report.time_s)}  {subject(machine, shown.bearing)}  {headline(shown):<15}  "
        f"this window: {headline(heard).lower()}, {speed}"
    )


def explanation(status: AlarmStatus) -> list[str]:
    """The reason, an alarm's evidence and urgency, and the advice."""
    shown, heard = status.shown, status.heard
    lines = [shown.reason]
    if shown.state.flagged:
        lines += [*evidence_table(shown), f"Urgency: {shown.urgency}"]
    lines.append(shown.advice)
    if shown.state.flagged and not heard.state.flagged:
        lines.append(f"This window: {heard.reason}")
    return [line for line in lines if line]
