"""`listenstick doctor`: whether this computer can watch its machine, and if not, what to do."""

from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import say, say_wrapped, warn

if TYPE_CHECKING:
    from listenstick.config.flags import Flags


@options.shared(
    without=("rpm_measured", "direction", "channel", "array", "signal_unit", "model", "baseline")
)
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
    from functools import partial

    from listenstick.cli import wording
    from listenstick.config.flags import choose_array, configure_machine
    from listenstick.monitor.capture import live_blocks
    from listenstick.monitor.folder import with_system_config
    from listenstick.system.checks import CheckResult, run_checks

    config = configure_machine(with_system_config(flags))
    several = array is None and len(config.arrays) > 1
    arrays = config.arrays if several else (choose_array(config, array=array),)

    failures = 0
    for each in run_checks(config, arrays, warn, partial(live_blocks, config)):
        failures += each.outcome is CheckResult.FAIL
        if as_json:
            say(wording.json_line(asdict(each)))
        else:
            subject = f"{each.array}: " if several and each.array else ""
            say_wrapped(f"{each.outcome.upper():<6}{each.check:<15}", subject + each.text)
    if not as_json:
        say(f"Checks failed: {failures}" if failures else "No check failed.")
    if failures:
        raise typer.Exit(1)
