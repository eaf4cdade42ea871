"""What training on one set of recordings gives."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from listenstick.cli.program import warn
from listenstick.sources.manifest import Row
from listenstick_lab.record import Searched

CHECKED = 24  # recordings on which the device must give the answers of the workstation


class Job(msgspec.Struct, frozen=True):
    """One model to build: the final one, or a fold's."""

    rows: list[Row]
    tuning: list[Row]  # those of them that the searches for K, α and the drift may use


def announced(jobs: Sequence[Job]) -> Iterator[Job]:
    for number, job in enumerate(jobs, start=1):
        warn(f"Searching for model {number} of {len(jobs)}, on {len(job.rows)} recordings")
        yield job


class Answer(msgspec.Struct, frozen=True):
    """What the workstation's classifier made of one window of a recording."""

    window: int
    scores: dict[str, float]
    slack: float = 0.0  # by which rounding could change them


class Built(msgspec.Struct, frozen=True, kw_only=True):
    content: bytes  # a model file that does not yet say how it was trained
    searches: list[Searched]
    chosen: dict[str, Any]
    answers: dict[int, Answer]  # by the row's place in the job
    added: dict[str, int] = {}
