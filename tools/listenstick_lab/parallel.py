"""Work spread over processes, with progress on standard error."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(
    work: Callable[[Item], Result], items: Sequence[Item], *, doing: str, jobs: int | None
) -> list[Result]:
    """`work` done on every item, in order."""
    results = Parallel(jobs or -1, return_as="generator")(delayed(work)(item) for item in items)
    console = Console(stderr=True)
    return list(track(results, doing, total=len(items), console=console, transient=True))
