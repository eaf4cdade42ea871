"""Which recordings each fold trains on, searches with and is scored on."""

from collections import defaultdict
from dataclasses import dataclass

from listenstick.errors import InputError
from listenstick.sources.manifest import Row
from listenstick_lab.plan import Plan
from listenstick_lab.training import splits
from listenstick_lab.training.built import Job
from listenstick_lab.training.checks import trainable

# In a set this many times the size of the search's sample, one search serves all folds, so that
# the set is measured only once. Its recordings are then never scored.
_LARGE = 5
_MOST_SCORED = 1000  # which gives intervals of a few percent


@dataclass(frozen=True)
class Design:
    split: str
    method: str
    whole: Job
    jobs: list[Job]  # one for each fold
    tests: list[list[Row]]


def design(rows: list[Row], plan: Plan, split: str | None = None) -> Design:
    if split is not None and split not in splits.SPLITS:
        raise InputError(f"--split {split!r} is unknown; give {', '.join(splits.SPLITS)}")
    split, why = (split, "") if split else splits.choose_split(rows)
    groups = {row: splits.group(row, split) for row in rows}
    notes = []
    kept: set[str] = set()  # groups that every fold trains on
    tuning = None
    if len(rows) > _LARGE * plan.search.recordings and split != "rig":
        sample = _sample(rows, plan)
        if 2 * len(taken := {groups[row] for row in sample}) <= len(set(groups.values())):
            tuning, kept = sample, taken
            notes.append(
                f"K, alpha and the drift were searched on {len(sample)} that are not scored."
            )
    by_label = defaultdict(set)
    for row in rows:
        by_label[row.label].add(groups[row])
    if split != "rig" and (lone := sorted(x for x, own in by_label.items() if len(own) == 1)):
        kept = kept.union(*(by_label[label] for label in lone))
        notes.append(f"Not scored, having only one {split}: {', '.join(lone)}.")

    free = [row for row in rows if groups[row] not in kept]
    dealt = splits.deal(
        [groups[row] for row in free], [row.label for row in free], plan.folds, plan.seed
    )
    scored = set(sorted(free, key=lambda row: splits.shuffled(row.line, plan.seed))[:_MOST_SCORED])
    jobs, tests = [], []
    for fold in sorted(set(dealt.tolist())):
        out = {row for row, at in zip(free, dealt, strict=True) if at == fold}
        others = [row for row in rows if row not in out]
        if trainable(others, plan):
            jobs.append(Job(others, tuning or others))
            tests.append([row for row in free if row in out and row in scored])

    method = (
        f"Cross-validated in {len(jobs)} folds, split by {split}{why and ', since '}{why}. "
        f"Each of {sum(map(len, tests))} recordings was judged by a model whose searches and "
        f"training had not heard {'it' if split == 'recording' else f'its {split}'}."
    )
    if split == "recording":
        notes.insert(0, "It may have heard the same bearing, so expect less on another.")
    return Design(split, " ".join([method, *notes]), Job(rows, tuning or rows), jobs, tests)


def _sample(rows: list[Row], plan: Plan) -> list[Row]:
    """Rows at random, in the set's own proportions, with at least one of each label."""
    mixed = sorted(rows, key=lambda row: splits.shuffled(("search", row.line), plan.seed))
    first_of_each = {row.label: row for row in reversed(mixed)}.values()
    return sorted({*mixed[: plan.search.recordings], *first_of_each}, key=lambda row: row.line)
