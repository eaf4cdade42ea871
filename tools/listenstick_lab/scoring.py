"""Setting verdicts against labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from listenstick.machine.bearing import FAULTS
from listenstick.results import State, Verdict
from listenstick.sources.manifest import Row


def outcome(row: Row, verdict: Verdict, known: Collection[str] = FAULTS) -> str:
    """right, wrong or missed for a fault; ok, false alarm or not judged for a healthy bearing.

    `known` are the faults that the model can name.
    """
    if not row.faults:
        if verdict.state.flagged:
            return "false alarm"
        return "ok" if verdict.state is State.OK else "not judged"
    if not set(row.faults) & set(known):
        return "not scored"
    first = verdict.faults[0] if verdict.faults else None
    if first in row.faults:
        return "right"
    # A damaged ball also beats at the cage's rate.
    return "missed" if first is None or (first == "cage" and "ball" in row.faults) else "wrong"


@dataclass(frozen=True)
class Score:
    everything: Counter[str]
    clear: Counter[str]
    extra: int  # right, but with a further fault that is not in the label

    @classmethod
    def of(
        cls, rows: Sequence[Row], verdicts: Sequence[Verdict], known: Collection[str] = FAULTS
    ) -> "Score":
        results = [(row, v, outcome(row, v, known)) for row, v in zip(rows, verdicts, strict=True)]
        return cls(
            Counter(result for _, _, result in results),
            Counter(result for row, _, result in results if row.clear),
            sum(r == "right" and not set(v.faults) <= set(row.faults) for row, v, r in results),
        )

    def counts(self) -> dict[str, dict[str, int]]:
        def group(counts: Counter[str], *names: str) -> dict[str, int]:
            part = {name.replace(" ", "_"): counts[name] for name in names}
            return {"total": sum(part.values())} | part

        return {
            "faults": group(self.everything, "right", "wrong", "missed") | {"extra": self.extra},
            "clear_faults": group(self.clear, "right", "wrong", "missed"),
            "healthy": group(self.everything, "ok", "false alarm", "not judged"),
        }

    def lines(self) -> list[str]:
        return count_lines(self.counts())


def count_lines(groups: dict[str, dict[str, int]]) -> list[str]:
    lines = []
    for name, counts in groups.items():
        parts = ", ".join(f"{n} {result}" for result, n in counts.items() if result != "total")
        if counts["total"]:
            lines.append(f"{name} ({counts['total']}): {parts}".replace("_", " ").capitalize())
    return lines
