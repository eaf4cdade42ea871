"""Bearings run to failure, replayed in order through the monitor as `monitor --replay` would."""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from listenstick import api
from listenstick.config.flags import Flags, configure
from listenstick.monitor.replay import replaying
from listenstick.results import State, Verdict
from listenstick.sources.manifest import read_manifest
from listenstick_lab.experiments.study import ResultTable, Study

_LEARNED = 0.15
_FEMTO: Flags = {"channel": 4, "geometry": "13,3.5,25.6"}
_FEMTO_HZ = 25600


def replay_life(files: Sequence[Path], flags: Flags, rate_hz: float | None = None) -> list[Verdict]:
    """What the monitor shows after each file, with no latch and a baseline of the first few."""
    with tempfile.TemporaryDirectory() as folder:
        baseline, settings = Path(folder, "baseline.json"), Path(folder, "config.toml")
        api.learn(list(files[: int(_LEARNED * len(files))]), rate_hz, output=baseline, **flags)
        settings.write_text("[alarm]\nlatch = false")
        config, array = configure(
            {**flags, "baseline": baseline, "config": settings}, rate_hz=rate_hz
        )
        with replaying(replace(config, arrays=(array,)), None, lambda note: None) as replay:
            heard = (list(replay.hear(api.open_source(file, array).blocks())) for file in files)
            return [reports[-1].status.shown for reports in heard]


def lives(study: Study) -> str:
    assert study.data
    shown = {}
    for name, folder in (("IMS", study.data / "ims/life"), ("XJTU", study.data / "xjtu/life")):
        row = next(r for r in read_manifest(study.data / "more.csv") if r.file.parent == folder)
        assert row.orders
        orders = row.orders.bpfo, row.orders.bpfi, row.orders.bsf, row.orders.ftf
        shown[name] = replay_life(sorted(folder.iterdir()), {"rpm": row.rpm, "orders": orders})
    for name, rpm in (("1_1", 1800), ("3_1", 1500)):
        files = sorted((study.data / "femto" / f"Bearing{name}").iterdir())
        shown[f"FEMTO {name}"] = replay_life(files, {**_FEMTO, "rpm": rpm}, _FEMTO_HZ)
    heads = (
        "Bearing",
        "Snapshots",
        "First alarm",
        "`damage`",
        "Alarms",
        "Steps down from `damage`",
    )
    rows = [[name, *_cells(verdicts)] for name, verdicts in shown.items()]
    return "\n".join(ResultTable(dict.fromkeys((*heads, "Part named"), ""), rows).lines())


def _cells(shown: list[Verdict]) -> list[object]:
    def first(reached: Callable[[Verdict], object]) -> str:
        return next((f"{(n + 1) / len(shown):.0%}" for n, v in enumerate(shown) if reached(v)), "")

    steps = list(pairwise([State.UNKNOWN, *(verdict.state for verdict in shown)]))
    parts = Counter(verdict.faults[0] for verdict in shown if verdict.faults)
    alarmed = sum(verdict.state.flagged for verdict in shown)
    return [
        len(shown),
        first(lambda verdict: verdict.state.flagged) or "never",
        first(lambda verdict: verdict.state is State.DAMAGE) or "never",
        sum(after.flagged and not before.flagged for before, after in steps),
        sum(before is State.DAMAGE and after is not before for before, after in steps),
        ", ".join(f"{part}, in {n} of {alarmed}" for part, n in parts.most_common()) or "none",
    ]
