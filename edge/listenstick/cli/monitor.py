"""`listenstick monitor`: a verdict for each window, steadied by the state machine."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from listenstick.cli import options
from listenstick.cli.program import Failures, say, say_wrapped, warn
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.monitor.loop import Report


class MonitorCommand(TyperCommand):
    """Lets one `--replay` take many files, as a shell's `*.wav` needs. Typer's take one each."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        replaying = False
        for arg in args:
            if arg.startswith("-") or arg.lower().endswith(".toml"):
                replaying = arg.partition("=")[0] == "--replay"
            elif replaying and spread[-1] != "--replay":
                spread.append("--replay")
            spread.append(arg)
        return super().parse_args(ctx, spread)


def monitor(
    config_argument: Annotated[
        Path | None, typer.Argument(metavar="CONFIG.toml", help="The same as --config.")
    ] = None,
    replay: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE...", help="Recordings to hear one after another, at full pace."),
    ] = None,
    rpm: options.Rpm = None,
    designation: options.Designation = None,
    geometry: options.Geometry = None,
    orders: options.Orders = None,
    rate_hz: options.Rate = None,
    channel: options.Channel = None,
    array: options.Array = None,
    model_file: options.ModelFile = None,
    baseline: options.BaselineFile = None,
    config_file: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Listen window by window, and raise an alarm on what lasts."""
    if config_argument and config_file:
        raise InputError(f"both {config_argument} and {config_file} are given as config; give one")
    if not replay:
        raise InputError("there is nothing to listen to; give recordings with --replay FILE...")

    from msgspec.structs import replace

    from listenstick.cli import settings, wording
    from listenstick.diagnosis.model import load_model
    from listenstick.monitor.ears import listeners_for
    from listenstick.monitor.loop import Monitor
    from listenstick.monitor.records import report_record

    config = settings.read_config(config_argument or config_file, model=model_file)
    bearings = settings.choose_bearings(
        config, rpm=rpm, designation=designation, geometry=geometry, orders=orders
    )
    config = replace(config, bearings=bearings)
    source = settings.choose_array(
        config, rate_hz=rate_hz, channel=channel, array=array, baseline=baseline
    )
    model = load_model(config.model)
    loop = Monitor(listeners_for(config, source, model), config.alarm)

    printer = _Printer(config.machine)
    failures = Failures()
    for path in settings.each_path(replay, failures):
        with failures.noted():
            try:
                recording = settings.open_recording(path, source)
                if not as_json:
                    say(f"{path}: {recording.channel}, {recording.rate_hz:g} Hz")
                for report in loop.listen(recording.blocks()):
                    if as_json:
                        origin = {"file": str(path), "machine": config.machine}
                        say(wording.json_line(origin | report_record(report)))
                    else:
                        printer.print(report)
            except InputError as error:
                loop.lose(str(error))  # or the next file's first window would hold this one's end
                raise
            for note in recording.notes:
                warn(f"note: {path}: {note}")
    failures.exit_if_any()


class _Printer:
    """A line for each window, explained only when there is something new to explain."""

    def __init__(self, machine: str | None) -> None:
        self._machine = machine
        self._causes: dict[str, str] = {}

    def print(self, report: "Report") -> None:
        from listenstick.cli import wording
        from listenstick.diagnosis.verdict import State

        heard = report.status.heard
        cause = heard.reason if heard.state is State.UNKNOWN else ""
        say(wording.report_line(report, self._machine))
        if report.changed or cause != self._causes.get(heard.bearing):
            for line in wording.explanation(report.status):
                say_wrapped(" " * 9, line)
        self._causes[heard.bearing] = cause
