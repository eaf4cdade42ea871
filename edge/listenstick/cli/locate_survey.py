"""What `locate` hears with each array, and how it says so."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from listenstick.arrays import Floats
from listenstick.cli import wording
from listenstick.cli.program import say, say_wrapped, warn
from listenstick.diagnosis.array.attribution import Attribution
from listenstick.diagnosis.array.field import field_of
from listenstick.diagnosis.array.geometry import apart_deg
from listenstick.diagnosis.array.loudest import Loud, Tally
from listenstick.diagnosis.array.sky import elevation_range_deg
from listenstick.diagnosis.array.wording import IMPACTS, describe
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.verdict import Direction, State, Verdict
from listenstick.errors import InputError
from listenstick.monitor.config import ArrayConfig, Config
from listenstick.monitor.ears import array_listeners, combined
from listenstick.sources.blocks import Block, feed

_TALLY_S = 3.0
_SAME_SOURCE_DEG = 15.0
_LIMITS = (
    "Azimuth 0 is to the right and 90 away from you, with the LEDs up and the USB socket towards "
    "you. The array cannot tell above its board from below, nor distance, nor sources less than "
    "30 degrees apart, and a wall's echo can pass for a source."
)


@dataclass(frozen=True)
class Survey:
    array: str
    path: Path | None
    verdicts: dict[str, Verdict]  # by bearing
    faults: dict[str, dict[str, Attribution]]  # by bearing, then by fault
    loud: list[Loud] | None  # None if there was too little to tell


class Surveyor:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._model = load_model(config.model) if config.bearings else None
        if self._model and self._model.metadata.votes:
            raise InputError("this model gives no fault's rate, so no direction; use the starter")

    def survey(
        self, array: ArrayConfig, blocks: Iterable[Block], path: Path | None = None
    ) -> Survey:
        listeners = array_listeners(self._config, array, self._model) if self._model else {}
        tally = Tally()

        def count(samples: Floats, rate_hz: float) -> None:
            if field := field_of(samples, rate_hz):
                tally.add(field)

        takers = [(each.add, each.window_s) for each in listeners.values()]
        feed(blocks, [(count, _TALLY_S), *takers])
        findings = {name: listener.findings() for name, listener in listeners.items()}
        return Survey(
            array.name,
            path,
            verdicts={name: verdict for name, (verdict, _) in findings.items()},
            faults={name: faults for name, (_, faults) in findings.items()},
            loud=tally.sources() if tally.heard else None,
        )


def show(surveys: Sequence[Survey], config: Config, *, as_json: bool) -> None:
    """Print surveys that were made together, one by each array."""
    together = {
        name: combined(config, {survey.array: survey.verdicts[name] for survey in surveys})
        for name in surveys[0].verdicts
    }
    for survey in surveys:
        title = str(survey.path or survey.array)
        rows = list(_rows(survey, together))
        if as_json:
            origin = {"file": survey.path and str(survey.path), "array": survey.array}
            for direction, facts in rows:
                say(wording.json_line(origin | facts | _angles(direction)))
            for remark in _remarks(survey, any(direction for direction, _ in rows)):
                warn(f"{title}: {remark}")
            continue
        say(f"{title}:")
        for direction, facts in rows:
            say_wrapped(f"  {facts['kind'].title():<9}", _sentence(direction, facts))
        for remark in _remarks(survey, any(direction for direction, _ in rows)):
            say_wrapped("  ", remark)
    if not as_json and any(survey.loud or any(survey.faults.values()) for survey in surveys):
        say_wrapped("", _LIMITS)
        say()


def _rows(
    survey: Survey, together: dict[str, Verdict]
) -> Iterator[tuple[Direction | None, dict[str, Any]]]:
    """Faults, then other impacts, then the sounds from other directions than theirs."""
    blank = dict.fromkeys(("kind", "bearing", "fault", "share", "position_m"))
    found = [
        (bearing, label, each)
        for bearing, faults in survey.faults.items()
        for label, each in faults.items()
        # What a neighbour owns is on that bearing's own line.
        if each.owner is None or not any(a.own for a in survey.faults[each.owner].values())
    ]
    for bearing, label, each in sorted(found, key=lambda item: item[1] == IMPACTS):
        first = each.own and label == (*together[bearing].faults, IMPACTS)[0]
        facts = {
            "kind": "impacts" if label == IMPACTS else "fault",
            "bearing": bearing if each.own else each.owner,
            "fault": label or None,
            "position_m": together[bearing].position_m if first else None,
        }
        yield each.direction, blank | facts
    taken_deg = [each.direction.azimuth_deg for *_, each in found if each.direction]
    for loud in survey.loud or ():
        if all(apart_deg(loud.direction.azimuth_deg, at) > _SAME_SOURCE_DEG for at in taken_deg):
            yield loud.direction, blank | {"kind": "sound", "share": round(loud.share, 2)}


def _angles(direction: Direction | None) -> dict[str, Any]:
    return {
        "azimuth_deg": direction and direction.azimuth_deg,
        "elevation_deg": direction and direction.elevation_deg,
        "uncertainty_deg": direction and direction.uncertainty_deg,
        "elevation_range_deg": direction and elevation_range_deg(direction),
    }


def _sentence(direction: Direction | None, facts: dict[str, Any]) -> str:
    text = describe(direction) if direction else "from no clear direction"
    if facts["kind"] == "sound":
        return f"{text}; {facts['share']:.0%} of the sound"
    if facts["position_m"]:
        text += "; the arrays' directions cross at x {}, y {}, z {} m".format(*facts["position_m"])
    what = facts["fault"] or "no known part"
    return f"{text}; {facts['bearing'] or 'no configured bearing'}: {what}"


def _remarks(survey: Survey, any_direction: bool) -> Iterator[str]:
    if survey.loud is None:
        yield "No direction: that needs a second of sound from three or more working microphones."
    elif not any_direction:
        yield "No direction: the sound comes from all sides alike."
    for name, verdict in survey.verdicts.items():
        if not verdict.state.flagged and (survey.loud is not None or verdict.state is State.OK):
            yield f"{name}: {verdict.reason}"
        twins = {twin for each in survey.faults[name].values() for twin in each.twins}
        if twins:
            yield f"{name}: The array cannot tell it from {' or '.join(sorted(twins))}."
