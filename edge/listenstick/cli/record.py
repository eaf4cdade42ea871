"""`listenstick record`: a labelled take of live sound, added to a manifest."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from listenstick.cli import options
from listenstick.cli.program import say, warn
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.config.flags import Flags


@options.shared(without=("direction", "channel", "array", "model", "baseline"))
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
    from msgspec.structs import replace

    from listenstick.cli import live, wording
    from listenstick.cli.record_take import check_manifest, checked_label, save_take
    from listenstick.config.flags import choose_array, choose_bearings, read_config
    from listenstick.sources.manifest import Row, append_row

    if not 1 <= seconds <= 600:
        raise InputError(f"--seconds {seconds:g} is out of range; give 1 to 600")
    label = checked_label(label)
    config = read_config(live.with_system_config(flags)["config"])
    named = tuple(bearing for bearing in config.bearings if name in (None, bearing.name))
    if len(named) > 1 or (name is not None and not named):
        names = " or ".join(bearing.name for bearing in config.bearings) or "a bearing in --config"
        raise InputError(f"say which bearing the label is for, with --name {names}")
    bearing = choose_bearings(replace(config, bearings=named), flags)[0].resolve()
    if bearing.top_rpm:
        raise InputError("a take has one speed, and not a range; give its shaft's speed as --rpm")
    source = live.as_live(choose_array(config, array=array))
    check_manifest(manifest)

    warn(f"Recording {seconds:g} s...")
    file, kept_s = save_take(live.blocks(config, source, seconds=seconds), manifest.parent, label)
    row = Row(
        file=file,
        label=label,
        rpm=bearing.rpm,
        orders=None if bearing.estimate else bearing.orders,
        # Takes of one bearing must share a unit, or training would be scored on what it has heard.
        unit=unit or wording.subject(config.machine, bearing.name),
        rig=config.machine,
        array=source.type,
    )
    try:
        append_row(manifest, row)
    except InputError as error:
        raise InputError(f"{error}. The take is saved as {file}") from error
    say(f"{file}: {kept_s:.1f} s of {label!r}, added to {manifest}")
