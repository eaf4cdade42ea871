"""One self-contained HTML file on recordings, a training run or devices' histories.

Heavy imports wait until the command runs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import say, warn
from listenstick.errors import InputError, ListenstickError, needs_extra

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
    rate_hz: options.RateFlag = None,
    clips: Annotated[
        bool, typer.Option("--clips/--no-clips", help="Include sound, which may hold speech.")
    ] = True,
) -> None:
    """Write one HTML file on recordings, a training run or devices' histories."""
    from listenstick.config.flags import configure, read_config
    from listenstick.storing import write_whole

    with needs_extra("lab"):
        from listenstick_lab.report import history, pages, recording, training
        from listenstick_lab.report.inputs import sort_inputs, target

    kind, paths = sort_inputs(inputs)
    output = target(output, paths)
    read_config(flags["config"])
    if kind != "recordings" and (rate_hz or any(v for k, v in flags.items() if k != "config")):
        raise InputError(f"{kind} are reported as they are; leave out the flags for recordings")
    errors: list[ListenstickError] = []
    if kind == "models":
        page = training.training_page(paths[0])
    else:
        if kind == "recordings":
            config, source = configure(flags, rate_hz=rate_hz)
            sections, errors = recording.recording_sections(paths, config, source, clips=clips)
        else:
            sections, errors = history.history_sections(paths, clips=clips)
        for error in errors:
            warn(f"error: {error}")
        if not sections:
            raise typer.Exit(1)
        page = pages.sections_page(sections, list(map(str, errors)))
    write_whole(output, page.encode(errors="backslashreplace"))
    say(str(output))
    if errors:
        raise typer.Exit(1)
