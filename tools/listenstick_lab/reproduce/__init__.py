"""The papers' experiments, run again. NumPy is imported only once one runs.

An experiment is a function of a `Study` and a matplotlib figure that returns an `Outcome`.
"""

import io
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from listenstick.cli.program import say, warn
from listenstick.errors import InputError
from listenstick.storing import write_whole

# Each name's module, in which the function has the same name.
EXPERIMENTS = {
    "three-tones": "lines_a",
    "mode-search": "lines_a",
    "screen": "lines_a",
    "entropies": "states_a",
    "svm-search": "states_a",
    "nu1004": "lines_b",
    "component-choice": "lines_b",
    "classifiers": "states_b",
    "unseen-paper-a": "unseen",
    "unseen-paper-b": "unseen",
    "unseen-default": "unseen",
    "starter": "unseen",
}


def reproduce(
    experiments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EXPERIMENT]...", help=f"Any of {', '.join(EXPERIMENTS)}; all by default."
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FOLDER", help="For the tables and figures.")
    ] = Path("reproduced"),
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            envvar="LISTENSTICK_DATA",
            help="The public recordings and their manifest.csv; without them, all is simulated.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Too few runs to conclude from, to see that it works.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes; one a core by default.")
    ] = None,
) -> None:
    """Run the two papers' experiments, and write a page and a figure for each."""
    for name in experiments or ():
        if name not in EXPERIMENTS:
            raise InputError(
                f"no experiment is named {name!r}; choose from {', '.join(EXPERIMENTS)}"
            )
    try:
        from listenstick_lab.report.canvas import canvas
        from listenstick_lab.reproduce.study import Study

        modules = {
            n: import_module(f"{__name__}.{EXPERIMENTS[n]}") for n in experiments or EXPERIMENTS
        }
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing; install listenstick's lab extra") from error

    study = Study.of(data, quick=quick, seed=seed, jobs=jobs)
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{output}: {error.strerror}; name another folder") from error
    for name, module in modules.items():
        warn(f"Running {name}")
        with canvas(4.5) as figure:
            outcome = getattr(module, name.replace("-", "_"))(study, figure)
            figure.suptitle(f"{outcome.title} ({'real' if outcome.credits else 'simulated'})")
            figure.savefig(picture := io.BytesIO(), format="png", dpi=130)
        lines = outcome.lines(quick=quick)
        write_whole(output / f"{name}.png", picture.getvalue())
        write_whole(output / f"{name}.md", "\n".join([*lines, f"![]({name}.png)\n"]).encode())
        for line in lines:
            say(line)
