"""The accuracy page's tables on bearings that are known only by their number or size."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import cache

import numpy as np

from listenstick.errors import InputError
from listenstick.machine import estimate
from listenstick.machine.bearing import FAULTS, Bearing
from listenstick.machine.catalogue import TYPES, Entry, look_up
from listenstick_lab import bearing_rules
from listenstick_lab.bearing_rules import Published
from listenstick_lab.datasets import trials
from listenstick_lab.datasets.trials import Trial
from listenstick_lab.experiments.scoring import scored
from listenstick_lab.experiments.study import ResultTable, Study

_FAULTS = [*FAULTS * 20, *[None] * 50]  # of the machines with balls, and again with rollers
_HEADS = ("Right", "Wrong", "Flagged", "Clear faults `ok`", "Healthy `ok`", "False alarms")


def order_ranges(study: Study) -> str:
    """Ten folds, with all bearings of one bore and outside diameter in one fold.

    Leaving a maker out is the harder test: without NTN, some types' rules rest on one or two
    bearings, and types that only NTN lists cannot be scored.
    """
    bearings = _published(study)
    pairs = bearing_rules.cross_validated(bearings)
    groups = {
        name.capitalize(): [pair for pair in pairs if pair[0].type == kind]
        for kind, (name, _) in TYPES.items()
    }
    groups["**All**"] = pairs
    groups["Each maker left out in turn"] = bearing_rules.cross_validated(
        bearings, bearing_rules.by_maker
    )
    columns = {"Type": "", "Bearings": "d", "BPFO in its range": ".0%", "Median width": ".0%"}
    rows = [[name, len(group), *range_figures(group)] for name, group in groups.items()]
    return "\n".join(ResultTable(columns, rows).lines())


def range_figures(pairs: Sequence[tuple[Published, Entry]]) -> tuple[float, float]:
    """The share of true BPFOs in their range, and the median of its top over its bottom, less 1."""
    true = np.array([bearing.orders.bpfo for bearing, _ in pairs if bearing.orders])
    told = [Bearing(orders=entry.orders, estimate=entry.estimate) for _, entry in pairs]
    low, high = np.transpose([estimate.order_ranges(bearing)["bpfo"] for bearing in told])
    return float(np.mean((low <= true) & (true <= high))), float(np.median(high / low - 1))


def by_number(study: Study) -> str:
    """Each motor has a published geometry, drawn at random, and a stated speed up to 3% off.

    It is heard for 6 s. The four faults come by turns, 0 to 8 dB over the noise, and are clear from
    4 dB. The rules are the shipped ones, which were fitted on all the geometries.
    """
    groups = {}
    for name, motors in _motors(study).items():
        groups[f"{name}, true orders"] = [
            trial.telling(designation=None, orders=astuple(trial.row.orders))
            for trial in motors
            if trial.row.orders
        ]
        groups[f"{name}, number"] = motors
        groups[f"{name}, size and type"] = [_sized(trial, typed=True) for trial in motors]
        groups[f"{name}, size"] = [_sized(trial, typed=False) for trial in motors]
    return scored(study, "Given", groups, *_HEADS)


def _sized(trial: Trial, *, typed: bool) -> Trial:
    entry = look_up(str(trial.told.designation))
    size = f"{entry.bore_mm:g}x{entry.outside_mm:g}"
    return trial.telling(designation=f"{size} {entry.type}" if typed else size)


def _motors(study: Study) -> dict[str, list[Trial]]:
    known = [bearing for bearing in _published(study) if bearing.orders]
    return {
        name: trials.motors(
            [b for b in known if b.type.endswith("roller") == rollers], _FAULTS, study.seed
        )
        for name, rollers in (("Ball", False), ("Roller", True))
    }


@cache
def _published(study: Study) -> list[Published]:
    assert study.data
    path = study.data.resolve().parent / "bearings" / "geometries.csv"
    if not path.is_file():
        raise InputError(f"{path} is missing; put the published geometries there")
    return bearing_rules.read_published(path)
