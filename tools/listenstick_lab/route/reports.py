"""The route as one file, and the work order for one point."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from listenstick_lab.report import pages
from listenstick_lab.report.sections import Section
from listenstick_lab.route.items import WorkItem
from listenstick_lab.route.worklist import WorkList


def shortened(text: str, folder: Path) -> str:
    """Its readers need not know where the plant's folder lies."""
    return pages.without_paths(text.replace(f"{folder}{os.sep}", ""), {})


def for_readers(item: WorkItem, folder: Path) -> Section:
    verdict = item.verdict
    reason, advice = (shortened(text, folder) for text in (verdict.reason, verdict.advice))
    notes = tuple(shortened(note, folder) for note in item.section.notes)
    return replace(
        item.section, verdict=replace(verdict, reason=reason, advice=advice), notes=notes
    )


def route_page(folder: Path, listed: WorkList) -> bytes:
    numbers = {id(item): number for number, item in enumerate(listed.items, 1)}

    def numbered(items: Iterable[WorkItem]) -> list[tuple[int, WorkItem]]:
        return [(numbers[id(item)], item) for item in items]

    return pages.render(
        "route.html",
        [for_readers(item, folder) for item in listed.items],
        inputs="",
        name=folder.resolve().name,
        changed=numbered(listed.changed),
        overdue=numbered(listed.overdue),
        problems=[shortened(line, folder) for line in listed.problems],
        notes=[shortened(line, folder) for line in listed.notes],
    )


def work_order(folder: Path, item: WorkItem) -> bytes:
    sections = [for_readers(item, folder)]
    return pages.render("order.html", sections, inputs="", name=folder.resolve().name)
