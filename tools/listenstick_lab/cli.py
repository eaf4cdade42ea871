"""The `listenstick-lab` command. Heavy imports wait until a command runs."""

import json
import os
import platform
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from listenstick.cli import options
from listenstick.cli.program import new_app, run, say, warn
from listenstick.errors import InputError, needs_extra
from listenstick_lab.experiments import ACCURACY, BENCHMARKS, PAPERS, QUICK_SUITES, Series
from listenstick_lab.options import Jobs, Scheduler
from listenstick_lab.report import report
from listenstick_lab.route import route

if TYPE_CHECKING:
    from listenstick_lab.experiments.study import Study
    from listenstick_lab.plan import Plan

app = new_app("Simulate, train, evaluate and benchmark on a workstation.")

_FROM_MANIFEST = "speeds, bearings and channels come from the manifest"

Manifest = Annotated[Path, typer.Argument(metavar="MANIFEST.csv", help="Labelled recordings.")]
PlanFile = Annotated[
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


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    count: Annotated[int | None, typer.Option(min=1, help="How many recordings.")] = None,
    seed: Seed = None,
    plan_file: PlanFile = None,
    jobs: Jobs = None,
) -> None:
    """Write labelled WAVs of random machines, and their manifest."""
    with needs_extra("lab"):
        from listenstick_lab.datasets.scenes import write_recordings

    plan = _plan(plan_file, "it is not used, as the machines are random", count=count, seed=seed)
    rattling = plan.rattling_share
    say(
        str(
            write_recordings(folder, count=plan.count, seed=plan.seed, jobs=jobs, rattling=rattling)
        )
    )


@app.command()
def train(
    manifest: Manifest,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="M.onnx")],
    recipe: Recipe = None,
    healthy: Healthy = None,
    no_geometry: NoGeometry = False,
    split: Split = None,
    seed: Seed = None,
    plan_file: PlanFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Search, fit and score a recipe, and write it with all its settings as one model file."""
    from listenstick_lab.plan import machine_config

    with needs_extra("lab"):
        from listenstick_lab import evaluation
        from listenstick_lab.parallel import cluster
        from listenstick_lab.training.train import train as train_model

    if os.path.lexists(output) and output.suffix.lower() != ".onnx":
        raise InputError(f"{output} exists and is not an .onnx file; give -o another name")
    machine = machine_config(plan_file)
    table = machine.bearing_table if machine else None
    unused = f"only its bearing_table counts, as {_FROM_MANIFEST}"
    plan = _plan(plan_file, unused, no_geometry, recipe=recipe, healthy=healthy or None, seed=seed)
    with cluster(scheduler):
        training = train_model(manifest, output, plan, split=split, table=table, jobs=jobs)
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
    lines = evaluation.lines(training.assessment)
    if training.starter:
        lines += ["", *evaluation.against_starter(training.assessment.counts, training.starter)]
    for line in lines:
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
    plan_file: PlanFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Score a model, the starter by default, or with --recipe cross-validate a recipe."""
    import msgspec

    from listenstick_lab.plan import machine_config, read_toml

    with needs_extra("lab"):
        from listenstick_lab import evaluation
        from listenstick_lab.parallel import cluster

    if model_file and recipe:
        raise InputError("--model scores a fixed model and --recipe trains new ones; give only one")
    table = None
    if machine := machine_config(plan_file):
        model_file, table = model_file or machine.model, machine.bearing_table
    unused = f"only its model and bearing_table count, as {_FROM_MANIFEST}"
    plan = _plan(plan_file, unused, no_geometry, recipe=recipe, healthy=healthy or None, seed=seed)
    if model_file is None and "recipe" in read_toml(plan_file):
        recipe = plan.recipe
    if recipe is None and (split or no_geometry):
        raise InputError("--split and --no-geometry are for cross-validation; add --recipe")
    with cluster(scheduler):
        if recipe is None:
            result = evaluation.score_model(manifest, model_file, plan, table=table, jobs=jobs)
        else:
            with needs_extra("lab"):
                from listenstick_lab.training.train import score_recipe

            result = score_recipe(manifest, plan, split=split, table=table, jobs=jobs)
    each = list(zip(result.rows, result.verdicts, result.outcomes, strict=True))
    if as_json:
        summary = msgspec.to_builtins(result.assessment)
        listed = [
            {"file": str(row.file), "line": row.line, "label": row.label, "outcome": outcome}
            | {"state": verdict.state, "faults": verdict.faults, "conditions": verdict.conditions}
            for row, verdict, outcome in each
        ]
        say(json.dumps(summary.pop("counts") | summary | {"recordings": listed}))
        return
    for row, verdict, outcome in each:
        if outcome not in ("right", "ok", "flagged"):
            heard = " ".join((verdict.state, *verdict.faults, *verdict.conditions))
            say(f"{outcome:<12} {row.file.parent.name}/{row.file.name} ({row.label}): {heard}")
    for line in evaluation.lines(result.assessment):
        say(line)


app.command()(report)
app.command()(route)


def _names(series: Series, metavar: str, default: str) -> Any:
    return typer.Argument(metavar=metavar, help=f"Any of {', '.join(series.functions)}; {default}.")


@app.command()
def reproduce(
    names: Annotated[list[str] | None, _names(PAPERS, "[EXPERIMENT]...", "all by default")] = None,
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
    seed: Seed = None,
    jobs: Jobs = None,
    plan_file: Unused = None,
) -> None:
    """Run the two papers' experiments, and write a page and a figure for each."""
    from listenstick.storing import write_whole

    study = _study(plan_file, data=data, quick=quick, seed=seed or 0, jobs=jobs)
    results = PAPERS.run(names, study)
    warn(f"Working on {len(study.rows) or 'simulated'} recordings")
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{output}: {error.strerror}; name another folder") from error
    for name, result in results:
        lines = result.lines(quick=quick)
        write_whole(output / f"{name}.png", result.png)
        write_whole(output / f"{name}.md", "\n".join([*lines, f"![]({name}.png)\n"]).encode())
        for line in lines:
            say(line)


@app.command()
def accuracy(
    page: Annotated[Path, typer.Argument(metavar="docs/accuracy.md", help="The page to refill.")],
    data: Annotated[
        Path, typer.Argument(envvar="LISTENSTICK_DATA", help="The folder of real recordings.")
    ],
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--table",
            metavar="NAME",
            help=f"Only this one of {', '.join(ACCURACY.functions)}; may be repeated.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Try every fifth trial, and leave the page as it is.")
    ] = False,
    model_file: options.ModelFile = None,
    jobs: Jobs = None,
    plan_file: Unused = None,
) -> None:
    """Rebuild the accuracy page from the public recordings and from simulation."""
    study = _study(plan_file, data=data, quick=quick, jobs=jobs, model_file=model_file)
    from listenstick_lab.experiments.study import marked_tables, refill

    marked = marked_tables(page)
    for name, table in ACCURACY.run(names or marked, study):
        if table is None:
            warn(
                f"note: the peer is not installed, so {name} is left as it was; "
                "install listenstick[accuracy] to measure it"
            )
            continue
        if not quick:
            refill(page, name, table)
        for line in (name, *table.splitlines(), ""):
            say(line)


@app.command()
def bench(
    names: Annotated[
        list[str] | None, _names(BENCHMARKS, "[SUITE]...", "the first three by default")
    ] = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--sound",
            metavar="FILE",
            help="A recording to work on, in place of one from LISTENSTICK_DATA or a simulation.",
        ),
    ] = None,
    rate_hz: options.RateFlag = None,
    channel: options.ChannelFlag = None,
    as_json: options.Json = False,
    plan_file: Unused = None,
) -> None:
    """Measure speed and memory against their targets. The status is 1 if one is missed."""
    if path is None and (rate_hz is not None or channel is not None):
        raise InputError("--rate and --channel describe a recording; name it with --sound")
    with needs_extra("bench"):
        from threadpoolctl import threadpool_limits

    from listenstick.dsp.kernel import instruction_set
    from listenstick_lab.experiments.bench import load_sound

    data = Path(folder) if (folder := os.environ.get("LISTENSTICK_DATA")) else None
    sound = load_sound(path, data=data, rate_hz=rate_hz, channel=channel)
    suites = BENCHMARKS.run(names or QUICK_SUITES, _study(plan_file, data=data, sound=sound))
    warn(f"{platform.machine()}, {instruction_set()}, one thread; sound: {sound.origin}")
    missed = False
    with threadpool_limits(1):  # after the imports, since it limits only what is loaded
        for each in chain.from_iterable(measurements for _, measurements in suites):
            record = asdict(each) | {"met": each.met, "sound": sound.origin}
            say(json.dumps(record) if as_json else str(each))
            missed |= not each.met
    if missed:
        raise typer.Exit(1)


def _study(plan_file: Path | None, **settings: Any) -> "Study":
    from listenstick_lab.plan import read_toml

    with needs_extra("lab"):
        from listenstick_lab.experiments.study import Study

    if plan_file:
        read_toml(plan_file)  # a mistyped path is still an error
        warn(f"note: {plan_file} is not used; fixed settings keep these figures comparable")
    if data := settings.get("data"):  # a manifest gives whole paths, which are compared with it
        settings["data"] = data.resolve()
    return Study(**settings)


def _plan(path: Path | None, unused: str, no_geometry: bool = False, **flags: Any) -> "Plan":
    """`unused` says why a machine's config, given in place of a plan, changes nothing."""
    from listenstick_lab.plan import machine_config, read_plan

    if machine_config(path):
        warn(f"note: {path} is a machine's config, not a plan; {unused}")
        path = None
    return read_plan(path, geometry=False if no_geometry else None, **flags)


def main() -> None:
    run(app)
