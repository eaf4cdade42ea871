"""`listenstick-lab accuracy`: every figure of the accuracy page, measured afresh."""

import re
from pathlib import Path
from typing import Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import say
from listenstick.errors import InputError

# The page names, before each of its figures, the method of Tables that measures them.
_MARKED = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def accuracy(
    page: Annotated[Path, typer.Argument(metavar="docs/accuracy.md", help="The page to refill.")],
    data: Annotated[
        Path, typer.Argument(envvar="LISTENSTICK_DATA", help="The folder of real recordings.")
    ],
    model_file: options.ModelFile = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes; one a core.")] = None,
) -> None:
    """Rebuild the accuracy page from the public recordings and from simulation."""
    from listenstick.storing import write_whole

    try:
        text = page.read_text("utf-8")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{page} cannot be read ({error}); give docs/accuracy.md") from error
    if not _MARKED.search(text):
        raise InputError(f"{page} marks no table to refill; give docs/accuracy.md")
    try:
        from listenstick_lab.accuracy.tables import Tables
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing; install listenstick's lab extra") from error
    tables = Tables(data, model_file, jobs=jobs)

    def measured(mark: re.Match[str]) -> str:
        return f"<!-- {mark[1]} -->\n{getattr(tables, mark[1])()}\n<!-- end -->"

    write_whole(page, _MARKED.sub(measured, text).encode())
    say(str(page))
