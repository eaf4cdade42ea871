"""How long `train` takes on the real recordings, and whether it carries over to another speed."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from listenstick.errors import ListenstickError
from listenstick.sources.manifest import read_manifest, write_manifest
from listenstick_lab.evaluation import score_model
from listenstick_lab.experiments.bench import Measurement
from listenstick_lab.experiments.study import Study
from listenstick_lab.parallel import progress
from listenstick_lab.plan import read_plan

_JOBS = 2
_LIMITS_S = {"default": 300, "paper-a": 300, "paper-b": 900}
_RIG = "hit-spectraquest"


def run(study: Study) -> Iterator[Measurement]:
    if not study.data or not (manifest := study.data / "manifest.csv").exists():
        progress("training is not measured; set LISTENSTICK_DATA to the folder of real recordings")
        return
    with tempfile.TemporaryDirectory() as folder:
        for recipe, limit_s in _LIMITS_S.items():
            seconds = _train(manifest, Path(folder) / f"{recipe}.onnx", recipe)
            detail = f"by the clock, {_JOBS} processes"
            yield Measurement(f"train, {recipe}", seconds, "s", at_most=limit_s, detail=detail)
        yield from _unseen_speeds(manifest, Path(folder))


def _train(manifest: Path, output: Path, recipe: str) -> float:
    program = [sys.executable, "-c", "from listenstick_lab.cli import main; main()"]
    flags = ["-o", str(output), "--recipe", recipe, "--jobs", str(_JOBS)]
    start = time.perf_counter()
    done = subprocess.run(
        [*program, "train", str(manifest), *flags], capture_output=True, text=True
    )
    if done.returncode:
        raise ListenstickError(f"training {recipe} failed: {done.stderr.splitlines()[-1:]}")
    return time.perf_counter() - start


def _unseen_speeds(manifest: Path, folder: Path) -> Iterator[Measurement]:
    rows = [replace(row, orders=None) for row in read_manifest(manifest) if row.rig == _RIG]
    seen, unseen, model = folder / "seen.csv", folder / "unseen.csv", folder / "speeds.onnx"
    for rpm in sorted({row.rpm or 0 for row in rows}):
        write_manifest(seen, [row for row in rows if row.rpm != rpm])
        write_manifest(unseen, [row for row in rows if row.rpm == rpm])
        _train(seen, model, "default")
        outcomes = score_model(unseen, model, read_plan(None), jobs=1).outcomes
        right = outcomes.count("right") + outcomes.count("ok")
        detail = f"of {len(outcomes)}; same bearings, unseen speed; {_RIG}"
        yield Measurement(
            f"right at {rpm:g} rpm, without geometry", right, at_least=6, detail=detail
        )
