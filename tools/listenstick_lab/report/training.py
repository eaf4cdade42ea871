"""The report on a training run, from what the model file says of itself."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from listenstick.diagnosis.metadata import Metadata
from listenstick.diagnosis.model import load_model
from listenstick.errors import InputError
from listenstick_lab.evaluation import (
    MOST_FALSE_ALARMS,
    Assessment,
    Confusion,
    Counts,
    Rate,
    against_starter,
    starter_leads,
)
from listenstick_lab.report import charts
from listenstick_lab.report.sections import Chart
from listenstick_lab.training.record import Searched, Training

LEAST_RIGHT = 0.8  # under this share, the report advises against the model
FEWEST = 10  # of the faulty and of the healthy recordings, for a score to be taken at its word

_MOST_COLUMNS = 8
_SEVERAL = "several faults"
_SIMULATED = "simulated"  # the rig of every row that `simulate` writes
_RATES = {
    "false_greens": "Faulty, but called OK",
    "right": "Fault named rightly",
    "wrong": "Wrong fault named",
    "missed": "Fault missed",
    "false_alarms": "Healthy but flagged",
}


@dataclass(frozen=True)
class Grade:
    tone: str  # the state whose colour it takes
    word: str
    advice: str


@dataclass(frozen=True)
class Criterion:
    name: str
    figure: str
    bound: str
    met: bool
    otherwise: Grade


_weak = partial(Grade, "damage", "weak")
_TRIAL = "Score it on other bearings with listenstick-lab evaluate before relying on it."
_UNSCORED = Grade("unknown", "unscored", _TRIAL)
_ON_SIMULATIONS = Grade(
    "unknown",
    "simulated",
    "This is no score on real machines: the simulated ones are noisier than most, and many of "
    "their faults are too faint to hear. Score it on real ones with listenstick-lab evaluate.",
)
_FALSE_ALARMS = _weak("It raises too many false alarms. Add healthy recordings, and train again.")
_MISSES = _weak("Too many faults escape it. Add recordings of them, and train again.")
_FLATTERED = Grade("warning", "caution", f"These figures may flatter it. {_TRIAL}")
_SCORED = Grade("ok", "scored", "Try it on recordings of the machine, then copy it to the device.")


def account(path: Path | None) -> dict[str, object]:
    """What the page shows of a model file, or of the starter model."""
    metadata = load_model(path).metadata
    try:
        training = msgspec.convert(metadata.training, Training)
    except msgspec.ValidationError:
        raise InputError(
            f"{path} does not say how it was trained; score it with listenstick-lab evaluate"
        ) from None
    assessment = training.assessment
    criteria = _criteria(training, assessment) if assessment else []
    unmet = [each.otherwise for each in criteria if not each.met]
    grade = next(iter(unmet), _SCORED if assessment else _UNSCORED)
    starter = ""
    if assessment and training.starter:
        starter = against_starter(assessment.counts, training.starter)[-1]
    return {
        "starter": "" if starter == grade.advice else starter,
        "name": path.name if path else "The starter model",
        "assessment": assessment,
        "confusion": assessment and _legible(assessment.confusion),
        "grade": grade,
        "criteria": criteria,
        "headline": "On harsh simulations: " * (_ON_SIMULATIONS in unmet) + _headline(assessment),
        "rates": _rates_chart(assessment.rates) if assessment and assessment.rates else None,
        "searches": [_search_chart(search) for search in training.searches if search.history],
        "data": _data(training),
        "model": _model(metadata, training),
        "most_columns": _MOST_COLUMNS,
    }


def _legible(confusion: Confusion) -> Confusion:
    """Where the mixtures of faults are too many for a page, they count as one."""
    if len(confusion.answers) <= _MOST_COLUMNS:
        return confusion
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    answers = [_SEVERAL if "+" in answer else answer for answer in confusion.answers]
    for label, row in zip(confusion.labels, confusion.counts, strict=True):
        for answer, count in zip(answers, row, strict=True):
            counts[_SEVERAL if "+" in label else label][answer] += count
    answers = list(dict.fromkeys(answers))
    return Confusion(list(counts), answers, [[row[a] for a in answers] for row in counts.values()])


def _share(rate: Rate) -> float:
    return rate.count / rate.total if rate.total else 0.0


def _criteria(training: Training, assessment: Assessment) -> list[Criterion]:
    """All that the grade rests on. The first that is not met gives it."""
    faults, healthy = (assessment.rates.get(name) for name in ("right", "false_alarms"))
    simulated = training.rigs == [_SIMULATED]
    criteria = [_as_good_as(training.starter, assessment.counts)] if training.starter else []
    name, answer = "Scored on simulations alone", "yes" if simulated else "no"
    criteria.append(Criterion(name, answer, "no", not simulated, _ON_SIMULATIONS))
    if healthy:
        most = math.floor(round(MOST_FALSE_ALARMS * healthy.total, 6))
        bound = f"at most {most} ({MOST_FALSE_ALARMS:.0%})"
        met = healthy.count <= most
        criteria.append(
            Criterion(_RATES["false_alarms"], _counted(healthy), bound, met, _FALSE_ALARMS)
        )
    if faults:
        least = math.ceil(round(LEAST_RIGHT * faults.total, 6))
        bound = f"at least {least} ({LEAST_RIGHT:.0%})"
        met = faults.count >= least
        criteria.append(Criterion(_RATES["right"], _counted(faults), bound, met, _MISSES))
    for kind, rate in (("Healthy", healthy), ("Faulty", faults)):
        total = rate.total if rate else 0
        name, bound = f"{kind} recordings scored", f"at least {FEWEST}"
        criteria.append(Criterion(name, str(total), bound, total >= FEWEST, _FLATTERED))
    split, cautions = assessment.split, len(assessment.warnings)
    apart = split != "recording"
    return [
        *criteria,
        Criterion("Left out of training", f"by {split}", "by bearing or rig", apart, _FLATTERED),
        Criterion("Cautions from training", str(cautions), "none", not cautions, _FLATTERED),
    ]


def _as_good_as(starter: Counts, own: Counts) -> Criterion:
    ours, its = (
        f"{c['faults']['right']} + {c['healthy']['ok']} - {c['healthy']['false_alarm']}"
        for c in (own, starter)
    )
    return Criterion(
        "Faults named rightly + healthy called OK - healthy flagged",
        ours,
        f"at least the starter's {its}",
        not starter_leads(own, starter),
        _weak(against_starter(own, starter)[-1]),
    )


def _counted(rate: Rate) -> str:
    return f"{rate.count} of {rate.total} ({_share(rate):.1%})"


def _headline(assessment: Assessment | None) -> str:
    if assessment is None:
        return "Too few recordings to leave any out for a test"
    rates, words = assessment.rates, []
    if right := rates.get("right"):
        words.append(f"{right.count} of {right.total} faults named rightly")
    if alarms := rates.get("false_alarms"):
        words.append(f"{alarms.count} of {alarms.total} healthy flagged")
    return "; ".join(words)


def _data(training: Training) -> dict[str, str]:
    return {
        "Recordings": str(training.recordings),
        "Labels": ", ".join(f"{label} ({count})" for label, count in training.labels.items()),
        "Rigs": ", ".join(training.rigs),
        "Added": ", ".join(
            f"{n} {what.replace('_', ' ')}" for what, n in training.added.items() if n
        ),
        "Seed": str(training.plan.get("seed", "")),
    }


def _model(metadata: Metadata, training: Training) -> dict[str, str]:
    fixed = metadata.settings
    decomposed = metadata.recipe != "paper-b"
    frft = metadata.frft
    return {
        "Recipe": f"{metadata.recipe}, at {fixed.rate_hz} Hz, {len(metadata.features)} features",
        "Names": ", ".join(metadata.labels),
        "SSVD": f"{fixed.ssvd_rows} rows, rank: {fixed.ssvd_rank}" if decomposed else "",
        "VMD": f"K={fixed.k}, α={fixed.alpha:.0f}" if decomposed else "",
        "FRFT": f"order {frft.order:.4f} at {frft.line_hz:.0f} Hz" if frft else "",
        "Classifier": _settings(training.chosen),
        "Threshold": f"{metadata.threshold:.2f}",
    }


def _settings(chosen: dict[str, float]) -> str:
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in chosen.items()
    )


def _rates_chart(rates: dict[str, Rate]) -> Chart:
    with charts.canvas(0.6 + 0.3 * len(rates)) as figure:
        axes = figure.subplots()
        for row, (name, rate) in enumerate(rates.items()):
            colour = charts.SERIES[1 if name == "right" else 0]
            axes.hlines(row, 100 * rate.low, 100 * rate.high, colour, linewidth=7, alpha=0.3)
            axes.plot(100 * _share(rate), row, "o", color=colour, clip_on=False)
            beside = axes.get_yaxis_transform()
            axes.text(1.02, row, f"{rate.count} of {rate.total}", va="center", transform=beside)
        axes.set_yticks(range(len(rates)), [_RATES.get(name, name) for name in rates])
        axes.set(xlim=(0, 100), ylim=(len(rates) - 0.5, -0.5), xlabel="Share of recordings, %")
        axes.tick_params(axis="y", length=0, pad=8)
        axes.grid(axis="x")
        caption = "Each bar is a 95% interval: with few recordings, the true share may lie far off."
        return charts.chart(figure, "On recordings left out of training", caption)


def _search_chart(search: Searched) -> Chart:
    with charts.canvas(2.0, wide=False) as figure:
        axes = figure.subplots()
        axes.plot(search.history, ".-", drawstyle="steps-post", color=charts.SERIES[1])
        axes.set(xlabel="Generation", ylabel="Best so far")
        axes.locator_params(axis="x", integer=True)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid(axis="y")
        caption = f"Minimised: {search.goal}. Chosen: {_settings(search.chosen)}."
        return charts.chart(figure, f"Search: {search.optimiser}", caption)
