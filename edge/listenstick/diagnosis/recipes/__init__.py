"""Recipes: each is one route from windows of samples to findings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.recipes.default import OrdersRecipe
from listenstick.diagnosis.recipes.voting import VotingRecipe
from listenstick.examination import Deferred, Examination
from listenstick.machine.bearing import FAULTS, Bearing


class Recipe(Protocol):
    """Examines one signal's bearings."""

    def window(self, heard: Measurement) -> Deferred:
        """Take it in. The examinations are of this window alone."""

    def average(self, windows: int, *, quiet_only: bool = False) -> list[Examination]:
        """Of the latest windows, or of those of them that showed nothing alone."""

    def reset(self) -> None:
        """Forget the windows so far."""


def recipe_for(
    bearings: Sequence[Bearing], others: Sequence[Bearing], model: Model, *, live: bool, kept: int
) -> Recipe:
    """One that can average the latest `kept` windows. The `others` only compete for lines."""
    if model.metadata.votes:
        return VotingRecipe(bearings, model, live=live)
    if model.own_labels:
        return _WithOwnLabels(
            OrdersRecipe(bearings, others, model, kept=kept),
            VotingRecipe(bearings, model.own_labels),
        )
    return OrdersRecipe(bearings, others, model, kept=kept)


class _WithOwnLabels:
    """The bearing's orders name its four faults, and a vote adds the user's own labels."""

    def __init__(self, by_orders: Recipe, by_vote: Recipe) -> None:
        self._recipes = by_orders, by_vote

    def window(self, heard: Measurement) -> Deferred:
        by_orders, by_vote = (recipe.window(heard) for recipe in self._recipes)
        return lambda: list(map(_joined, by_orders(), by_vote()))

    def average(self, windows: int, *, quiet_only: bool = False) -> list[Examination]:
        return list(
            map(_joined, *(each.average(windows, quiet_only=quiet_only) for each in self._recipes))
        )

    def reset(self) -> None:
        for recipe in self._recipes:
            recipe.reset()


def _joined(orders: Examination, vote: Examination) -> Examination:
    # A likeness is weaker evidence than a line, so only a clear vote counts, and as weak.
    own = [replace(f, strong=False) for f in vote.findings if f.strong and f.fault not in FAULTS]
    if not own:
        return orders
    scores = {str(finding.fault): max(vote.scores.values()) for finding in own}
    return replace(
        orders, findings=(*own, *orders.findings), votes=vote.votes, scores=orders.scores | scores
    )
