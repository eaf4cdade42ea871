"""The monthly route: from a folder of recordings to the plant's work list.

`folders` finds the points, `visits` diagnoses one point's recordings, `devices` asks the monitors,
and `worklist` ranks them all. `live` keeps that list up for the page that `serving` serves. This
module is the command. Heavy imports wait until it runs.
"""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from listenstick.cli import options
from listenstick.cli.program import printable, say, say_wrapped, warn
from listenstick.errors import InputError, needs_extra
from listenstick.progress import OVERDUE_DAYS
from listenstick_lab.options import Jobs, Scheduler

if TYPE_CHECKING:
    from listenstick.config import Config
    from listenstick_lab.route.items import WorkItem
    from listenstick_lab.route.live import LivePlant

_COLUMNS = (
    "machine", "bearing", "state", "faults", "since", "course", "change", "overdue", "last_visit",
    "dated_by", "trend", "health_db", "rpm", "reason", "advice", "source", "file",
    "conditions", "velocity_mm_s", "iso_zone", "urgency",
)  # fmt: skip
_KEY = "Trend, oldest first: . ok, w warning, D damage, ? unknown, s stopped, | onset"


def route(
    folder: Annotated[
        Path, typer.Argument(help="Holds MACHINE/machine.toml and MACHINE/BEARING/recordings.")
    ],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="R.html", help="Also write a report.")
    ] = None,
    csv_file: Annotated[
        Path | None, Option("--csv", metavar="OUT.csv", help="Also write a spreadsheet.")
    ] = None,
    as_json: options.Json = False,
    config_file: Annotated[
        Path | None,
        Option(
            "--config",
            metavar="CONFIG.toml",
            help="For each machine with no machine.toml; and the plant's page and notifications.",
        ),
    ] = None,
    plant_list: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="PLANT.csv",
            help="First make the folders from a CSV or .xlsx list: machine, point, rpm, bearing.",
        ),
    ] = None,
    replaced: Annotated[
        str | None, Option(metavar="MACHINE/BEARING", help="First record a new bearing there.")
    ] = None,
    false: Annotated[
        str | None, Option(metavar="MACHINE/BEARING", help="First mark the alarm there as false.")
    ] = None,
    on: Annotated[str | None, Option(metavar="DATE", help="When that was; now by default.")] = None,
    overdue_days: Annotated[
        float, Option(min=0, metavar="DAYS", help="A point not heard for longer is overdue.")
    ] = OVERDUE_DAYS,
    running: Annotated[
        bool, Option("--running", help="Every machine ran while it was recorded, heard or not.")
    ] = False,
    serve: Annotated[
        bool, Option("--serve", help="Show the list live in a browser, and take uploads.")
    ] = False,
    listen: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="With --serve: 0.0.0.0 lets phones on your network in."),
    ] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="With --serve.")] = None,
    new_password: Annotated[
        bool, Option("--new-password", help="With --serve: replace the page's password.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Turn a plant's recordings into its work list, most urgent first."""
    from listenstick.cli import sheet
    from listenstick.config.flags import read_config
    from listenstick.storing import write_whole

    with needs_extra("lab"):
        from listenstick_lab.parallel import cluster
        from listenstick_lab.report import pages
        from listenstick_lab.route import folders, marks, notices, reports, spreadsheet, worklist
        from listenstick_lab.route.live import LivePlant

    if on and not (replaced or false):
        raise InputError(
            "--on dates a replacement or a false alarm; add --replaced MACHINE/BEARING"
        )
    if serve and (output or csv_file or as_json or scheduler):
        raise InputError("--serve only serves; run -o, --csv, --json and --scheduler beside it")
    if not serve and (listen or port or new_password):
        raise InputError("--listen, --port and --new-password are for the page; add --serve")
    if output:
        pages.check_replaceable(output)
    if csv_file:
        sheet.check_replaceable(csv_file, _COLUMNS)
    folder = folder.absolute() if scheduler else folder  # its workers start elsewhere
    config_file = config_file and config_file.absolute()
    config, made = read_config(config_file), spreadsheet.ListReading()
    if plant_list:
        made = spreadsheet.make_plant(plant_list, folder, config.bearing_table)
        warn(f"Points added to {folder}: {made.added}")
    try:
        plant = folders.read_plant(folder, config_file, may_be_empty=serve)
    except InputError:
        for row in made.problems:  # they may be why the folder is empty
            warn(f"error: {row}")
        raise
    for kind, point in ((marks.Kind.FALSE, false), (marks.Kind.REPLACED, replaced)):
        if point:
            warn(f"Wrote {folders.record_mark(plant, kind, point, on)}")
            plant = folders.read_plant(folder, config_file)
    if serve:
        _remark(made.notes, made.problems)
        live = LivePlant(folder, config_file, overdue_days=overdue_days, running=running, jobs=jobs)
        return _serve(live, config, listen, port, renew=new_password)
    plant.problems[:0], plant.notes[:0] = made.problems, made.notes
    with cluster(scheduler):
        listed = worklist.work_list(plant, overdue_days=overdue_days, running=running, jobs=jobs)
    items = listed.items
    listed.problems.extend(notices.Teller(folder, config.notify).tell(plant, items))

    # The files come first, since printing ends the command if a pager is closed.
    if output:
        write_whole(output, reports.route_page(folder, listed))
    if csv_file:
        rows = (item.to_dict() | {"trend": item.signs} for item in items)
        sheet.write_results(csv_file, rows, _COLUMNS)
    if as_json:
        for item in items:
            say(json.dumps(item.to_dict(), allow_nan=False))
    else:
        _print(items)
    notes = [f"{item.section.subject}: {note}" for item in items for note in item.section.notes]
    _remark([*listed.notes, *notes], listed.problems)
    if listed.problems:
        raise typer.Exit(1)


def _remark(notes: Sequence[str], problems: Sequence[str]) -> None:
    for line in (*(f"note: {each}" for each in notes), *(f"error: {each}" for each in problems)):
        warn(line)


def _serve(
    live: "LivePlant", config: "Config", listen: str | None, port: int | None, *, renew: bool
) -> None:
    from listenstick.monitor.outputs import page_url
    from listenstick_lab.route import serving

    page, password = serving.page_for(live.folder, config.page, listen, port, renew=renew)

    def ready() -> None:
        say(f"Address:  {page_url(page)}")
        say(f"Password: {password or 'as before; --new-password makes another'}")
        if serving.is_private(page):
            warn("note: only this computer can open it; for phones, add --listen 0.0.0.0")

    serving.serve(live, page, config, ready)


def _print(items: "Sequence[WorkItem]") -> None:
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console
    from rich.text import Text

    from listenstick.cli import wording
    from listenstick_lab.report import dates, pages

    rows: list[tuple[str, ...]] = [("State", "Point", "Since", "Last visit", "Trend", "Remarks")]
    for item in items:
        section = item.section
        heard = dates.written(section.heard_s) if section.heard_s else ""
        remarks = [item.verdict.urgency, section.course, *section.tags]
        remarks += [item.dated_by and f"dated by {item.dated_by}"]
        cells = (
            wording.headline(item.verdict),
            section.subject,
            section.since,
            heard,
            item.signs or "device" * (item.source != "recordings"),
            ", ".join(filter(None, remarks)),
        )
        rows.append(tuple(map(printable, cells)))
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    styles = ["", *(wording.STYLES[item.verdict.state] for item in items)]
    console = Console()
    for row, style in zip(rows, styles, strict=True):
        state, *rest = map(set_cell_size, row, widths)
        console.print(Text.assemble((state, style), "  ", "  ".join(rest).rstrip()), soft_wrap=True)
    counts = Counter(item.verdict.state for item in items)
    tally = ", ".join(f"{count} {state}" for state, count in counts.items())
    say()
    say(_KEY)
    say(f"{tally}; {sum(item.overdue for item in items)} overdue")
    for item in items:
        tried = item.section.heard_s or item.section.visits or item.silent
        if item.verdict.state.flagged or (tried and not item.verdict.state.measured):
            say()
            say(item.section.subject)
            say_wrapped("  Finding  ", item.verdict.reason)
            say_wrapped("  Advice   ", pages.action(item.verdict))
