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
            help="Recordings and histories copied from devices, or one model file, or starter.",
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
        bool | None,
        typer.Option(
            "--clips/--no-clips",
            help="Include sound, which may hold speech; by default a recording's, not a history's.",
        ),
    ] = None,
    series: Annotated[
        bool,
        typer.Option(
            "--series/--no-series",
            help="The recordings are all of one point; by default each has a finding of its own.",
        ),
    ] = False,
) -> None:
    """Write one HTML file on recordings, a training run or devices' histories."""
    from listenstick.config.flags import configure, read_config
    from listenstick.storing import write_whole

    with needs_extra("lab"):
        from listenstick_lab.report import inputs as given
        from listenstick_lab.report import pages, training

    found = given.sort_inputs(inputs, series=series)
    for line in found.notes:
        warn(f"note: {line}")
    output = given.target(output, found)
    read_config(flags["config"])
    if not found.recordings and (rate_hz or any(v for k, v in flags.items() if k != "config")):
        raise InputError(
            "a model or a history is reported as it is; leave out the flags for recordings"
        )
    errors: list[ListenstickError] = []
    if found.of_model:
        page = pages.render("training.html", inputs=found.mark, **training.account(found.model))
    else:
        settings = configure(flags, rate_hz=rate_hz) if found.recordings else None
        sections, errors = given.sections_on(found, settings, clips=clips)
        for error in errors:
            warn(f"error: {error}")
        if all(section.unread for section in sections):
            raise typer.Exit(1)
        notes = [pages.without_paths(line, {}) for line in found.notes]
        page = pages.render("findings.html", sections, inputs=found.mark, notes=notes)
    write_whole(output, page)
    say(str(output))
    if errors:
        raise typer.Exit(1)
