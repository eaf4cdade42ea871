"""The words of a report, and the HTML around them."""

import base64
import os
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

import listenstick
from listenstick.errors import InputError
from listenstick.messages import CONDITIONS, PARTS
from listenstick.monitor.history import FILE_NAME
from listenstick.results import Cause, State, Verdict
from listenstick_lab.report import dates
from listenstick_lab.report.sections import Section
from listenstick_lab.report.series import when
from listenstick_lab.report.viewers import MOST_BYTES, Shown, fitted, viewer_code

_ABSOLUTE = re.compile(r"(?<!\S)(?:[A-Z]:)?[/\\]\S[^/\\]*[/\\]")
_MOST_VISITS = 12_000  # that are listed by name, in all of a report's sections together
_SIGNATURE = b'<meta name="generator" content="listenstick'

_HEADLINES = {
    State.OK: "No fault heard",
    State.STOPPED: "The machine is not running",
    State.UNKNOWN: "The condition could not be told",
    State.WARNING: "Unusual sound, with no part named",
    State.DAMAGE: "Far from healthy, with no part named",
}
_ACTIONS = {
    State.OK: "Nothing now. Keep to the usual rounds.",
    State.STOPPED: "Listen again while the machine runs.",
    State.UNKNOWN: "Listen again while the machine runs steadily.",
}


def headline(verdict: Verdict) -> str:
    found = []
    if verdict.faults:
        signs = "strong signs" if verdict.state is State.DAMAGE else "signs"
        found.append(f"{signs} of a fault: {' and '.join(map(part_name, verdict.faults))}")
    found += ["likely " * each.likely + part_name(each.name) for each in verdict.condition_details]
    if verdict.iso_zone in ("C", "D") and verdict.state.flagged:
        found.append(f"vibration in ISO zone {verdict.iso_zone}")
    usual = "Not heard lately" if verdict.cause is Cause.STALE else _HEADLINES[verdict.state]
    text = "; ".join(found) or usual
    return text[0].upper() + text[1:]


def action(verdict: Verdict) -> str:
    return verdict.advice or _ACTIONS.get(verdict.state, "Inspect the bearing.")


def part_name(fault: str) -> str:
    """Or a condition's."""
    return (PARTS | CONDITIONS).get(fault, fault)


def short_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Just enough to tell files apart, without the folders of the author's computer."""
    parts = {path: Path(os.path.realpath(path)).parts[1:] for path in paths}
    counts = Counter(each[-n:] for each in parts.values() for n in range(1, len(each) + 1))
    names = {}
    for path, each in parts.items():
        least = 2 if path.name == FILE_NAME else 1  # every device calls its history so
        tails = (each[-n:] for n in range(least, len(each)))
        names[path] = "/".join(next((tail for tail in tails if counts[tail] == 1), each))
    return names


def without_paths(text: str, names: Mapping[Path, str]) -> str:
    for path in sorted(names, key=lambda path: -len(str(path))):
        text = text.replace(str(path), names[path])
    # What is left is of files that a config names. Only the disk knows where a spaced folder ends.
    for start in [*_ABSOLUTE.finditer(text)][::-1]:
        head, rest = text[: start.start()], text[start.start() :]
        ends = [each.end() for each in re.finditer(r"[/\\]", rest)]
        known = max((end for end in ends if os.path.isdir(rest[:end])), default=0)  # noqa: PTH112
        text = head + re.sub(r"^\S*[/\\]", "", rest[known:])
    return text


def check_replaceable(output: Path) -> None:
    """A report replaces an earlier report, and nothing else."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"-o {output} would not open in a browser; end the name with .html")
    if not output.parent.is_dir():
        raise InputError(f"-o {output}: there is no such folder; make it first")
    if output.exists() and _SIGNATURE not in start_of(output):
        raise InputError(f"{output} exists and is not a report; give another name with -o")


def start_of(path: Path) -> bytes:
    try:
        if not path.is_file():  # a pipe would lose what is read here
            return b""
        with path.open("rb") as file:
            return file.read(512)
    except OSError:
        return b""  # whoever reads it in earnest says why it cannot be read


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def with_filters(environment: jinja2.Environment) -> jinja2.Environment:
    """For the reports and the plant's page alike."""
    environment.filters.update(
        part=part_name, written=dates.written, headline=headline, action=action, when=when
    )
    environment.globals.update(version=listenstick.__version__, states=list(reversed(State)))
    return environment


def render(
    template: str, sections: Sequence[Section] = (), /, *, inputs: str, **values: object
) -> bytes:
    """`inputs` is a mark by which a later report knows whether it is on the same ones."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = with_filters(environment).get_template(template)
    values |= {"inputs": inputs, "made": time.time(), "zone": dates.zone_name()}
    values |= {"code": viewer_code() if sections else None}
    values |= {"sections": sections, "most_visits": _MOST_VISITS // (len(sections) or 1)}

    def filled(shown: Sequence[Shown]) -> bytes:
        return page.render(values, shown=shown).encode(errors="backslashreplace")

    words = filled([Shown(shortened=True)] * len(sections))
    return filled(fitted(sections, MOST_BYTES - len(words)))
