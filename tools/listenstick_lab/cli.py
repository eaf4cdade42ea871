"""The `listenstick-lab` command. Heavy imports wait until a command runs."""

import importlib.util
import json
from pathlib import Path
from typing import Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import new_app, run, say
from listenstick.errors import InputError
from listenstick_lab.bench import bench

app = new_app("Simulate, train, evaluate and benchmark on a workstation.")

Manifest = Annotated[Path, typer.Argument(metavar="MANIFEST.csv", help="Labelled recordings.")]
Plan = Annotated[
    Path | None,
    typer.Option("--config", metavar="PLAN.toml", help="Lab settings; the starter's by default."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same result.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes; one a core by default.")]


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
    from listenstick_lab.plan import read_plan
    from listenstick_lab.simulate import write_recordings

    plan = read_plan(plan_file, count=count, seed=seed)
    say(str(write_recordings(folder, count=plan.count, seed=plan.seed, jobs=jobs)))


@app.command()
def train(
    manifest: Manifest,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="M.onnx")],
    seed: Seed = None,
    plan_file: Plan = None,
    jobs: Jobs = None,
) -> None:
    """Fit a classifier, and write it with all its settings as one model file."""
    _need_lab()
    from listenstick.diagnosis.manifest import read_manifest
    from listenstick.storing import write_whole
    from listenstick_lab.plan import read_plan
    from listenstick_lab.train import train_default

    plan = read_plan(plan_file, seed=seed)
    content, score = train_default(read_manifest(manifest), plan, jobs=jobs)
    write_whole(output, content)
    say("Cross-validated, with each bearing left out of the model that scores it:")
    for line in score.lines():
        say(line)


@app.command()
def evaluate(
    manifest: Manifest,
    model_file: options.ModelFile = None,
    as_json: options.Json = False,
    plan_file: Plan = None,
    jobs: Jobs = None,
) -> None:
    """Score a model, the starter by default, on labelled recordings."""
    _need_lab()
    from listenstick.diagnosis.manifest import read_manifest
    from listenstick_lab.evaluate import diagnose_rows
    from listenstick_lab.scoring import Score, outcome

    rows = read_manifest(manifest)
    verdicts = diagnose_rows(rows, model_file, jobs=jobs)
    score = Score.of(rows, verdicts)
    if as_json:
        results = [
            {"file": str(r.file), "label": r.label, "state": v.state, "faults": v.faults}
            | {"outcome": outcome(r, v)}
            for r, v in zip(rows, verdicts, strict=True)
        ]
        say(json.dumps(score.counts() | {"recordings": results}))
        return
    for row, verdict in zip(rows, verdicts, strict=True):
        if (result := outcome(row, verdict)) not in ("right", "ok"):
            heard = " ".join((verdict.state, *verdict.faults))
            say(f"{result:<12} {row.file.parent.name}/{row.file.name} ({row.label}): {heard}")
    for line in score.lines():
        say(line)


app.command()(bench)


def _need_lab() -> None:
    if importlib.util.find_spec("skl2onnx") is None:
        raise InputError("the workstation's packages are missing; install listenstick's lab extra")


def main() -> None:
    run(app)
