"""A plant made of the public recordings, for the accuracy page's table on a route."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from listenstick.machine.bearing import HEALTHY
from listenstick.results import State
from listenstick.sources.manifest import Row, read_manifest
from listenstick_lab.experiments.scoring import table
from listenstick_lab.experiments.study import Study
from listenstick_lab.route.folders import CONFIG_NAME, read_plant
from listenstick_lab.route.worklist import work_list

_COLUMNS = ("Point, most urgent first", "Visits", "State", "First clear visit", "Onset")


def route(study: Study) -> str:
    assert study.data
    rows = read_manifest(study.data / "more.csv")
    points = _labelled_points(rows)
    lives = {row.file.parent: row for row in rows if row.file.parent.name == "life"}
    with TemporaryDirectory() as name:
        for point, visits in points.items():
            _write_point(Path(name, point), visits[0], [row.file for row in visits])
        for life, row in study.size(lives, {}).items():
            _write_point(Path(name, f"{row.unit}, whole life"), row, sorted(life.iterdir()))
        items = work_list(read_plant(Path(name)), overdue_days=45, jobs=study.jobs).items
    listed, sound = [], 0
    for item in items:
        clear = [row.clear for row in points.get(item.machine, ())]
        onset = [visit.time_s == item.section.since_s for visit in item.section.visits]
        state = " ".join((item.verdict.state, *item.verdict.faults))
        if item.verdict.state is State.OK and clear and not any(clear):
            sound += 1
        else:
            listed.append([item.machine, len(onset), state, _first(clear), _first(onset)])
    return f"{table(_COLUMNS, listed)}\n\nThe other {sound} points are sound, and `ok`."


def _labelled_points(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Each bearing's sound recordings and then its clear faults, so that the onset is known."""
    bearings: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.clear):
        if row.clear or row.label == HEALTHY:
            # One motor was recorded with each bearing in turn, at several speeds.
            bearings[str(row.unit) if row.orders else f"{row.rig}, {row.rpm:g} rpm"].append(row)
    points = dict(bearings)
    for name, visits in bearings.items():
        if visits[-1].clear:
            points[f"{name}, while sound"] = [row for row in visits if not row.clear]
    return points


def _write_point(folder: Path, row: Row, recordings: Sequence[Path]) -> None:
    """Its visits are a week apart, and end today."""
    (folder / "bearing").mkdir(parents=True)
    bearing: dict[str, object] = {"rpm": row.rpm, "rpm_measured": row.rpm_measured}
    if orders := row.orders:
        bearing["orders"] = [orders.bpfo, orders.bpfi, orders.bsf, orders.ftf]
    (folder / CONFIG_NAME).write_text(tomlkit.dumps({"bearing": [bearing]}))
    for weeks, path in enumerate(reversed(recordings)):
        day = date.today() - timedelta(weeks=weeks)
        shutil.copyfile(path, folder / "bearing" / f"{day}{path.suffix}")


def _first(flags: list[bool]) -> str:
    return str(flags.index(True) + 1) if any(flags) else ""
