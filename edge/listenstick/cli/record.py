"""`listenstick record`: a labelled take of live sound, added to a manifest."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from listenstick.cli import options
from listenstick.cli.program import say, warn

if TYPE_CHECKING:
    from listenstick.config.flags import Flags


@options.shared(
    without=("vanes", "teeth", "signal_unit", "direction", "channel", "array", "model", "baseline")
)
def record(
    label: Annotated[
        str,
        Argument(metavar="LABEL", help="healthy, inner, outer, ball, cage, or a word of your own."),
    ],
    manifest: Annotated[
        Path,
        Option("--manifest", "-o", metavar="MANIFEST.csv", help="The take is saved beside it."),
    ] = Path("recordings/manifest.csv"),
    seconds: Annotated[float, Option(metavar="S", help="From 1 to 600.")] = 30,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Which of the config's bearings.")
    ] = None,
    unit: Annotated[
        str | None,
        Option(metavar="NAME", help="The physical bearing; give a new name after a replacement."),
    ] = None,
    *,
    flags: "Flags",
    array: Annotated[
        str | None, Option(metavar="NAME", help="Which of the config's arrays.")
    ] = None,
) -> None:
    """Record a labelled take for training, and add it to a manifest."""
    from functools import partial

    from listenstick.config.flags import read_config
    from listenstick.hardware.errors import require_linux
    from listenstick.monitor.capture import live_blocks
    from listenstick.monitor.folder import with_system_config
    from listenstick.system.takes import record_take

    require_linux("record")
    config = read_config(with_system_config(flags)["config"])
    file, label, kept_s = record_take(
        label,
        manifest,
        config,
        flags,
        warn,
        hear=partial(live_blocks, config),
        seconds=seconds,
        name=name,
        unit=unit,
        array=array,
    )
    say(f"{file}: {kept_s:.1f} s of {label!r}, added to {manifest}")
