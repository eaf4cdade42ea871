"""The RBF SVM, with its C and g found by the Aquila optimizer."""

import math
from collections.abc import Callable

import numpy as np

from listenstick_lab.optimisers import Range, minimise
from listenstick_lab.plan import Plan
from listenstick_lab.record import Searched

# Aquila steps by about one unit and favours the origin. So a decade is this many units, and the
# origin is the smoothest model allowed.
_UNITS = 20
_STEP = 4  # a factor of 1.6: finer steps change no label
_TIE = 0.02  # of the loss: what a rougher model must gain for each decade of C or g


def smoothest_svm(
    loss: Callable[[float, float], float],
    plan: Plan,
    *,
    c: tuple[float, float],
    gamma: tuple[float, float],
    goal: str,
) -> Searched:
    """The C and g with the least `loss`, within the plan's bounds or else within those given."""
    bounds = {"c": plan.search.bounds("c", c), "gamma": plan.search.bounds("gamma", gamma)}

    def values(point: tuple[float, ...]) -> dict[str, float]:
        return {
            name: float(f"{min(low * 10 ** (at / _UNITS), high):.3g}") if low < high else low
            for (name, (low, high)), at in zip(bounds.items(), point, strict=True)
        }

    def fitness(point: tuple[float, ...]) -> float:
        # The floor breaks ties between models that make no error at all.
        return (loss(*values(point).values()) + 0.01) * (1 + _TIE * sum(point) / _UNITS)

    spans = [
        _STEP * np.ceil(_UNITS * math.log10(high / low) / _STEP) for low, high in bounds.values()
    ]
    if not any(spans):
        return Searched(optimiser="fixed", goal=goal, chosen=values((0, 0)), history=[])
    found = minimise(
        fitness,
        [Range(0, span, step=_STEP) for span in spans],
        method="aquila",
        seed=plan.seed,
        population=plan.search.population or 8,
        iterations=plan.search.iterations or 6,
    )
    history = [round(float(value), 4) for value in found.history]
    return Searched(optimiser="aquila", goal=goal, chosen=values(found.point), history=history)
