"""The default recipe with geometry: one binary SVM that scores every candidate fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from msgspec.structs import replace
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.measure.averaging import MOST_WINDOWS
from listenstick.diagnosis.metadata import Settings, Stage
from listenstick.diagnosis.score.features import FEATURES
from listenstick.errors import InputError
from listenstick.machine.bearing import FAULTS
from listenstick.sources.manifest import Row
from listenstick_lab.plan import Plan
from listenstick_lab.training import examples, splits
from listenstick_lab.training.examples import Example
from listenstick_lab.training.export import export
from listenstick_lab.training.looks import FEWEST_CANDIDATES, Look, measured, of_machines
from listenstick_lab.training.record import CHECKED, Answer, Built, Job, Searched, announced
from listenstick_lab.training.search import search_settings, search_svm
from listenstick_lab.training.splits import Folds, Indices
from listenstick_lab.training.work import Work

# A larger g always looks as good on the training set, but carries over badly to other machines.
_C, _GAMMA = (3.0, 30.0), (0.001, 0.004)
_SEARCHED_CANDIDATES = 1500  # an SVM's cost grows with the square of its rows
# What the site's candidates weigh together, as a share of the simulated ones, and the most that one
# may weigh. With more, the site gains little, and other machines and a wrong label cost more.
_SITE_SHARE, _HEAVIEST = 0.3, 10.0
_HARSHER = 2  # times the share of false alarms, for simulated machines; few real ones are as harsh
_MARGIN = 3
_UNSEEN = -1e3  # the score of a fault that left too little trace to be a candidate


@dataclass(frozen=True)
class CandidateTable:
    """The candidates of all looks, one to a row."""

    features: Floats
    truth: Flags
    groups: Indices  # negative for a simulated machine
    looks: Indices  # the number of the look that each came from

    @classmethod
    def of(cls, chosen: Sequence[Example], looks: Sequence[list[Look]]) -> "CandidateTable":
        """Decoys come in only where a small set has too few other false candidates."""
        rows = list(dict.fromkeys(example.row for example in chosen if example.row))
        number = dict(zip(rows, splits.group_numbers(rows).tolist(), strict=True))
        groups = [
            number[example.row] if example.row else -1 - at for at, example in enumerate(chosen)
        ]
        flat = [(g, look) for g, own in zip(groups, looks, strict=True) for look in own]
        sizes = [len(look.truth) for _, look in flat]
        table = cls(
            np.vstack([look.features for _, look in flat]),
            np.array([true for _, look in flat for true in look.truth], bool),
            np.repeat([group for group, _ in flat], sizes),
            np.repeat(np.arange(len(flat)), sizes),
        )
        usual = table.part(np.repeat([not look.decoy for _, look in flat], sizes))
        return usual if usual.enough() else table

    def part(self, rows: Flags) -> "CandidateTable":
        return CandidateTable(
            self.features[rows], self.truth[rows], self.groups[rows], self.looks[rows]
        )

    def folds(self, seed: int) -> Folds:
        return splits.inner_folds(self.groups, self.truth.astype(np.intp), seed)

    def weights(self) -> Floats:
        """Or a dozen takes would go unheard among thousands of simulated machines."""
        site = self.groups >= 0
        weights: Floats = (site * _SITE_SHARE * (~site).sum() / max(site.sum(), 1)).clip(
            1, _HEAVIEST
        )
        return weights

    def margins(self, c: float, gamma: float, seed: int) -> Floats:
        """Each candidate's score from an SVM that has not heard its recording."""
        svm = make_pipeline(StandardScaler(), SVC(C=c, gamma=gamma))
        unseen: Floats = cross_val_predict(
            svm,
            self.features,
            self.truth,
            cv=self.folds(seed),
            method="decision_function",
            params={"svc__sample_weight": self.weights()},
        )
        return unseen

    def enough(self) -> bool:
        sides = (self.groups[self.truth], self.groups[~self.truth])
        return min(side.size for side in sides) >= FEWEST_CANDIDATES


def build(jobs: Sequence[Job], every: Sequence[Row], plan: Plan, work: Work) -> list[Built]:
    """A model for each job. A mixture goes wherever its recording goes."""
    healthy = [row for row in every if not row.faults] if plan.mixtures else []
    healthy = [healthy[at] for at in splits.spread(healthy, plan.mixtures, plan.seed)]
    firsts = measured([examples.recorded(row) for row in healthy], plan.settings, 1, work)
    rpms = [
        (own and own[0].rpm) or row.rpm or 0.0 for row, own in zip(healthy, firsts, strict=True)
    ]
    mixtures = examples.mixtures(healthy, rpms, plan.mixtures, plan.seed)
    machines = examples.machines(plan.simulated)
    simulated = of_machines(machines, work)

    def examples_of(rows: list[Row]) -> list[Example]:
        # A label of the user's own says nothing of the four faults, for or against.
        recorded = [
            examples.recorded(r) for r in rows if not r.faults or set(r.faults) & set(FAULTS)
        ]
        own = set(rows)
        return recorded + [example for example in mixtures if example.row in own]

    calls = []
    for job in announced(jobs):
        loss = partial(
            _detection_loss, _sample(examples_of(job.tuning) + machines, plan), plan, work
        )
        goal = "the chance that a false candidate outscores a true fault, in unseen recordings"
        settings, searches = search_settings(loss, job.tuning, plan, work, goal=goal)
        chosen = examples_of(job.rows)
        looks = measured(chosen, settings, _most_windows(plan), work) + simulated
        calls.append(
            (job.rows, chosen + machines, looks, replace(plan, settings=settings), searches)
        )
    return work.each(_fit, calls, doing="Fitting the SVM")


def without(skipped: tuple[Stage, ...], plan: Plan, work: Work) -> bytes:
    """A model of the plan's simulated machines alone, heard without some of the stages."""
    chosen = examples.machines(plan.simulated)
    looks = measured(chosen, plan.settings, _most_windows(plan), work, skipped)
    return _fit([], chosen, looks, plan, []).content


def _most_windows(plan: Plan) -> int:
    if plan.seconds is None:
        return MOST_WINDOWS
    return int(np.clip(np.ceil(plan.seconds / plan.settings.shortest_window_s), 1, MOST_WINDOWS))


def _sample(chosen: list[Example], plan: Plan) -> list[Example]:
    """Recordings, mixtures and simulations in like numbers; much the same ones in every fold."""
    kinds: dict[tuple[bool, bool], list[Example]] = {}
    for example in sorted(
        chosen, key=lambda t: splits.shuffled((t.row and t.row.line, t.case), plan.seed)
    ):
        kinds.setdefault((example.row is None, example.case is None), []).append(example)
    ranked = [(at, kind, example) for kind, own in kinds.items() for at, example in enumerate(own)]
    return [
        example for *_, example in sorted(ranked, key=lambda r: r[:2])[: plan.search.recordings]
    ]


def _detection_loss(chosen: list[Example], plan: Plan, work: Work, settings: Settings) -> float:
    looks = measured(chosen, settings, 1, work)
    if not any(looks) or not (table := CandidateTable.of(chosen, looks)).enough():
        return 1.0
    c, gamma = plan.search.bounds("c", _C), plan.search.bounds("gamma", _GAMMA)
    margins = table.margins(np.sqrt(np.prod(c)), np.sqrt(np.prod(gamma)), plan.seed)
    # Every fault and example counts, so that settings gain nothing by finding fewer candidates.
    true = np.full(max(sum(len(example.faults) for example in chosen), table.truth.sum()), _UNSEEN)
    true[: table.truth.sum()] = margins[table.truth]
    false = np.full(max(len(chosen), sum(map(len, looks))), _UNSEEN)
    np.maximum.at(false, table.looks[~table.truth], margins[~table.truth])
    return 1 - float(roc_auc_score([1] * true.size + [0] * false.size, np.r_[true, false]))


def _fit(
    rows: list[Row],
    chosen: list[Example],
    looks: list[list[Look]],
    plan: Plan,
    searches: list[Searched],
) -> Built:
    if not any(looks) or not (table := CandidateTable.of(chosen, looks)).enough():
        raise InputError(
            "too few faults, or too few sound bearings, can be heard to train on; "
            "add recordings, or raise the plan's mixtures and simulated"
        )
    groups = np.random.default_rng(plan.seed).permutation(np.unique(table.groups))
    share = min(_SEARCHED_CANDIDATES / table.truth.size, 1)
    few = table.part(np.isin(table.groups, groups[: int(np.ceil(share * groups.size))]))
    few = few if few.enough() else table
    found = search_svm(
        lambda c, g: 1 - average_precision_score(few.truth, few.margins(c, g, plan.seed)),
        plan,
        c=_C,
        gamma=_GAMMA,
        smoothest=True,
        goal="one less the average precision, in unseen recordings",
    )
    c, gamma = found.chosen["c"], found.chosen["gamma"]
    svm = CalibratedClassifierCV(SVC(C=c, gamma=gamma), cv=table.folds(plan.seed), ensemble=False)
    classifier = make_pipeline(StandardScaler(), svm)
    classifier.fit(
        table.features,
        table.truth.astype(int),
        calibratedclassifiercv__sample_weight=table.weights(),
    )
    unseen = (
        svm.calibrated_classifiers_[0].calibrators[0].predict(table.margins(c, gamma, plan.seed))
    )
    sources = [example for example, own in zip(chosen, looks, strict=True) for _ in own]
    highest = np.zeros(len(sources))
    np.maximum.at(highest, table.looks, unseen)
    heard = [at for at, look in enumerate(chain(*looks)) if not look.decoy]
    threshold = _threshold(highest[heard], [sources[at] for at in heard], plan.false_alarm_share)

    firsts = {t.row: own[0] for t, own in zip(chosen, looks, strict=True) if own and not t.case}
    answers = {}
    for at in splits.spread(rows, CHECKED, plan.seed):
        if look := firsts.get(rows[at]):
            scored = look.features[: len(look.faults)]
            scores = classifier.predict_proba(scored)[:, 1] if look.faults else []
            answers[at] = Answer(
                look.window, dict(zip(look.faults, map(float, scores), strict=True))
            )
    content = export(
        classifier,
        table.features,
        recipe="default",
        settings=plan.settings,
        features=list(FEATURES),
        labels=list(FAULTS),
        threshold=threshold,
    )
    return Built(
        content=content,
        searches=[*searches, found],
        chosen=dict(found.chosen),
        answers=answers,
        added={
            "mixtures": sum(bool(example.row and example.case) for example in chosen),
            "simulated": sum(example.row is None for example in chosen),
        },
    )


def _threshold(highest: Floats, sources: list[Example], share: float) -> float:
    """The score that `share` of healthy looks pass: the site's, or the simulated if higher."""
    healthy = np.array([not example.faults for example in sources])
    site = np.array([example.row is not None for example in sources])
    kinds = [(share, highest[healthy & site]), (min(_HARSHER * share, 1), highest[healthy & ~site])]
    levels = [_passed_by(allowed, scores) for allowed, scores in kinds if scores.size]
    return round(float(np.clip(max(levels), 0.5, 0.99)), 4)


def _passed_by(share: float, scores: Floats) -> float:
    level = float(np.quantile(scores, 1 - share, method="higher"))
    # The next look passes the highest of n once in n + 1 times. Where that is too often, the odds
    # must be this many times as high again.
    odds = _MARGIN if share * (scores.size + 1) < 1 else 1
    return odds * level / (1 + (odds - 1) * level)
