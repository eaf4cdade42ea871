"""One self-contained HTML file on recordings, a training run or devices' histories.

Heavy imports wait until the command runs.
"""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import Failures, say
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.config.flags import Flags


@options.shared()
def report(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Recordings, or one model file, or histories copied from devices.",
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="R.html", help="Named after the first input by default."
        ),
    ] = None,
    *,
    flags: "Flags",
    rate_hz: options.Rate = None,
    clips: Annotated[
        bool, typer.Option("--clips/--no-clips", help="Include sound, which may hold speech.")
    ] = True,
) -> None:
    """Write one HTML file on recordings, a training run or devices' histories."""
    if not all(map(importlib.util.find_spec, ("jinja2", "matplotlib"))):
        raise InputError("the workstation's packages are missing; install listenstick's lab extra")
    from listenstick.config.flags import configure, read_config
    from listenstick.storing import write_whole
    from listenstick_lab.report import history, recording, training
    from listenstick_lab.report.inputs import sort_inputs, target

    kind, paths = sort_inputs(inputs)
    output = target(output, paths)
    failures = Failures()
    read_config(flags["config"])
    if kind == "recordings":
        config, source = configure(flags, rate_hz=rate_hz)
        page = recording.recordings_page(paths, config, source, failures, clips=clips)
    elif rate_hz or any(value for name, value in flags.items() if name != "config"):
        raise InputError(f"{kind} are reported as they are; leave out the flags for recordings")
    elif kind == "histories":
        page = history.histories_page(paths, failures, clips=clips)
    else:
        page = training.training_page(paths[0])
    write_whole(output, page.encode(errors="backslashreplace"))
    say(str(output))
    failures.exit_if_any()
