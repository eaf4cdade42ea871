"""The flags that commands share. `listenstick.config.flags` merges them with the config."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Option

# MACHINE
MachineTypeFlag = Annotated[
    str | None,
    Option(
        "--machine-type",
        metavar="TYPE",
        help="screen, crusher, mill or reciprocating, whose work rattles. By default, rotating.",
    ),
]
RpmFlag = Annotated[
    str | None,
    Option(
        "--rpm",
        metavar="R|LOW-HIGH",
        help="Shaft speed in turns a minute, which may be 12% off; or a drive's range.",
    ),
]
RpmMeasuredFlag = Annotated[
    bool | None,
    Option("--rpm-measured", help="That speed was measured while recording, as by a tachometer."),
]
VanesFlag = Annotated[
    int | None,
    Option("--vanes", metavar="N", help="The vanes or blades on the bearing's shaft."),
]
TeethFlag = Annotated[
    int | None,
    Option("--teeth", metavar="N", help="The teeth of a gear on the bearing's shaft."),
]
DesignationFlag = Annotated[
    str | None,
    Option(
        "--bearing",
        metavar="NUMBER|SIZE",
        help="Its number, as 6205-2Z/C3. Or its bore and outside diameter, as 25x52, with its type "
        "if known, as '100x180 spherical'.",
    ),
]
GeometryFlag = Annotated[
    str | None,
    Option(
        "--geometry",
        metavar="N,d,D[,angle]",
        help="Elements in a row, element diameter, pitch diameter, contact angle in degrees.",
    ),
]
OrdersFlag = Annotated[
    str | None,
    Option(
        "--orders",
        metavar="BPFO,BPFI,BSF,FTF",
        help="The fault frequencies as multiples of shaft speed.",
    ),
]
OuterRingFlag = Annotated[
    bool | None,
    Option("--outer-ring-turns", help="As in an idler or a wheel. --rpm is then that ring's."),
]
DirectionFlag = Annotated[
    str | None,
    Option(
        "--direction",
        metavar="AZ[,EL]",
        help="Where the bearing lies from the array, in degrees; found by itself if left out.",
    ),
]

# INPUT
RateFlag = Annotated[
    float | None,
    Option("--rate", metavar="HZ", help="Samples a second, where the file does not say."),
]
ChannelFlag = Annotated[
    str | None,
    Option("--channel", metavar="NAME|N", help="The variable, column or channel, counted from 0."),
]
SignalUnitFlag = Annotated[
    str | None,
    Option(
        "--signal-unit",
        metavar="g|m/s2|mm/s|in/s",
        help="The unit of an accelerometer's samples, for the velocity and its ISO zone.",
    ),
]
ArrayFlag = Annotated[
    str | None,
    Option(
        "--array",
        metavar="respeaker|NAME",
        help="The file holds a ReSpeaker's 4 raw or all 6 channels, or comes from the "
        "config's array of this name.",
    ),
]

ConfigFile = Annotated[
    Path | None,
    Option("--config", metavar="CONFIG.toml", help="A settings file. Flags override it."),
]
ModelFile = Annotated[
    Path | None,
    Option("--model", metavar="M.onnx", help="A trained model in place of the starter."),
]
BaselineFile = Annotated[
    Path | None,
    Option("--baseline", metavar="B.json", help="The healthy machine, from `listenstick learn`."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]

# By their names in `Flags`, which are the Python API's keywords.
_SHARED = {
    "machine_type": MachineTypeFlag,
    "rpm": RpmFlag,
    "rpm_measured": RpmMeasuredFlag,
    "bearing": DesignationFlag,
    "geometry": GeometryFlag,
    "orders": OrdersFlag,
    "outer_ring_turns": OuterRingFlag,
    "vanes": VanesFlag,
    "teeth": TeethFlag,
    "direction": DirectionFlag,
    "channel": ChannelFlag,
    "array": ArrayFlag,
    "signal_unit": SignalUnitFlag,
    "model": ModelFile,
    "baseline": BaselineFile,
    "config": ConfigFile,
}


def shared(
    *, without: Collection[str] = ()
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the shared flags, in one dictionary as its keyword `flags`."""
    kinds = {name: kind for name, kind in _SHARED.items() if name not in without}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in kinds.items()
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command, assigned=("__name__", "__doc__"))
        def with_flags(**arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in kinds}
            command(flags=flags, **arguments)

        own = inspect.signature(command).parameters
        parameters = [p for name in own for p in (added if name == "flags" else [own[name]])]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_flags

    return decorate
