"""`listenstick doctor`: whether this computer can watch its machine, and if not, what to do."""

from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import say, say_wrapped

if TYPE_CHECKING:
    from listenstick.config.flags import Flags


@options.shared(without=("direction", "channel", "array", "model", "baseline"))
def doctor(
    array: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this one of the config's arrays.")
    ] = None,
    *,
    flags: "Flags",
    as_json: options.Json = False,
) -> None:
    """Check the array, microphones, speed, ring, pins and pace while the machine runs."""
    from dataclasses import asdict

    from listenstick.cli import live, wording
    from listenstick.cli.doctor_checks import examine
    from listenstick.cli.doctor_sound import Outcome
    from listenstick.config.flags import choose_array, configure_machine

    config = configure_machine(live.with_system_config(flags))
    several = array is None and len(config.arrays) > 1
    arrays = config.arrays if several else (choose_array(config, array=array),)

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
