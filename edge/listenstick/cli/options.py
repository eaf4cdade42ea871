"""The flags that commands share. `listenstick.cli.settings` merges them with the config."""

from pathlib import Path
from typing import Annotated

from typer import Option

# MACHINE
Rpm = Annotated[
    str | None,
    Option(
        "--rpm",
        metavar="R|LOW-HIGH",
        help="Shaft speed in turns a minute, which may be 12% off; or a drive's range.",
    ),
]
Designation = Annotated[
    str | None,
    Option(
        "--bearing",
        metavar="NUMBER|SIZE",
        help="A catalogued bearing, as 6205-2Z/C3. Of any other, bore and outside diameter, as "
        "25x52, or 25x52/9 with 9 balls; its orders are then estimated.",
    ),
]
Geometry = Annotated[
    str | None,
    Option(
        "--geometry",
        metavar="N,d,D[,angle]",
        help="Elements in a row, element diameter, pitch diameter, contact angle in degrees.",
    ),
]
Orders = Annotated[
    str | None,
    Option(
        "--orders",
        metavar="BPFO,BPFI,BSF,FTF",
        help="The fault frequencies as multiples of shaft speed.",
    ),
]
Direction = Annotated[
    str | None,
    Option(
        "--direction",
        metavar="AZ[,EL]",
        help="Where the bearing lies from the array, in degrees; found by itself if left out.",
    ),
]

# INPUT
Rate = Annotated[
    float | None,
    Option("--rate", metavar="HZ", help="Samples a second, where the file does not say."),
]
Channel = Annotated[
    str | None,
    Option("--channel", metavar="NAME|N", help="The variable, column or channel, counted from 0."),
]
Array = Annotated[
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
