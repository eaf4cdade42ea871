"""Speed and memory, measured on one thread beside their peers.

A suite is a module of this package, listed in SUITES, with a function
`run(sound: Sound) -> Iterator[Row]`. NumPy is imported only once a suite runs.
"""

import json
import platform
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import say, warn
from listenstick.errors import InputError
from listenstick_lab.bench.measure import Row

QUICK = ("kernel", "pipeline", "array")
SUITES = (*QUICK, "papers", "training", "directions", "outputs", "files", "monitor")


def bench(
    suites: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SUITE]...", help=f"Any of {', '.join(SUITES)}. The first three by default."
        ),
    ] = None,
    sound: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A recording to work on, in place of one from LISTENSTICK_DATA or a simulation.",
        ),
    ] = None,
    rate_hz: options.Rate = None,
    channel: options.Channel = None,
    as_json: options.Json = False,
) -> None:
    """Measure speed and memory against their targets. The status is 1 if one is missed."""
    for name in suites or ():
        if name not in SUITES:
            raise InputError(f"no benchmark is named {name!r}; choose from {', '.join(SUITES)}")
    if sound is None and (rate_hz is not None or channel is not None):
        raise InputError("--rate and --channel describe a recording; name it with --sound")
    try:
        from threadpoolctl import threadpool_limits

        modules = [import_module(f"{__name__}.{name}") for name in suites or QUICK]
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing; install listenstick's bench extra") from error

    from listenstick.dsp.kernel import instruction_set
    from listenstick_lab.bench.sound import load_sound

    heard = load_sound(sound, rate_hz=rate_hz, channel=channel)
    warn(f"{platform.machine()}, {instruction_set()}, one thread; sound: {heard.origin}")
    missed = False
    with threadpool_limits(1):  # after the imports, since it limits only what is loaded
        for module in modules:
            for row in module.run(heard):
                say(_as_json(row, heard.origin) if as_json else str(row))
                missed |= not row.met
    if missed:
        raise typer.Exit(1)


def _as_json(row: Row, origin: str) -> str:
    return json.dumps(asdict(row) | {"met": row.met, "sound": origin})
