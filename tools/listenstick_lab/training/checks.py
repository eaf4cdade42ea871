"""What training asks of a manifest, and of the model that it made."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from listenstick.diagnosis.analyser import ChannelAnalyser
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.measure.averaging import MOST_WINDOWS
from listenstick.diagnosis.measure.windows import window_seconds
from listenstick.diagnosis.model import SCORE_TOLERANCE, parse_model
from listenstick.errors import ListenstickError
from listenstick.machine.bearing import FAULTS, HEALTHY, Bearing
from listenstick.messages import doubt_text
from listenstick.sources.bearing_table import BearingTable
from listenstick.sources.manifest import Row
from listenstick_lab.datasets.recordings import (
    CheckedRow,
    Problems,
    read_rows,
    row_bearing,
    row_windows,
    survey,
)
from listenstick_lab.plan import Plan
from listenstick_lab.training import texture
from listenstick_lab.training.record import Answer, Built
from listenstick_lab.training.work import Work

_ROUNDING = 0.001  # of a verdict's scores


def checked_recordings(
    manifest: Path, plan: Plan, *, table: BearingTable | None, jobs: int | None
) -> tuple[list[CheckedRow], Plan]:
    """The recordings, and the plan with the use of geometry settled; or every problem at once."""
    rows, problems = read_rows(manifest, plan, table)
    plan = with_geometry_settled(plan, rows)
    if not problems:  # or else a class may seem to be missing only because its rows are bad
        problems = _class_problems(rows, plan)
    objection = partial(_objection, plan, plan.geometry is False or bool(own_labels(rows)))
    return survey(manifest, rows, problems, objection=objection, jobs=jobs), plan


def with_geometry_settled(plan: Plan, rows: Sequence[Row]) -> Plan:
    wanted = any(row.orders for row in rows) if plan.geometry is None else plan.geometry
    return replace(plan, geometry=wanted and plan.recipe == "default")


def own_labels(rows: Sequence[Row]) -> set[str]:
    return {fault for row in rows for fault in row.faults} - set(FAULTS)


def trainable(rows: Sequence[Row], plan: Plan) -> bool:
    return bool(rows) and not _class_problems(rows, plan)


def _class_problems(rows: Sequence[Row], plan: Plan) -> Problems:
    labels = sorted({row.label for row in rows})
    if HEALTHY not in labels:
        cause = (
            f"too few classes: no recording is labelled healthy (there is {', '.join(labels)}); "
            "add some, or say with --healthy LABEL which label means it"
        )
    elif len(labels) == 1 and not (plan.geometry and (plan.mixtures or plan.simulated)):
        cause = (
            "too few classes: every recording is healthy; add faulty ones, or give the default "
            "recipe rpm and the four orders, so that it can mix simulated faults in"
        )
    else:
        return []
    return [(rows[0].line, cause)]


def _objection(plan: Plan, votes: bool, row: Row) -> str | None:
    """Why the row cannot be trained on, if it cannot."""
    if plan.geometry and not (row.rpm and row.orders):
        return "lacks rpm or the four orders; give them on every row, or train with --no-geometry"
    settings, bearing = plan.settings, row_bearing(row)
    if plan.recipe == "default":
        settings = replace(settings, frame=round(texture.SHORTEST_FRAME_S * settings.rate_hz))
    window_s = window_seconds([bearing], settings) if plan.geometry else settings.shortest_window_s
    cause = None
    for window, _ in zip(row_windows(row, window_s), range(MOST_WINDOWS), strict=False):
        heard = measure(window.samples, window.rate_hz, Setup([bearing], settings))
        doubt = (plan.geometry and heard.unfit(votes=False)) or (votes and heard.unfit(votes=True))
        if not doubt:
            return None
        cause = cause or "cannot be used. {} {}".format(*doubt_text(doubt))
    return cause


def confirm(built: Built, rows: Sequence[Row], work: Work) -> None:
    """Refuse a model unless the device, from the samples on, answers as the workstation did."""
    calls = [(built.content, rows[at], answer) for at, answer in built.answers.items()]
    agreed = work.each(agrees, calls, doing="Confirming with the device's code")
    if lines := [str(call[1].line) for call, same in zip(calls, agreed, strict=True) if not same]:
        raise ListenstickError(
            f"the device's code does not reproduce the labels of lines {', '.join(lines)}, so no "
            "model was written; check that the recordings did not change meanwhile, and run again"
        )


def agrees(content: bytes, row: Row, answer: Answer) -> bool:
    model = parse_model(content, "the new model")
    bearings = [Bearing() if model.metadata.votes else row_bearing(row)]
    analyser, setup = ChannelAnalyser(bearings, model), Setup(bearings, model.metadata.settings)
    for number, window in enumerate(row_windows(row, analyser.window_s)):
        if number == answer.window:
            scores = analyser.add(measure(window.samples, window.rate_hz, setup))[0].scores
            return scores.keys() == answer.scores.keys() and all(
                abs(score - answer.scores[label]) <= SCORE_TOLERANCE + _ROUNDING + answer.slack
                for label, score in scores.items()
            )
    return False
