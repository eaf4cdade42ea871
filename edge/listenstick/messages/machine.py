"""The machine's own conditions, and its vibration velocity."""

from listenstick.examination import Change, Decision, Examination, Omission, Velocity
from listenstick.messages.baseline import change_text
from listenstick.messages.words import CONDITIONS, if_it_rattles, joined
from listenstick.results import ConditionReport, Finding, MachineCondition

_SURE_DB = 15.0  # of the growth of 1× alone, which little but imbalance explains
_ADVICE = {
    MachineCondition.IMBALANCE: (
        "Clean the rotor, look for a lost weight or blade or a bent shaft, and then balance it."
    ),
    MachineCondition.MISALIGNMENT: "Check the coupling, the alignment, and for a soft foot.",
    MachineCondition.LOOSENESS: (
        "Look for looseness, a rub, a damaged coupling or a broken bearing."
    ),
    MachineCondition.GEAR_TOOTH: (
        "Inspect the teeth of the gear that turns at that rate, and the oil for metal. A loose "
        "fit, a rub or a broken bearing on its shaft sounds much the same."
    ),
    MachineCondition.BELT_SLAP: (
        "Check the belt for a crack, a lump or a bad joint, and its tension and the pulleys' "
        "alignment. If it is sound, have the bearing's cage checked, which knocks as slowly."
    ),
    MachineCondition.FRICTION: (
        "Lubricate the bearing, a little at a time, and listen again. If the hiss stays, look for "
        "a leak of air or steam, or a rubbing seal."
    ),
}
_ZONES = {
    "A": "as of a new machine",
    "B": "fit for long-term running",
    "C": "not fit for long-term running",
    "D": "enough to cause damage",
}
_NO_ZONE = {
    Omission.TOO_SHORT: "at this speed ISO 20816-3 starts at 2 Hz, which takes 2.5 s of signal",
    Omission.TOO_SLOW: "ISO 20816-3 does not cover shafts under 120 rpm",
    Omission.NO_SPEED: "there is more below 10 Hz, which counts if the shaft is slow; give --rpm",
}
_BY_ZONE = {
    "C": "Plan to find the cause: check the balance, the alignment and the holding-down bolts.",
    "D": "Stop as soon as you can. Check the balance, the alignment and the holding-down bolts.",
}


def condition_reports(examination: Examination, decision: Decision) -> tuple[ConditionReport, ...]:
    """Those that the decision rests on, each with its evidence and advice."""
    departure, reports = examination.departure, []
    for condition in decision.conditions:
        knocks = [_knocks(f, examination) for f in decision.findings if f.condition is condition]
        grown = [c for c in departure.changes if c.condition is condition] if departure else []
        grown = sorted(grown, key=lambda change: change.order) if decision.departure_state else []
        sure = condition is MachineCondition.IMBALANCE and grown[0].db >= _SURE_DB
        name = CONDITIONS[condition]
        evidence = f"{name.capitalize() if sure else f'Likely {name}'}: "
        evidence += "; ".join([*knocks[:1], *map(_grown, grown)]) + "."
        advice = _ADVICE[condition]
        if knocks and condition is MachineCondition.LOOSENESS:
            advice = joined([advice, if_it_rattles(examination.bearing)])
        reports.append(ConditionReport(condition.value, not sure, evidence, advice))
    return tuple(reports)


def _knocks(finding: Finding, examination: Examination) -> str:
    knocks = f"regular impacts at {finding.rate_hz:.1f} Hz"
    if finding.condition is MachineCondition.BELT_SLAP:
        return f"{knocks} keep time with the belt"
    assert finding.rate_hz
    assert examination.speed
    if abs(finding.rate_hz / examination.speed.shaft_hz - 1) < 1e-6:
        return f"{knocks} (1.00 a turn) are in step with the shaft"
    return f"{knocks} come once in each turn of the shaft at {60 * finding.rate_hz:.0f} rpm"


def _grown(change: Change) -> str:
    smooth = ", with no impacts" * (change.condition is MachineCondition.FRICTION)
    return f"{change_text(change)} over the baseline{smooth}"


def velocity_text(velocity: Velocity) -> tuple[str, str]:
    """The sentence, and advice where the zone calls for any."""
    machine, zone = velocity.machine, velocity.zone
    low_hz, top_hz = velocity.band_hz
    reading = f"Vibration is {velocity.mm_s:.3g} mm/s RMS from {low_hz:.2g} to {top_hz:.0f} Hz"
    if zone is None:
        why = "ISO 20816-3 does not cover this type of machine"
        if velocity.omission and not machine.rattles:
            why = _NO_ZONE[velocity.omission]
        return f"{reading}. It is given no zone, since {why}.", ""
    group, mounting = machine.taken_as
    assumed = [
        key for key, given in (("machine_group", machine.group), ("mounting", machine.mounting))
        if given is None
    ]  # fmt: skip
    remark = f" (assumed; the config takes {' and '.join(assumed)})" * bool(assumed)
    start = f", from {machine.start_mm_s(zone):g} mm/s" * (zone != "A")
    reason = (
        f"{reading}: ISO 20816-3 zone {zone}{start}, {_ZONES[zone]}, for a {group} machine on a "
        f"{mounting} mounting{remark}. The zones are for machines over 15 kW, and not for pumps."
    )
    return reason, _BY_ZONE.get(zone, "")
