"""The baseline that a person teaches: which takes belong together, and which are refused."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from listenstick import messages
from listenstick.arrays import Floats
from listenstick.diagnosis.baseline.comparison import SHARPER_DB
from listenstick.diagnosis.baseline.file import (
    MOST_CONDITIONS,
    Baseline,
    Condition,
    layout_of,
    save,
)
from listenstick.diagnosis.baseline.fitting import typical_levels_db
from listenstick.diagnosis.baseline.takes import (
    FEWEST_SNAPSHOTS,
    LEAST_S,
    MINOR_SHARE,
    HealthyTake,
    fitted,
    is_enough,
    pieces_of,
    seconds_of,
)
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.levels import SAME_LEVEL_DB, distance_db
from listenstick.errors import InputError
from listenstick.machine.speeds import same_speed, speed_of
from listenstick.results import Cause, Finding

ENOUGH_S = 60.0  # with less, the user is cautioned

_MOST_IN_ALL = 512  # windows kept of all takes together, unless there are more takes than that
_STRONG_DB = 27.0  # of a line over the floor in one window; 1 smooth, sound machine in 25 has one


@dataclass(frozen=True)
class Lesson:
    """What was learned and written."""

    baseline: Baseline  # the whole of it
    conditions: list[Condition]  # those that are new in it
    cautions: list[str]
    kept: Path | None  # the new name of the file that was there before


class Teacher:
    """Hears takes from one set of sensors: those of the baseline added to, if there is one."""

    def __init__(self, machine: str | None, old: Baseline | None = None) -> None:
        self._takes: list[HealthyTake] = []
        self._machine = machine or (old.machine if old else None)
        self._old = old.conditions if old else ()
        self._layout = old.layout if old else None

    def hear(
        self,
        name: str,
        windows: Iterable[Measurement],
        *,
        array: str | None,
        channel: int | str | None,
    ) -> HealthyTake:
        """One recording."""
        take = HealthyTake(name)
        for heard in windows:
            layout = layout_of(heard.screened.samples, array=array, channel=channel)
            self._layout = self._layout or layout
            if layout and self._layout and not layout.fits(self._layout):
                raise InputError(
                    f"{name} is {layout}, and the rest of the baseline {self._layout}; "
                    "learn a baseline for each"
                )
            take.add(heard)
        self._takes.append(take)
        while sum(len(each.pieces) for each in self._takes) > max(_MOST_IN_ALL, len(self._takes)):
            max(self._takes, key=lambda each: len(each.pieces)).thin()
        return take

    def save(self, path: Path, *, force: bool = False) -> Lesson:
        learned, cautions = conditions_of(self._takes, force=force)
        conditions = (*self._old, *learned)
        if len(conditions) > MOST_CONDITIONS:
            raise InputError(
                f"that makes {len(conditions)} speeds and loads, and a baseline holds "
                f"{MOST_CONDITIONS}; learn afresh, with fewer"
            )
        assert self._layout
        baseline = Baseline(machine=self._machine, layout=self._layout, conditions=conditions)
        return Lesson(baseline, learned, cautions, save(baseline, path))


def conditions_of(
    takes: Sequence[HealthyTake], *, force: bool = False
) -> tuple[list[Condition], list[str]]:
    """One condition for each distinct sound among the takes, and cautions; or an InputError."""
    usable = [take for take in takes if take.pieces]
    defects = sum((take.defects for take in takes), Counter[str]())
    cause = f" {defects.most_common(1)[0][0]}" if defects else ""
    if not is_enough(usable):
        raise InputError(
            f"too little was heard: {seconds_of(usable):.2g} s of usable sound.{cause} Give a "
            f"minute or more; the least is {LEAST_S:g} s, or {FEWEST_SNAPSHOTS} snapshots"
        )
    conditions = []
    cautions = list(dict.fromkeys(remark for take in takes for remark in take.remarks))
    if defects:
        cautions.append(f"Left out {defects.total()} unusable stretches.{cause}")
    for group in _grouped(usable):
        cautions += _check_health(group, force=force)
        for each in fitted(group):
            if not (each.steady or force):
                raise InputError(
                    f"{group[0].name}: the sound changes too much for a fault to stand out; learn "
                    "one steady speed and load at a time with --add, or give --force if it always "
                    "does"
                )
            if each.stray_share:
                cautions.append(
                    f"Left out {each.stray_share:.0%} of the sound as stray noise or a stop. "
                    "If that was another speed or load, learn it by itself with --add."
                )
            conditions.append(each.condition)
    if (least_s := min(condition.seconds for condition in conditions)) < ENOUGH_S:
        cautions.append(
            f"Only {least_s:.3g} s were heard, too short to show how the machine varies. "
            "Learn for some minutes when you can, with the machine warm."
        )
    return conditions, cautions


def _grouped(takes: Sequence[HealthyTake]) -> list[list[HealthyTake]]:
    """The takes that sound alike. Snapshots are too short to tell, and stay together."""
    snapshots = [take for take in takes if take.seconds < LEAST_S]
    groups: list[tuple[Floats, list[HealthyTake]]] = []
    for members in ([take] for take in takes if take.seconds >= LEAST_S):
        levels_db, rpm = typical_levels_db(members[0].pieces), members[0].rpm
        for group_db, group in groups:
            alike = distance_db(levels_db, group_db) < SAME_LEVEL_DB
            if alike and same_speed(rpm, group[0].rpm):
                group += members
                break
        else:
            groups.append((levels_db, members))
    if snapshots:
        groups.append((typical_levels_db(pieces_of(snapshots)), snapshots))
    groups.sort(key=lambda group: -seconds_of(group[1]))
    least_s = MINOR_SHARE * seconds_of(groups[0][1])
    major = [group for group in groups if seconds_of(group[1]) >= least_s]
    for levels_db, members in groups[len(major) :]:
        min(major, key=lambda group: distance_db(levels_db, group[0]))[1].extend(members)
    return [members for _, members in major]


def _check_health(takes: Sequence[HealthyTake], *, force: bool) -> list[str]:
    """Cautions about what the diagnosis heard, or a refusal if that may be a fault."""
    cautions = []
    for take in takes:
        for bearing, verdict in take.verdicts:
            if verdict.state.flagged and not verdict.findings:  # by its velocity alone
                cautions = ["The vibration is high already, and no baseline lowers its ISO zone."]
                continue
            speedless = speed_of(bearing, verdict.rpm) is None
            # Whoever teaches a machine says that it runs, so stray impacts are its own. They are
            # the work of one that has no speed, such as a valve.
            stray = verdict.cause is Cause.STRAY_IMPACTS and not speedless
            if not (verdict.state.flagged or stray):
                continue
            # With no speed, even the shaft's own harmonics are a family that nothing owns.
            if not stray and (
                all(map(_smooth_and_shared, verdict.findings))
                or (speedless and not (verdict.faults or _marked(take)))
            ):
                rate_hz = verdict.findings[0].rate_hz
                cautions = (
                    [f"Regular impacts at {rate_hz:.1f} Hz will count as normal unless they grow."]
                    if rate_hz
                    else []
                )
                continue
            found = f"{take.name}: {bearing.name} already sounds faulty. {verdict.reason}"
            if force:
                return [f"{found} A strong fault pattern will still be reported."]
            blind = speedless or bearing.orders is None
            check = "Give the speed and the bearing to check" if blind else "Mend it first"
            work = "" if verdict.faults else f" {messages.if_it_rattles(bearing)}".rstrip()
            raise InputError(f"{found}{work} {check}, or give --force to learn it as it is")
    return cautions


def _smooth_and_shared(finding: Finding) -> bool:
    """No plain impacts, and on the lines of something that is no defect, such as vanes."""
    return finding.impulsiveness_db is None and finding.may_be_normal


def _marked(take: HealthyTake) -> bool:
    each = [
        piece.impulsiveness_db.max() >= SHARPER_DB / 2
        or piece.spectra.peaks.envelope_db.max() >= _STRONG_DB
        for piece in take.pieces
        if piece.spectra and piece.impulsiveness_db is not None
    ]
    return 2 * sum(each) > len(each)
