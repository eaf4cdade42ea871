"""The `listenstick-lab` command. Heavy imports wait until a command runs."""

import importlib.util
import inspect
import json
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from listenstick.cli import options
from listenstick.cli.program import new_app, run, say, warn
from listenstick.errors import InputError
from listenstick_lab.accuracy import accuracy
from listenstick_lab.bench import bench
from listenstick_lab.report import report
from listenstick_lab.reproduce import reproduce

if TYPE_CHECKING:
    from listenstick_lab import plan as plans

app = new_app("Simulate, train, evaluate and benchmark on a workstation.")

_FROM_MANIFEST = "speeds, bearings and channels come from the manifest"

Manifest = Annotated[Path, typer.Argument(metavar="MANIFEST.csv", help="Labelled recordings.")]
Plan = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="PLAN.toml", help="The lab's settings, or a machine's config."
    ),
]
Unused = Annotated[
    Path | None,
    typer.Option("--config", metavar="CONFIG.toml", help="Not used: a study's settings are fixed."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same result.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes; one a core by default.")]
Recipe = Annotated[
    str | None, typer.Option("--recipe", metavar="R", help="default, paper-a or paper-b.")
]
Healthy = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL", help="A label that means a sound bearing; may be repeated."),
]
NoGeometry = Annotated[
    bool, typer.Option("--no-geometry", help="Learn the labels' sound, and ignore the orders.")
]
Split = Annotated[
    str | None,
    typer.Option(
        metavar="bearing|recording|rig", help="What a fold leaves out; by default bearings."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")
]


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    count: Annotated[int | None, typer.Option(min=1, help="How many recordings.")] = None,
    seed: Seed = None,
    plan_file: Plan = None,
    jobs: Jobs = None,
) -> None:
    """Write labelled WAVs of random machines, and their manifest."""
    _need_lab()
    from listenstick_lab import configs
    from listenstick_lab.plan import read_plan
    from listenstick_lab.simulate import write_recordings

    plan_file = configs.plan_file(plan_file, unused="it is not used, as the machines are random")
    plan = read_plan(plan_file, count=count, seed=seed)
    say(str(write_recordings(folder, count=plan.count, seed=plan.seed, jobs=jobs)))


@app.command()
def train(
    manifest: Manifest,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="M.onnx")],
    recipe: Recipe = None,
    healthy: Healthy = None,
    no_geometry: NoGeometry = False,
    split: Split = None,
    seed: Seed = None,
    plan_file: Plan = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Search, fit and score a recipe, and write it with all its settings as one model file."""
    _need_lab()
    from listenstick_lab import assessment, configs
    from listenstick_lab.parallel import cluster
    from listenstick_lab.train import train as train_model

    if os.path.lexists(output) and output.suffix.lower() != ".onnx":
        raise InputError(f"{output} exists and is not an .onnx file; give -o another name")
    plan_file = configs.plan_file(plan_file, unused=f"it is not used, as {_FROM_MANIFEST}")
    plan = _plan(plan_file, recipe, healthy, no_geometry, seed)
    with cluster(scheduler):
        training = train_model(manifest, output, plan, split=split, jobs=jobs)
    labels = ", ".join(f"{count} {label}" for label, count in training.labels.items())
    say(f"Wrote {output}: recipe {plan.recipe}, from {training.recordings} recordings ({labels}).")
    if any(training.added.values()):
        say(
            "Added {mixtures} mixtures of simulated faults with the healthy ones, "
            "and {simulated} simulated machines.".format(**training.added)
        )
    chosen = {k: v for search in training.searches for k, v in search.chosen.items()}
    say("Chosen: " + ", ".join(f"{k} = {v}" for k, v in (chosen | training.chosen).items()))
    if training.assessment is None:
        say("Not scored: too few recordings to leave any out. Give each label two or more.")
        return
    for line in assessment.lines(training.assessment):
        say(line)


@app.command()
def evaluate(
    manifest: Manifest,
    model_file: options.ModelFile = None,
    recipe: Recipe = None,
    healthy: Healthy = None,
    no_geometry: NoGeometry = False,
    split: Split = None,
    seed: Seed = None,
    as_json: options.Json = False,
    plan_file: Plan = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Score a model, the starter by default, or with --recipe cross-validate a recipe."""
    _need_lab()
    import msgspec

    from listenstick_lab import assessment, configs
    from listenstick_lab.parallel import cluster

    if model_file and recipe:
        raise InputError("--model scores a fixed model and --recipe trains new ones; give only one")
    if machine := configs.machine_config(plan_file):
        model_file = model_file or machine.model
    plan_file = configs.plan_file(plan_file, unused=f"only its model counts, as {_FROM_MANIFEST}")
    plan = _plan(plan_file, recipe, healthy, no_geometry, seed)
    if model_file is None and "recipe" in configs.keys(plan_file):
        recipe = plan.recipe
    if recipe is None and (split or no_geometry):
        raise InputError("--split and --no-geometry are for cross-validation; add --recipe")
    with cluster(scheduler):
        if recipe is None:
            result = assessment.score_model(manifest, model_file, plan, jobs=jobs)
        else:
            from listenstick_lab.train import score_recipe

            result = score_recipe(manifest, plan, split=split, jobs=jobs)
    each = list(zip(result.rows, result.verdicts, result.outcomes, strict=True))
    if as_json:
        summary = msgspec.to_builtins(result.assessment)
        listed = [
            {"file": str(row.file), "line": row.line, "label": row.label, "outcome": outcome}
            | {"state": verdict.state, "faults": verdict.faults}
            for row, verdict, outcome in each
        ]
        say(json.dumps(summary.pop("counts") | summary | {"recordings": listed}))
        return
    for row, verdict, outcome in each:
        if outcome not in ("right", "ok"):
            heard = " ".join((verdict.state, *verdict.faults))
            say(f"{outcome:<12} {row.file.parent.name}/{row.file.name} ({row.label}): {heard}")
    for line in assessment.lines(result.assessment):
        say(line)


def _fixed(command: Callable[..., None]) -> Callable[..., None]:
    """A study that takes --config like every command, and says why it changes nothing."""

    @wraps(command)
    def study(*, plan_file: Path | None = None, **flags: Any) -> None:
        if plan_file:
            from listenstick_lab import configs

            configs.keys(plan_file)  # a mistyped path is still an error
            warn(f"note: {plan_file} is not used; fixed settings keep these figures comparable")
        command(**flags)

    flag = inspect.Parameter("plan_file", inspect.Parameter.KEYWORD_ONLY, default=None)
    study.__annotations__ = command.__annotations__ | {flag.name: Unused}
    parameters = [*inspect.signature(command).parameters.values(), flag.replace(annotation=Unused)]
    study.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return study


app.command()(report)
for _study in (reproduce, accuracy, bench):
    app.command()(_fixed(_study))


def _plan(
    path: Path | None,
    recipe: str | None,
    healthy: list[str] | None,
    no_geometry: bool,
    seed: int | None,
) -> "plans.Plan":
    from listenstick_lab.plan import LEARNERS, read_plan

    if recipe is not None and recipe not in LEARNERS:
        raise InputError(f"no recipe is named {recipe!r}; choose from {', '.join(LEARNERS)}")
    geometry = False if no_geometry else None
    return read_plan(path, recipe=recipe, healthy=healthy or None, geometry=geometry, seed=seed)


def _need_lab() -> None:
    if importlib.util.find_spec("skl2onnx") is None:
        raise InputError("the workstation's packages are missing; install listenstick's lab extra")


def main() -> None:
    run(app)
