"""What a verdict was reached on, in words, for the terminal and the reports alike."""

from listenstick.config import BearingConfig
from listenstick.machine import catalogue
from listenstick.results import Verdict


def subject(machine: str | None, bearing: str) -> str:
    return f"{machine}, {bearing}" if machine else bearing


def describe_bearing(bearing: BearingConfig) -> str:
    """What was taken for the bearing, so that a reader can see a wrong one."""
    resolved = bearing.resolve()
    orders = resolved.orders
    if orders is None:
        return "not described; --bearing, --geometry or --orders lets the part be named"
    listed = (
        f"BPFO {orders.bpfo:.3f}, BPFI {orders.bpfi:.3f}, "
        f"BSF {orders.bsf:.3f}, FTF {orders.ftf:.3f}"
    )
    if resolved.estimate:
        return f"{bearing.designation}, orders estimated from its size: near {listed}"
    if bearing.designation is not None:
        return f"{catalogue.look_up(str(bearing.designation))}; {listed}"
    return listed


def describe_speed(verdict: Verdict, bearing: BearingConfig) -> str:
    known = bearing.resolve()
    stated = " to ".join(f"{rpm:g}" for rpm in (known.rpm, known.top_rpm) if rpm)
    if verdict.rpm is not None:
        return f"{verdict.rpm:.0f} rpm measured" + (stated and f" ({stated} stated)")
    return f"{stated} rpm assumed, not measured" if stated else "not known; give --rpm"
