"""The one runner behind `bench`, `accuracy` and `reproduce`. It imports only what it runs.

An experiment is a function of a `Study`. A benchmark yields `Measurement`s, a part of the accuracy
page gives Markdown, and a paper's experiment gives a `Reproduction`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from listenstick.errors import InputError, needs_extra

if TYPE_CHECKING:
    from listenstick_lab.experiments.study import Study


@dataclass(frozen=True)
class Series:
    """The experiments of one command."""

    noun: str
    extra: str  # which installs what they import
    functions: dict[str, str]  # by name, each as MODULE:FUNCTION within this package

    def run(self, names: Sequence[str] | None, study: "Study") -> Iterator[tuple[str, Any]]:
        """Each of these, or of all, with its result. They are checked and imported at once."""
        if unknown := [name for name in names or () if name not in self.functions]:
            known = ", ".join(self.functions)
            raise InputError(f"no {self.noun} is named {unknown[0]!r}; choose from {known}")
        places = {name: self.functions[name].split(":") for name in names or self.functions}
        with needs_extra(self.extra):
            loaded = {
                name: getattr(import_module(f"{__name__}.{module}"), function)
                for name, (module, function) in places.items()
            }
        return ((name, experiment(study)) for name, experiment in loaded.items())


def _within(module: str, *names: str) -> dict[str, str]:
    return {name: f"{module}:{name.replace('-', '_')}" for name in names}


QUICK_SUITES = ("kernel", "pipeline", "array")
_LONG_SUITES = ("papers", "training", "directions", "outputs", "files", "monitor", "route")
_SUITES = (*QUICK_SUITES, *_LONG_SUITES, "plant", "day", "screen")
BENCHMARKS = Series("benchmark", "bench", {name: f"bench.{name}:run" for name in _SUITES})

_RECORDED = ("by_rig", "more_rigs", "on_the_mains", "no_fault", "in_noise", "fewer_facts", "hints")
_SPEEDS = ("wrong_speeds", "unmeasured")
_TABLES = (*_RECORDED, *_SPEEDS, "motor_bearings", "pumps", "simulated", "peer", "headline")
ACCURACY = Series(
    "table",
    "lab",
    _within("accuracy", *_TABLES)
    | _within("rattling", "rattling", "under_stones", "deck_null", "trained_on_a_screen")
    | _within("stages", "stages")
    | _within("lives", "lives")
    | _within("route", "route")
    | _within("baselines", "self_learned", "baseline_in_noise", "neighbours")
    | _within("conditions", "conditions", "components", "imbalance", "velocity")
    | _within("bearings", "order_ranges", "by_number"),
)

PAPERS = Series(
    "experiment",
    "lab",
    _within("paper_a", "three-tones", "mode-search", "screen", "entropies", "svm-search")
    | _within("paper_b", "nu1004", "component-choice", "classifiers")
    | _within("unseen", "unseen-paper-a", "unseen-paper-b", "unseen-default", "starter"),
)
