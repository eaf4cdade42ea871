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
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.measure.averaging import MOST_WINDOWS, averaged_spectra, same_axis
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.metadata import Settings, Stage
from listenstick.diagnosis.score.features import FEATURES, feature_row
from listenstick.diagnosis.score.findings import evidence_in, is_candidate
from listenstick.diagnosis.score.work import without_knocks
from listenstick.errors import InputError
from listenstick.machine.bearing import FAULTS, Bearing, orders_from_geometry
from listenstick.machine.types import MachineType
from listenstick.sources.manifest import Row
from listenstick_lab.plan import Plan
from listenstick_lab.training import examples, splits
from listenstick_lab.training.examples import Example
from listenstick_lab.training.export import export
from listenstick_lab.training.record import CHECKED, Answer, Built, Job, Searched, announced
from listenstick_lab.training.search import search_settings, search_svm
from listenstick_lab.training.splits import Folds, Indices
from listenstick_lab.training.work import Work

# A larger g always looks as good on the training set, but carries over badly to other machines.
_C, _GAMMA = (3.0, 30.0), (0.001, 0.004)
_SEARCHED_CANDIDATES = 1500  # an SVM's cost grows with the square of its rows
_FEWEST_CANDIDATES = 6  # true ones, and false ones: the folds have folds of their own
_MARGIN = 3
_UNSEEN = -1e3  # the score of a fault that left too little trace to be a candidate


@dataclass(frozen=True)
class Look:
    """The candidate faults in one window, or in several averaged."""

    window: int  # the first of them
    faults: list[str]  # of the first rows, which the device scores too
    truth: list[bool]
    features: Floats
    rpm: float | None
    decoy: bool = False  # of a healthy recording, read as if it had other bearings


@dataclass(frozen=True)
class CandidateTable:
    """The candidates of all looks, one to a row."""

    features: Floats
    truth: Flags
    groups: Indices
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

    def margins(self, c: float, gamma: float, seed: int) -> Floats:
        """Each candidate's score from an SVM that has not heard its recording."""
        svm = make_pipeline(StandardScaler(), SVC(C=c, gamma=gamma))
        unseen: Floats = cross_val_predict(
            svm, self.features, self.truth, cv=self.folds(seed), method="decision_function"
        )
        return unseen

    def enough(self) -> bool:
        sides = (self.groups[self.truth], self.groups[~self.truth])
        return min(side.size for side in sides) >= _FEWEST_CANDIDATES


def build(jobs: Sequence[Job], every: Sequence[Row], plan: Plan, work: Work) -> list[Built]:
    """A model for each job. A mixture goes wherever its recording goes."""
    healthy = [row for row in every if not row.faults] if plan.mixtures else []
    healthy = [healthy[at] for at in splits.spread(healthy, plan.mixtures, plan.seed)]
    firsts = _measured([examples.recorded(row) for row in healthy], plan.settings, 1, work)
    rpms = [
        (own and own[0].rpm) or row.rpm or 0.0 for row, own in zip(healthy, firsts, strict=True)
    ]
    added = examples.mixtures(healthy, rpms, plan.mixtures, plan.seed)
    for machine_type in sorted({MachineType.ROTATING, *(row.machine_type for row in every)}):
        added += examples.machines(plan.simulated, plan.seed, machine_type)

    def examples_of(rows: list[Row]) -> list[Example]:
        # A label of the user's own says nothing of the four faults, for or against.
        recorded = [
            examples.recorded(r) for r in rows if not r.faults or set(r.faults) & set(FAULTS)
        ]
        own = set(rows)
        return recorded + [
            example for example in added if example.row is None or example.row in own
        ]

    calls = []
    for job in announced(jobs):
        loss = partial(_detection_loss, _sample(examples_of(job.tuning), plan), plan, work)
        goal = "the chance that a false candidate outscores a true fault, in unseen recordings"
        settings, searches = search_settings(loss, job.tuning, plan, work, goal=goal)
        chosen = examples_of(job.rows)
        looks = _measured(chosen, settings, _most_windows(plan), work)
        calls.append((job.rows, chosen, looks, replace(plan, settings=settings), searches))
    return work.each(_fit, calls, doing="Fitting the SVM")


def without(skipped: tuple[Stage, ...], plan: Plan, work: Work) -> bytes:
    """A model of the plan's simulated machines alone, heard without some of the stages."""
    chosen = examples.machines(plan.simulated, plan.seed)
    looks = _measured(chosen, plan.settings, _most_windows(plan), work, skipped)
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


def _measured(
    chosen: Sequence[Example],
    settings: Settings,
    most: int,
    work: Work,
    skipped: tuple[Stage, ...] = (),
) -> list[list[Look]]:
    doing = f"Measuring with K = {settings.k}, alpha = {settings.alpha:g}"
    calls = [(example, settings, most, skipped) for example in chosen]
    return work.each(_looks, calls, doing=doing)


def _looks(
    example: Example, settings: Settings, most: int, skipped: tuple[Stage, ...]
) -> list[Look]:
    """The example as the device may meet it: its first window alone, then all averaged."""
    bearing = example.bearing()
    spectra = {}
    for number, window in enumerate(example.windows(settings, most)):
        heard = measure(window.samples, window.rate_hz, Setup([bearing], settings, skipped))
        if not (heard.unfit(votes=False) or heard.spectra.fast_drift_per_s):  # as on the device
            spectra[number] = heard.spectra
    if not spectra:
        return []
    first = min(spectra)
    alike = [one for one in spectra.values() if same_axis(one, spectra[first])]
    looks = []
    for one in [alike[0], averaged_spectra(alike)] if len(alike) > 1 else alike:
        (shaft,), evidence = evidence_in(without_knocks(one, [bearing]), [bearing])
        candidates = list(filter(is_candidate, evidence))
        # Chance families teach what is no fault, and a small site has few other examples of that.
        traces = [e for e in evidence if not (e.beyond_chance or e.bears_out(example.faults))]
        shown = candidates + traces
        rows = np.array([feature_row(c) for c in shown], np.float32)
        rpm = 60 * one.bin_hz * shaft.best().speed if shaft.measured(shaft.best()) else None
        faults = [candidate.fault for candidate in candidates]
        truth = [candidate.bears_out(example.faults) for candidate in shown]
        looks.append(Look(first, faults, truth, rows.reshape(-1, len(FEATURES)), rpm))
    if example.row and not example.faults:
        rows = _decoys(without_knocks(alike[0], [bearing]), bearing)
        looks.append(Look(first, [], [False] * len(rows), rows, None, decoy=True))
    return looks


def _decoys(spectra: Spectra, bearing: Bearing) -> Floats:
    """The features of the chance family that fits best, for each of a few other geometries."""
    rows: list[list[float]] = []
    for elements in range(8, 8 + _FEWEST_CANDIDATES):
        orders = orders_from_geometry(elements, 1, elements / 2)
        other = Bearing(rpm=bearing.rpm, orders=orders, machine_type=bearing.machine_type)
        rows += map(feature_row, evidence_in(spectra, [other], trailing=np.inf)[1])
    return np.array(rows, np.float32).reshape(-1, len(FEATURES))


def _detection_loss(chosen: list[Example], plan: Plan, work: Work, settings: Settings) -> float:
    looks = _measured(chosen, settings, 1, work)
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
    classifier = make_pipeline(StandardScaler(), svm).fit(table.features, table.truth.astype(int))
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
    kinds = [highest[healthy & kind] for kind in (site, ~site)]
    levels = [_passed_by(share, scores) for scores in kinds if scores.size]
    return round(float(np.clip(max(levels), 0.5, 0.99)), 4)


def _passed_by(share: float, scores: Floats) -> float:
    level = float(np.quantile(scores, 1 - share, method="higher"))
    # The next look passes the highest of n once in n + 1 times. Where that is too often, the odds
    # must be this many times as high again.
    odds = _MARGIN if share * (scores.size + 1) < 1 else 1
    return odds * level / (1 + (odds - 1) * level)
