"""What the array adds to a verdict, and takes from it."""

from collections.abc import Mapping
from dataclasses import replace

from listenstick.diagnosis.array.attribution import Attribution, Seat
from listenstick.diagnosis.array.sky import elevation_range_deg
from listenstick.diagnosis.recipes.default import STRONG_DB
from listenstick.diagnosis.verdict import Direction, State, Verdict
from listenstick.diagnosis.wording import PARTS

IMPACTS = ""  # stands for a fault's name where regular impacts match no part

_VAGUEST_DEG = 45.0  # an azimuth less certain than this is not worth giving


def describe(direction: Direction) -> str:
    height = "elevation {} to {}".format(*elevation_range_deg(direction))
    if direction.uncertainty_deg > _VAGUEST_DEG:
        return f"{height} degrees, with no clear azimuth"
    azimuth = f"{round(direction.azimuth_deg) % 360} +/- {direction.uncertainty_deg:.0f}"
    return f"azimuth {azimuth} degrees, {height}"


def attributed(verdict: Verdict, found: Mapping[str, Attribution], seat: Seat) -> Verdict:
    """The verdict on this bearing alone, given whose each of its faults is."""
    own = [label for label, each in found.items() if each.own]
    if not own:
        return _cleared(verdict, found, seat)
    first = found[own[0]]
    reason, advice = verdict.reason, verdict.advice
    if first.direction:
        reason += f" {_subject(own[0]) if len(found) > 1 else 'They'} come from "
        reason += f"{describe(first.direction)}."
    if first.twins:
        reason += f" The array cannot tell this bearing from {' or '.join(first.twins)}."
        advice += (
            " Check each of them, or give each a direction, well apart as the array sees them."
        )
    reason += "".join(f" {_elsewhere(k, each)}" for k, each in found.items() if not each.own)
    faults = tuple(fault for fault in verdict.faults if fault in own)
    lines = tuple(line for line in verdict.lines if line.fault in own)
    state = verdict.state
    if len(own) < len(found) and all(line.db < STRONG_DB for line in lines):
        state = State.WARNING  # any strength was the neighbour's
    return replace(
        verdict,
        state=state,
        reason=reason,
        advice=advice,
        faults=faults,
        lines=lines,
        scores={k: score for k, score in verdict.scores.items() if k in own or k not in found},
        direction=first.direction,
    )


def without_microphones(verdict: Verdict, dead: list[int]) -> Verdict:
    names = " and ".join(f"MIC{channel + 1}" for channel in dead)
    reason = f"{verdict.reason} Left out {names}, which gave no usable sound."
    return replace(verdict, reason=reason, advice=verdict.advice or "Check the array.")


def _cleared(verdict: Verdict, found: Mapping[str, Attribution], seat: Seat) -> Verdict:
    blank = Verdict(verdict.bearing, State.OK, "", rpm=verdict.rpm)
    elsewhere = " ".join(_elsewhere(label, each) for label, each in found.items())
    # A mistyped direction must not hide a fault, so one that no bearing claims stays a warning.
    for label, each in found.items():
        if each.owner is None and (label != IMPACTS or seat.bearing.orders is None):
            lines = [line for line in verdict.lines if line.fault == label]
            return replace(
                blank,
                state=State.WARNING,
                reason=elsewhere,
                advice="Check the direction given for this bearing. If it is right, inspect what "
                "lies in the direction heard, and add that to the config as a bearing.",
                impacts_hz=lines[0].found_hz / lines[0].harmonic if lines else verdict.impacts_hz,
                direction=each.direction,
                spectrum=verdict.spectrum,
            )
    if seat.bearing.rpm is None:
        reason = (
            f"No strong regular impacts come from this bearing; no speed was given. {elsewhere}"
        )
        return replace(blank, state=State.UNKNOWN, reason=reason, advice=verdict.advice)
    speed = (
        f"measured at {verdict.rpm:.0f}" if verdict.rpm else f"assumed at {seat.bearing.rpm:.0f}"
    )
    reason = f"No fault heard from this bearing's direction; speed {speed} rpm. {elsewhere}"
    return replace(blank, reason=f"{reason} They could hide much fainter ones from this bearing.")


def _subject(label: str) -> str:
    if label == IMPACTS:
        return "Regular impacts"
    return f"The impacts at the {PARTS.get(label, label)}'s rate"


def _elsewhere(label: str, found: Attribution) -> str:
    assert found.direction
    there = f"{found.owner} is" if found.owner else "no bearing is configured"
    return f"{_subject(label)} come from {describe(found.direction)}, where {there}."
