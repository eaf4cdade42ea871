"""The accuracy page's tables: which trials each row holds, and what is counted in them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from listenstick.machine.bearing import Bearing
from listenstick.machine.estimate import estimate_from, likeliest_orders
from listenstick.results import State, Verdict
from listenstick_lab.accuracy import judges, trials
from listenstick_lab.accuracy.trials import Trial
from listenstick_lab.parallel import each
from listenstick_lab.scoring import outcome

# By folder: the rig, its sensor, and its bearing's bore and outside diameter.
_RIGS = {
    "fstf-air": ("FSTF", "phone microphone, through the air", "20x42"),
    "fstf-stethoscope": ("FSTF", "phone microphone, by stethoscope", "20x42"),
    "cwru": ("CWRU", "accelerometer", "25x52"),
    "hit-spectraquest": ("HIT", "accelerometer", "25x52"),
}
_CAVEATS = ("cannot be told apart", "sounds the same", "has the same rate", "Speed unstable")
_SCORE = ("Clear faults right", "All faults right", "Wrong", "Extra", "Flagged", "False alarms")


@dataclass(frozen=True)
class Results:
    pairs: list[tuple[Trial, Verdict]]

    def where(self, wanted: Callable[[Trial], object]) -> "Results":
        return Results([(trial, verdict) for trial, verdict in self.pairs if wanted(trial)])

    def share(self, counted: Callable[[Trial, Verdict], object]) -> str:
        return f"{sum(bool(counted(*pair)) for pair in self.pairs)} of {len(self.pairs)}"

    def outcomes(self) -> list[str]:
        return [outcome(trial.row, verdict) for trial, verdict in self.pairs]

    def faulty(self) -> "Results":
        """Less the worn bearings, which are not scored."""
        kept = zip(self.pairs, self.outcomes(), strict=True)
        return Results([pair for pair, result in kept if result in ("right", "wrong", "missed")])

    def right(self) -> str:
        return self.faulty().share(lambda trial, verdict: outcome(trial.row, verdict) == "right")

    def flagged(self) -> str:
        return self.share(lambda _, verdict: verdict.state.flagged)

    def false_alarms(self) -> str:
        unjudged = Counter(self.outcomes())["not judged"]
        alarms = self.where(lambda trial: not trial.row.faults).flagged()
        return alarms + (f" ({unjudged} unknown)" if unjudged else "")

    def score(self) -> list[object]:
        outcomes = self.outcomes()
        extra = sum(
            result == "right" and not set(verdict.faults) <= set(trial.row.faults)
            for (trial, verdict), result in zip(self.pairs, outcomes, strict=True)
        )
        clear = self.where(lambda trial: trial.row.clear).right()
        wrong, flagged = outcomes.count("wrong"), self.faulty().flagged()
        return [clear, self.right(), wrong, extra, flagged, self.false_alarms()]


class Tables:
    """Each public method measures one part of the page, and gives it as Markdown."""

    def __init__(self, data: Path, model_file: Path | None, *, jobs: int | None) -> None:
        self._model_file, self._jobs = model_file, jobs
        self._recorded, self._machines = trials.recorded(data), trials.machine_noise(data)
        self._peers = self._peer(self._recorded)  # first, since it may be missing
        self._real = self._ours(self._recorded)

    def by_rig(self) -> str:
        rows = []
        for name, results in (("listenstick", self._real), ("peer", self._peers)):
            for folder, (rig, sensor, _) in _RIGS.items():
                part = Results([(t, v) for t, v in results.pairs if _folder(t) == folder])
                rows.append([name, f"{rig}, {sensor}", *part.score()])
            rows.append([name, "**All**", *(f"**{cell}**" for cell in results.score())])
        return _table(["", "Recordings", *_SCORE], rows)

    def particulars(self) -> str:
        combined = self._real.where(lambda trial: len(trial.row.faults) > 1)
        balls = self._real.where(lambda t: t.row.label == "ball" and "fstf" in _folder(t))
        both = combined.share(lambda _, verdict: {"inner", "outer"} <= set(verdict.faults))
        missed = [
            f"{_folder(trial)}/{trial.row.file.stem}"
            for trial, verdict in self._real.faulty().pairs
            if outcome(trial.row, verdict) != "right"
        ]
        return (
            f"Both races are named on {both} recordings with combined faults, and "
            f"{balls.flagged()} FSTF ball recordings are flagged. Not right: {', '.join(missed)}."
        )

    def no_fault(self) -> str:
        rows = []
        for name, group in (
            ("MIMII fans, pumps, slide rails and valves, each at 4 speeds", self._machines),
            ("White and pink noise", trials.plain_noise(200)),
        ):
            ours = self._ours(group)
            named = ours.share(lambda _, verdict: verdict.faults)
            rows.append([name, ours.false_alarms(), named, self._peer(group).flagged()])
        return _table(["Sound", "Flagged", "A fault named", "Flagged by the peer"], rows)

    def in_noise(self) -> str:
        chosen = [t for t in self._recorded if t.row.clear or not t.row.faults]
        rows = []
        for level_db in (0, 6, 12):
            mixed = trials.drowned(chosen, self._machines, level_db)
            row: list[object] = [f"{level_db:+d} dB"]
            for results in (self._ours(mixed), self._peer(mixed)):
                row += [results.right(), results.outcomes().count("wrong"), results.false_alarms()]
            rows.append(row)
        heads = ["Right", "Wrong", "False alarms", "Peer: right", "wrong", "false alarms"]
        return _table(["Noise", *heads], rows)

    def fewer_facts(self) -> str:
        def told(change: Callable[[Trial], Bearing]) -> Results:
            return self._ours([replace(trial, bearing=change(trial)) for trial in self._recorded])

        alone = told(lambda trial: replace(trial.bearing, orders=None))
        hinted = Results(
            [(t, replace(v, faults=(v.suggests,) if v.suggests else ())) for t, v in alone.pairs]
        )
        rows = {
            "Speed and orders": self._real,
            "A range, 0.6 to 1.5 times the speed": told(_ranged),
            "Bore, outside diameter and 9 balls": told(partial(_sized, "/9")),
            "Bore and outside diameter": told(partial(_sized, "")),
            "Speed alone": alone,
            "Speed alone, scoring its hint": hinted,
        }
        return _table(["Given", *_SCORE], [[name, *r.score()] for name, r in rows.items()])

    def misstated(self) -> str:
        stated = self._real.where(lambda trial: "fstf" not in _folder(trial))
        changes = []
        for factor in (0.95, 1.05):
            again = self._ours([_at(trial, factor) for trial, _ in stated.pairs])
            changes.append(
                sum(a != b for a, b in zip(stated.outcomes(), again.outcomes(), strict=True))
            )
        return (
            f"With the CWRU and HIT speeds stated 5% low, {changes[0]} of {len(stated.pairs)} "
            f"results change; 5% high, {changes[1]}."
        )

    def simulated(self) -> str:
        def both(group: Callable[..., list[Trial]], count: int, **traits: Any) -> list[Trial]:
            return [t for faulty in (True, False) for t in group(count, faulty=faulty, **traits)]

        ramp = partial(both, trials.shafts, 15, rpms=(900, 1800))
        groups = {
            "6203 under vane pass and mains hum": both(trials.pumps, 120, rollers=False),
            "Spherical rollers under the same": both(trials.pumps, 120, rollers=True),
            "Speeding up by 2% a second": ramp(seconds=10, drift_per_s=0.02),
            "Slowing down by 2% a second": ramp(seconds=10, drift_per_s=-0.02),
            "Speeding up by 10% a second": ramp(seconds=6, drift_per_s=0.1),
            "60 to 90 rpm, for a minute": both(trials.shafts, 15, rpms=(60, 90), seconds=60),
        }
        rows = []
        for name, group in groups.items():
            results = self._ours(group)
            faulty = results.faulty()
            silent = faulty.share(lambda _, v: v.state is State.OK and _CAVEATS[0] not in v.reason)
            owned = sum(
                outcome(trial.row, v) != "right" and any(words in v.reason for words in _CAVEATS)
                for trial, v in faulty.pairs
            )
            wrong = results.outcomes().count("wrong")
            rows.append([name, results.right(), wrong, owned, silent, results.false_alarms()])
        heads = ["Machine", "Right", "Wrong", "Not right, and says why it cannot tell"]
        heads += ["`ok` with no such caveat", "False alarms"]
        return _table(heads, rows)

    def stages(self) -> str:
        screens = trials.shafts(24, rpms=(800, 1000), seconds=6, exciter_db=26)
        ramps = trials.shafts(24, rpms=(900, 1800), seconds=6, drift_per_s=0.02)
        rows = []
        for stage in judges.WITHOUT:
            run = partial(self._ours, without=stage)
            real = self._real if stage == "nothing" else run(self._recorded)
            _, right, wrong, extra, _, alarms = real.score()
            others = run(self._machines).flagged(), run(screens).right(), run(ramps).right()
            rows.append([stage, right, wrong, extra, alarms, *others])
        heads = ["Right", "Wrong", "Extra", "False alarms", "MIMII flagged"]
        return _table(["Switched off", *heads, "Screens right", "Ramps right"], rows)

    def _ours(self, group: list[Trial], without: str = "nothing") -> Results:
        return self._run(partial(judges.ours, self._model_file, without), group)

    def _peer(self, group: list[Trial]) -> Results:
        return self._run(judges.peer, group)

    def _run(self, judge: Callable[[Trial], Verdict], group: list[Trial]) -> Results:
        verdicts = each(judge, group, doing="Diagnosing", jobs=self._jobs)
        return Results(list(zip(group, verdicts, strict=True)))


def _folder(trial: Trial) -> str:
    return trial.row.file.parent.name


def _at(trial: Trial, factor: float) -> Trial:
    assert trial.bearing.rpm
    return replace(trial, bearing=replace(trial.bearing, rpm=factor * trial.bearing.rpm))


def _ranged(trial: Trial) -> Bearing:
    return replace(_at(trial, 0.6).bearing, top_rpm=_at(trial, 1.5).bearing.rpm)


def _sized(count: str, trial: Trial) -> Bearing:
    estimate = estimate_from(_RIGS[_folder(trial)][2] + count)
    assert estimate
    return replace(trial.bearing, orders=likeliest_orders(estimate), estimate=estimate)


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
