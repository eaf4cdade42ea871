"""`listenstick monitor`: a verdict for each window, steadied by the state machine."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from listenstick.cli import options
from listenstick.errors import InputError

ConfigArgument = Annotated[
    Path | None, typer.Argument(metavar="CONFIG.toml", help="The same as --config.")
]
StateDir = Annotated[
    Path | None, typer.Option("--state-dir", metavar="DIR", help="The folder of the history.")
]


class MonitorCommand(TyperCommand):
    """Lets one `--replay` take many files, as a shell's `*.wav` needs. Typer's take one each."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        replaying = False
        for arg in args:
            if arg.startswith("-") or arg.lower().endswith(".toml"):
                replaying = arg.partition("=")[0] == "--replay"
            elif replaying and spread[-1] != "--replay":
                spread.append("--replay")
            spread.append(arg)
        return super().parse_args(ctx, spread)


def monitor(
    config_argument: ConfigArgument = None,
    replay: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE...", help="Recordings to hear one after another, at full pace."),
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
    state_dir: StateDir = None,
    off: Annotated[
        bool, typer.Option("--off", help="Darken the ring, switch the pins off, and end.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Listen window by window, live or to recordings, and raise an alarm on what lasts."""
    config_file = one_config(config_argument, config_file)
    if off and replay:
        raise InputError("--off listens to nothing; give it or --replay")
    if not (replay or config_file or off or rpm or designation or geometry or orders or baseline):
        raise InputError(
            "there is nothing to listen to; give a CONFIG.toml, or recordings with --replay FILE..."
        )

    from msgspec.structs import replace

    from listenstick.cli import monitor_runs, settings

    config = settings.read_config(config_file, model=model_file)
    bearings = settings.choose_bearings(
        config,
        rpm=rpm,
        designation=designation,
        geometry=geometry,
        orders=orders,
        direction=direction,
    )
    arrays = config.arrays
    if replay or len(arrays) < 2 or any(x is not None for x in (rate_hz, channel, array, baseline)):
        chosen = settings.choose_array(
            config,
            rate_hz=rate_hz,
            channel=channel,
            array=array,
            baseline=baseline,
            # A live source is known to be an array only once it is open.
            direction=direction if replay else None,
        )
        arrays = (chosen,)
    config = replace(config, bearings=bearings, arrays=arrays)
    monitor_runs.share_one_heap()
    if replay:
        # Never the config's folder: a recording's alarm must not become the machine's.
        monitor_runs.replay(config, replay, state_dir, as_json=as_json)
    else:
        config = replace(config, state_dir=state_dir or config.state_dir)
        monitor_runs.live(config, off=off, as_json=as_json)


def one_config(argument: Path | None, option: Path | None) -> Path | None:
    if argument and option:
        raise InputError(f"both {argument} and {option} are given as config; give one")
    return argument or option
