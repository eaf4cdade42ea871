"""What a verdict was reached on, in words, for the terminal and the reports alike."""

from collections.abc import Iterable

from listenstick.config import BearingConfig
from listenstick.machine.bearing import Bearing
from listenstick.machine.catalogue import TYPES, Entry
from listenstick.machine.estimate import element_range
from listenstick.machine.numbering import gost_twin
from listenstick.results import Verdict


def subject(machine: str | None, bearing: str) -> str:
    return f"{machine}, {bearing}" if machine else bearing


def describe_bearing(bearing: BearingConfig) -> str:
    """What was taken for the bearing, so that a reader can see a wrong one."""
    orders, entry = bearing.resolve().orders, bearing.entry()
    if orders is None:
        return "not described; --bearing, --geometry or --orders lets the part be named"
    places = 2 if entry and entry.estimated else 3
    listed = ", ".join(f"{name.upper()} {order:.{places}f}" for name, order in vars(orders).items())
    if orders.outer_ring_turns:
        listed += "; the outer ring turns"
    if (machine_type := bearing.resolve().machine_type).rattles:
        listed += f"; machine type {machine_type}"
    if entry is None:
        return listed
    near = "Near " if entry.estimated else ""
    return f"{describe_outside(entry)}. {describe_inside(entry)} {near}{listed}"


def number_notes(bearings: Iterable[BearingConfig]) -> tuple[str, ...]:
    """Which type was taken, where a bearing's number also stands for another."""
    notes = []
    for bearing in bearings:
        number, entry = bearing.catalogue_number(), bearing.entry()
        if number and entry and entry.type and (twin := gost_twin(number)):
            notes.append(
                f"{number} was taken for the {TYPES[entry.type][0]} bearing of that number; "
                f"if it is a GOST number, give {twin}"
            )
    return tuple(dict.fromkeys(notes))


def describe_outside(entry: Entry) -> str:
    kind = f"{TYPES[entry.type][0]} bearing" if entry.type else ""
    sizes = (entry.bore_mm, entry.outside_mm, entry.width_mm)
    size = "x".join(f"{mm:g}" for mm in sizes if mm) if all(sizes[:2]) else ""
    if size and entry.designation:  # a bare size may be in any one unit
        size += " mm"
    return ", ".join(filter(None, [entry.designation, kind, size]))


def describe_inside(entry: Entry) -> str:
    name = entry.estimate.element_name if entry.estimate else "elements"
    likeliest = f"{entry.orders.elements} {name}"
    fewest, most = element_range(Bearing(orders=entry.orders, estimate=entry.estimate))
    counts = f"{fewest} {'or' if most == fewest + 1 else 'to'} {most}"
    if not entry.estimated:
        others = f" Other makers may fit {counts}." if fewest < most else ""
        return f"{likeliest} ({entry.source}).{others}"
    source = f" ({entry.source})" if entry.source else ""
    likely = f"likeliest {likeliest}, and makers may fit {counts}" if fewest < most else likeliest
    return f"Its inside is estimated from its size{source}: {likely}."


def describe_speed(verdict: Verdict, bearing: BearingConfig) -> str:
    known = bearing.resolve()
    stated = " to ".join(f"{rpm:g}" for rpm in (known.rpm, known.top_rpm) if rpm)
    if verdict.rpm is not None:
        return f"{verdict.rpm:.0f} rpm measured" + (stated and f" ({stated} stated)")
    return f"{stated} rpm assumed, not measured" if stated else "not known; give --rpm"
