"""`listenstick diagnose`: one verdict for each file and bearing."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import Failures, each_path, printable, say, say_wrapped
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.config import BearingConfig
    from listenstick.config.flags import Flags
    from listenstick.results import Verdict


@options.shared()
def diagnose(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Recordings, folders or patterns.")
    ],
    *,
    flags: "Flags",
    rate_hz: options.RateFlag = None,
    as_json: options.Json = False,
    csv_file: Annotated[
        Path | None,
        typer.Option("--csv", metavar="OUT.csv", help="Also write the results as a spreadsheet."),
    ] = None,
) -> None:
    """Give a verdict on each recording, with its evidence."""
    from listenstick import api
    from listenstick.cli import sheet, wording
    from listenstick.config.flags import configure
    from listenstick.diagnosis.model import load_model

    config, array = configure(flags, rate_hz=rate_hz)
    model = load_model(config.model)

    if csv_file:
        sheet.check_replaceable(csv_file)

    failures, records = Failures(), []
    for path in each_path(files, failures):
        if csv_file and path.resolve() == csv_file.resolve():
            continue
        with failures.noted() as errors:
            verdicts = api.diagnose_source(path, config, array, model)
            for bearing, verdict in zip(config.bearings, verdicts, strict=True):
                records.append(verdict.to_dict())
                if as_json:
                    say(wording.json_line(records[-1]))
                else:
                    _print(verdict, bearing)
        origin = {"file": str(path), "machine": config.machine}
        records += [origin | {"state": "unknown", "reason": f"Not read: {e}"} for e in errors]
    if csv_file:
        if not any("bearing" in record for record in records):
            raise InputError(f"{csv_file} was not written, since no recording was read; give one")
        sheet.write_results(csv_file, records)
    failures.exit_if_any()


def _print(verdict: "Verdict", bearing: "BearingConfig") -> None:
    from rich.console import Console
    from rich.text import Text

    from listenstick.cli import wording

    origin = verdict.origin
    assert origin
    rows = {
        "Finding": [verdict.reason],
        "Urgency": [verdict.urgency or ""],
        "Advice": [verdict.advice],
        "Evidence": wording.evidence_table(verdict),
        "Runner-up": [wording.describe_runner_up(verdict)],
        "Health": wording.describe_health(verdict),
        "Velocity": [wording.describe_velocity(verdict.velocity_mm_s, verdict.iso_zone)],
        "Speed": [wording.describe_speed(verdict, bearing)],
        "Bearing": [wording.describe_bearing(bearing)],
        "Read": [f"{origin.channel}, {origin.rate_hz:g} Hz, {origin.length_s:.1f} s"],
        "Note": list(origin.notes),
    }
    title = printable(f"{origin.file}: {wording.subject(origin.machine, verdict.bearing)}: ")
    headline = (printable(wording.headline(verdict)), wording.STYLES[verdict.state])
    Console().print(Text.assemble(title, headline), soft_wrap=True)
    for label, lines in rows.items():
        for number, line in enumerate(filter(None, lines)):
            say_wrapped(f"  {label if number == 0 else '':<10}", line)
    say()
