"""One self-contained HTML file on recordings, a training run or devices' histories.

Heavy imports wait until the command runs.
"""

import importlib.util
from pathlib import Path
from typing import Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import Failures, say
from listenstick.errors import InputError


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
    clips: Annotated[
        bool, typer.Option("--clips/--no-clips", help="Include sound, which may hold speech.")
    ] = True,
) -> None:
    """Write one HTML file on recordings, a training run or devices' histories."""
    if not all(map(importlib.util.find_spec, ("jinja2", "matplotlib"))):
        raise InputError("the workstation's packages are missing; install listenstick's lab extra")
    from msgspec.structs import replace

    from listenstick.cli import settings
    from listenstick.storing import write_whole
    from listenstick_lab.report import history, recording, training
    from listenstick_lab.report.inputs import sort_inputs, target

    kind, paths = sort_inputs(inputs)
    output = target(output, paths)
    failures = Failures()
    config = settings.read_config(config_file, model=model_file)
    if kind == "recordings":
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
        page = recording.recordings_page(paths, config, source, failures, clips=clips)
    elif any(
        (
            rpm,
            designation,
            geometry,
            orders,
            direction,
            rate_hz,
            channel,
            array,
            model_file,
            baseline,
        )
    ):
        raise InputError(f"{kind} are reported as they are; leave out the flags for recordings")
    elif kind == "histories":
        page = history.histories_page(paths, failures, clips=clips)
    else:
        page = training.training_page(paths[0])
    write_whole(output, page.encode(errors="backslashreplace"))
    say(str(output))
    failures.exit_if_any()
