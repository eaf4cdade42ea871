"""`listenstick diagnose`: one verdict for each file and bearing."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import Failures, printable, say, say_wrapped
from listenstick.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from listenstick.diagnosis.hearing import Hearing
    from listenstick.diagnosis.verdict import Verdict
    from listenstick.monitor.config import BearingConfig
    from listenstick.sources.files import Recording


def diagnose(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Recordings, folders or patterns.")
    ],
    rpm: options.Rpm = None,
    designation: options.Designation = None,
    geometry: options.Geometry = None,
    orders: options.Orders = None,
    direction: options.Direction = None,
    rate_hz: options.Rate = None,
    channel: options.Channel = None,
    array: options.Array = None,
    model_file: options.ModelFile = None,
    baseline: options.BaselineFile = None,
    config_file: options.ConfigFile = None,
    as_json: options.Json = False,
    csv_file: Annotated[
        Path | None,
        typer.Option("--csv", metavar="OUT.csv", help="Also write the results as a spreadsheet."),
    ] = None,
) -> None:
    """Give a verdict on each recording, with its evidence."""
    from msgspec.structs import replace

    from listenstick.cli import settings, sheet, wording
    from listenstick.diagnosis.model import load_model
    from listenstick.monitor.ears import listeners_for
    from listenstick.monitor.records import verdict_record

    config = settings.read_config(config_file, model=model_file)
    bearings = settings.choose_bearings(
        config,
        rpm=rpm,
        designation=designation,
        geometry=geometry,
        orders=orders,
        direction=direction,
    )
    config = replace(config, bearings=bearings)
    source = settings.choose_array(
        config,
        rate_hz=rate_hz,
        channel=channel,
        array=array,
        baseline=baseline,
        direction=direction,
    )
    model = load_model(config.model)

    if csv_file:
        sheet.check_replaceable(csv_file)

    failures, records = Failures(), []
    for path in settings.each_path(files, failures):
        if csv_file and path.resolve() == csv_file.resolve():
            continue
        listeners = list(listeners_for(config, source, model).values())
        origin = {"file": str(path), "machine": config.machine}
        with failures.noted() as errors:
            recording = settings.open_recording(path, source)
            length_s = listen(recording, listeners)
            read = {
                "channel": recording.channel,
                "rate_hz": float(recording.rate_hz),
                "length_s": round(length_s, 3),
                "notes": list(recording.notes),
            }
            for bearing, listener in zip(bearings, listeners, strict=True):
                verdict = listener.summary()
                records.append(origin | verdict_record(verdict) | read)
                if as_json:
                    say(wording.json_line(records[-1]))
                else:
                    _print(verdict, config.machine, bearing, recording, length_s)
        records += [origin | {"state": "unknown", "reason": f"Not read: {e}"} for e in errors]
    if csv_file:
        if not any("bearing" in record for record in records):
            raise InputError(f"{csv_file} was not written, since no recording was read; give one")
        sheet.write_results(csv_file, records)
    failures.exit_if_any()


def listen(recording: "Recording", listeners: "Sequence[Hearing]") -> float:
    """Read the file once for all listeners, and return its length in seconds."""
    from listenstick.sources.blocks import feed

    return feed(recording.blocks(), [(each.add, each.window_s) for each in listeners])


def _print(
    verdict: "Verdict",
    machine: str | None,
    bearing: "BearingConfig",
    recording: "Recording",
    length_s: float,
) -> None:
    from rich.console import Console
    from rich.text import Text

    from listenstick.cli import wording

    rows = {
        "Finding": [verdict.reason],
        "Advice": [verdict.advice],
        "Evidence": wording.evidence_table(verdict),
        "Health": wording.describe_health(verdict),
        "Speed": [wording.describe_speed(verdict, bearing)],
        "Bearing": [wording.describe_bearing(bearing)],
        "Read": [f"{recording.channel}, {recording.rate_hz:g} Hz, {length_s:.1f} s"],
        "Note": list(recording.notes),
    }
    title = printable(f"{recording.path}: {wording.subject(machine, verdict.bearing)}: ")
    headline = (printable(wording.headline(verdict)), wording.STYLES[verdict.state])
    Console().print(Text.assemble(title, headline), soft_wrap=True)
    for label, lines in rows.items():
        for number, line in enumerate(filter(None, lines)):
            say_wrapped(f"  {label if number == 0 else '':<10}", line)
    say()
