"""`listenstick monitor`: a verdict for each window, steadied by the state machine."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from listenstick.cli import options
from listenstick.errors import InputError

if TYPE_CHECKING:
    from os import PathLike

    from listenstick.config.flags import Flags


ConfigArgument = Annotated[
    Path | None, typer.Argument(metavar="CONFIG.toml", help="The same as --config.")
]
StateDir = Annotated[
    Path | None, typer.Option("--state-dir", metavar="DIR", help="The folder of the history.")
]


_INPUT = ("direction", "channel", "array", "signal_unit", "model")  # none names a machine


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


@options.shared()
def monitor(
    config_argument: ConfigArgument = None,
    replay: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE...", help="Recordings to hear one after another."),
    ] = None,
    *,
    flags: "Flags",
    rate_hz: options.RateFlag = None,
    real_time: Annotated[
        bool, typer.Option("--real-time", help="Replay at the sound's own pace, to try outputs.")
    ] = False,
    no_learn: Annotated[
        bool, typer.Option("--no-learn", help="Learn no baseline where none is given.")
    ] = False,
    state_dir: StateDir = None,
    off: Annotated[
        bool, typer.Option("--off", help="Darken the ring, switch the pins off, and end.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Listen window by window, live or to recordings, and raise an alarm on what lasts."""
    flags["config"] = config_file = one_config(config_argument, flags["config"])
    if off and replay:
        raise InputError("--off listens to nothing; give it or --replay")
    if real_time and not replay:
        raise InputError("--real-time goes only with --replay FILE...; live sound has its own pace")
    if not (replay or off or any(value for name, value in flags.items() if name not in _INPUT)):
        raise InputError(
            "there is nothing to listen to; give a CONFIG.toml, or recordings with --replay FILE..."
        )

    from msgspec.structs import replace

    from listenstick.cli import monitor_runs
    from listenstick.config.flags import configure, configure_machine

    if off:
        return monitor_runs.switch_off(flags, state_dir)
    config = configure_machine(flags)
    chosen = (rate_hz, flags["channel"], flags["array"], flags["baseline"], flags["signal_unit"])
    if replay or len(config.arrays) < 2 or any(each is not None for each in chosen):
        config, array = configure(flags, rate_hz=rate_hz, live=not replay)
        config = replace(config, arrays=(array,))
    if no_learn:
        config = replace(config, arrays=tuple(replace(a, learn=False) for a in config.arrays))
    if replay:
        # Never the config's folder: a recording's alarm must not become the machine's.
        monitor_runs.replay(config, replay, state_dir, real_time=real_time, as_json=as_json)
    else:
        config = replace(config, state_dir=state_dir or config.state_dir)
        monitor_runs.live(config, config_file, as_json=as_json)


def one_config(argument: Path | None, option: "str | PathLike[str] | None") -> Path | None:
    if argument and option:
        raise InputError(f"both {argument} and {option} are given as config; give one")
    return argument or (Path(option) if option else None)
