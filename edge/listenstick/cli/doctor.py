"""`listenstick doctor`: whether this computer can watch its machine, and if not, what to do."""

from typing import Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import say, say_wrapped


def doctor(
    array: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this one of the config's arrays.")
    ] = None,
    rpm: options.Rpm = None,
    designation: options.Designation = None,
    geometry: options.Geometry = None,
    orders: options.Orders = None,
    config_file: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Check the array, microphones, speed, ring, pins and pace while the machine runs."""
    from dataclasses import asdict

    from msgspec.structs import replace

    from listenstick.cli import live, settings, wording
    from listenstick.cli.doctor_checks import examine
    from listenstick.cli.doctor_sound import Outcome

    config = live.read_config(config_file)
    bearings = settings.choose_bearings(
        config, rpm=rpm, designation=designation, geometry=geometry, orders=orders
    )
    config = replace(config, bearings=bearings)
    several = array is None and len(config.arrays) > 1
    arrays = config.arrays if several else (settings.choose_array(config, array=array),)

    failures = 0
    for finding in examine(config, [live.as_live(each) for each in arrays]):
        failures += finding.outcome is Outcome.FAIL
        if as_json:
            say(wording.json_line(asdict(finding)))
        else:
            subject = f"{finding.array}: " if several and finding.array else ""
            say_wrapped(f"{finding.outcome.upper():<6}{finding.check:<15}", subject + finding.text)
    if not as_json:
        say(f"Checks failed: {failures}" if failures else "No check failed.")
    if failures:
        raise typer.Exit(1)
