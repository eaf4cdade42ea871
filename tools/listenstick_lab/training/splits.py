"""Which recordings are kept together, how they are dealt into folds, and how classes are evened."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, zip_longest
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from listenstick.errors import InputError
from listenstick.sources.manifest import Row

Indices: TypeAlias = NDArray[np.intp]
Folds: TypeAlias = list[tuple[Indices, Indices]]  # rows to fit on and rows to test on


SPLITS = ("bearing", "recording", "rig")
INNER_FOLDS = 3


def choose_split(rows: Sequence[Row]) -> tuple[str, str]:
    """By bearing where every class has several, or else by recording; and then why."""
    if not all(row.unit for row in rows):
        return "recording", "the unit column does not name every bearing"
    bearings = defaultdict(set)
    for row in rows:
        bearings[row.label].add(group(row, "bearing"))
    lone = sorted(label for label, own in bearings.items() if len(own) == 1)
    # Where no bearing was recorded twice, the two splits are the same.
    if lone and len({group(row, "bearing") for row in rows}) < len(rows):
        return "recording", f"there is only one bearing labelled {', '.join(lone)}"
    return "bearing", ""


def group(row: Row, split: str) -> str:
    """A name that the rows share which must stay on one side."""
    if split == "recording":
        # Channels of one file heard the same moments, unless their labels say otherwise.
        return f"{row.file}\n{row.label}"
    name = row.unit if split == "bearing" else row.rig
    if name is None:
        column = "unit" if split == "bearing" else "rig"
        raise InputError(f"line {row.line} has no {column}; fill it in, or leave out --split")
    return name


def shuffled(name: object, seed: int) -> bytes:
    """A sorting key: random, but the same for a name whatever else is sorted with it."""
    return hashlib.sha256(f"{seed} {name}".encode()).digest()


def deal(groups: Sequence[Hashable], labels: Sequence[object], count: int, seed: int) -> Indices:
    """A fold for each item. Groups stay whole, and those of each label go round in turn."""
    label_of: dict[Hashable, str] = {}
    for name, label in zip(groups, labels, strict=True):
        label_of.setdefault(name, str(label))
    # By place and not by name, since a name may hold a path, and data may be moved.
    places = {name: (label_of[name], shuffled(at, seed)) for at, name in enumerate(label_of)}
    fold_of = {name: at % count for at, name in enumerate(sorted(places, key=places.__getitem__))}
    return np.array([fold_of[name] for name in groups], np.intp)


def inner_folds(groups: Indices, classes: Indices, seed: int) -> Folds:
    """Folds of feature rows for a search, each of which fits on every class.

    A class with one group is cut into stretches of time, for want of anything better.
    """
    folds = deal(groups.tolist(), classes.tolist(), INNER_FOLDS, seed)
    for label in np.unique(classes):
        (own,) = np.nonzero(classes == label)
        if np.unique(folds[own]).size == 1:
            folds[own] = np.arange(own.size) * INNER_FOLDS // own.size if own.size > 1 else -1
    used = np.unique(folds[folds >= 0])
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in used]


def spread(rows: Sequence[Row], count: int, seed: int) -> list[int]:
    """The indices of up to `count` rows, taken from each label in turn."""
    by_label = defaultdict(list)
    for index in sorted(range(len(rows)), key=lambda at: shuffled(rows[at].line, seed)):
        by_label[rows[index].label].append(index)
    turns = zip_longest(*(by_label[label] for label in sorted(by_label)))
    return sorted([index for index in chain(*turns) if index is not None][:count])


def group_numbers(rows: Sequence[Row]) -> Indices:
    """A number for each row's group, under the best split that these rows allow."""
    split, _ = choose_split(rows)
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(group(row, split), len(numbers)) for row in rows], np.intp)


def balanced(classes: Indices, *, most: int) -> Indices:
    """Up to `most` rows of each class, spread evenly over its rows and so over its recordings."""
    members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    picks = [m[np.linspace(0, m.size - 1, min(m.size, most)).astype(np.intp)] for m in members]
    return np.sort(np.concatenate(picks))


def thinned(folds: Folds, classes: Indices, *, most: int) -> Folds:
    """The folds with up to `most` rows of each class on either side."""
    return [
        (fit[balanced(classes[fit], most=most)], test[balanced(classes[test], most=most)])
        for fit, test in folds
        if test.size
    ]
