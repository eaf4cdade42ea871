"""`listenstick locate`: where each fault heard, and each strong sound, comes from."""

from typing import Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import Failures
from listenstick.errors import InputError


def locate(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="An array's recordings. Without any, it listens."),
    ] = None,
    rpm: options.Rpm = None,
    designation: options.Designation = None,
    geometry: options.Geometry = None,
    orders: options.Orders = None,
    rate_hz: options.Rate = None,
    array: options.Array = None,
    seconds: Annotated[
        float, typer.Option(metavar="S", help="How long to listen, where no file is given.")
    ] = 10.0,
    model_file: options.ModelFile = None,
    config_file: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Give the direction of each fault heard, and of the strongest sounds."""
    from msgspec.structs import replace

    from listenstick.cli import locate_survey, settings
    from listenstick.monitor.config.directions import steerable

    if files:
        config = settings.read_config(config_file, model=model_file)
    else:
        from listenstick.cli import live

        config = live.read_config(config_file, model=model_file)
    if config.bearings or any(flag is not None for flag in (rpm, designation, geometry, orders)):
        bearings = settings.choose_bearings(
            config, rpm=rpm, designation=designation, geometry=geometry, orders=orders
        )
        config = replace(config, bearings=bearings)
    names = [each.name for each in config.arrays if steerable(each)] if array is None else []
    chosen: list[str | None] = [*names] or [array]
    arrays = [settings.choose_array(config, rate_hz=rate_hz, array=name) for name in chosen]
    if not all(steerable(each) for each in arrays):
        raise InputError("one microphone hears no direction; give --array respeaker")
    arrays = [replace(each, type="respeaker") for each in arrays]
    surveyor = locate_survey.Surveyor(config)

    if not files:
        surveys = [
            surveyor.survey(each, live.blocks(config, each, seconds=seconds)) for each in arrays
        ]
        locate_survey.show(surveys, config, as_json=as_json)
        return
    failures = Failures()
    paths = list(settings.each_path(files, failures))
    if len(paths) % len(arrays):
        raise InputError(
            f"the config has {len(arrays)} arrays; give a recording from each, in the order "
            f"{', '.join(names)}, or say with --array which made these"
        )
    for at in range(0, len(paths), len(arrays)):
        with failures.noted():
            surveys = [
                surveyor.survey(each, settings.open_recording(path, each).blocks(), path)
                for each, path in zip(arrays, paths[at : at + len(arrays)], strict=True)
            ]
            locate_survey.show(surveys, config, as_json=as_json)
    failures.exit_if_any()
