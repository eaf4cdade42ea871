"""`listenstick bearing`: what is known of a bearing from its number."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from listenstick.cli import options
from listenstick.cli.program import say, say_wrapped
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.machine.bearing import Bearing
    from listenstick.machine.catalogue import Entry

_MEANINGS = {"bpfo": "outer race", "bpfi": "inner race", "bsf": "element spin", "ftf": "cage"}


def bearing(
    number: Annotated[
        list[str],
        typer.Argument(metavar="NUMBER", help="As stamped, as 6309-2Z/C3; or a size and its type."),
    ],
    rpm: Annotated[
        str | None, typer.Option("--rpm", metavar="R", help="Also give hertz at this speed.")
    ] = None,
    outer_ring_turns: options.OuterRingFlag = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Show a bearing's size and its fault frequencies."""
    from listenstick.cli import wording
    from listenstick.config import BearingConfig
    from listenstick.config.flags import parse_rpm, read_config

    described = BearingConfig(
        designation=" ".join(number),
        rpm=None if rpm is None else parse_rpm(rpm),
        outer_ring_turns=bool(outer_ring_turns),
        bearing_table=read_config(config).bearing_table,
    )
    entry, resolved = described.entry(), described.resolve()
    assert entry
    if resolved.top_rpm:
        raise InputError(f"--rpm {rpm} is a range; give the one speed at which you want hertz")
    record = _record(entry, resolved)
    if as_json:
        say(wording.json_line(record))
    else:
        _print(entry, record)


def _record(entry: "Entry", bearing: "Bearing") -> dict[str, Any]:
    from listenstick.machine.estimate import element_range, order_ranges

    assert bearing.orders
    orders, ranges = vars(bearing.orders), order_ranges(bearing)
    return {
        "designation": entry.designation,
        "type": entry.type,
        "bore_mm": entry.bore_mm,
        "outside_mm": entry.outside_mm,
        "width_mm": entry.width_mm,
        "estimated": entry.estimated,
        "source": entry.source,
        "elements": bearing.orders.elements,
        "elements_range": list(element_range(bearing)),
        **{name: round(order, 4) for name, order in orders.items()},
        **{f"{name}_range": [round(end, 4) for end in ranges[name]] for name in orders},
        "rpm": bearing.rpm,
        **{
            f"{name}_hz": bearing.rpm and round(order * bearing.rpm / 60, 2)
            for name, order in orders.items()
        },
    }


def _print(entry: "Entry", record: dict[str, Any]) -> None:
    from listenstick.descriptions import describe_inside, describe_outside

    say_wrapped("", describe_outside(entry))
    say_wrapped("", describe_inside(entry))
    say()
    rpm, decimals = record["rpm"], 2 if entry.estimated else 3
    heads = ["", "order", "range"] + ([f"Hz at {rpm:g} rpm", "range"] if rpm else [])
    rows = [heads]
    for name, meaning in _MEANINGS.items():
        order, (low, high) = record[name], record[f"{name}_range"]
        places = 3 if name == "ftf" else decimals
        row = [f"{name.upper():<5} {meaning}"]
        row += [f"{order:.{places}f}", f"{low:.{places}f} to {high:.{places}f}"]
        if rpm:
            row += [f"{record[f'{name}_hz']:.1f}", f"{low * rpm / 60:.1f} to {high * rpm / 60:.1f}"]
        rows.append(row)
    shown = [at for at, head in enumerate(heads) if at and (entry.estimate or head != "range")]
    for row in rows:
        cells = (row[at].rjust(max(len(each[at]) for each in rows)) for at in shown)
        say("   ".join([f"{row[0]:<18}", *cells]))
    say()
    say("A flawed element strikes at twice its spin.")
