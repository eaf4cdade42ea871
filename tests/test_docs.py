"""The manual is short, its links lead somewhere, and it names all that a user can type."""

import re
from pathlib import Path

import msgspec
import pytest
import typer

from listenstick import cli
from listenstick.config import Config
from listenstick.results import Cause
from listenstick_lab import cli as lab_cli
from listenstick_lab.plan import Plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "".join(page.read_text("utf-8") for page in PAGES)
MOST_WORDS = 30_000


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## `[[The]]` top\n[a](#the-top) [b](a.md#end) ![c](c.png) [d](https://d)")
    assert broken_links(page) == ["a.md#end", "c.png"]


def test_the_manual_can_be_read_in_an_evening():
    """As `cat README.md docs/*.md | wc -w` counts it."""
    assert len(MANUAL.split()) < MOST_WORDS


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", prose(PAGES[0])))
    assert listed == {page.name for page in PAGES[1:]}


def unnamed(names, manual=MANUAL):
    """Those that stand in no code span or block, since many are everyday words too."""
    code = re.findall(r"(?ms)^```.*?^```|^    [^\n]*|`[^`]+`", manual)
    return set(names) - set(re.findall(r"[\w-]+", " ".join(code)))


def test_a_name_in_prose_or_within_another_does_not_count():
    manual = "The port, and `--no-learn`.\n\n    run --json\n\n```toml\nhost = 1\n```\n"
    assert unnamed(["port", "--learn", "--json", "host"], manual) == {"port", "--learn"}


@pytest.mark.parametrize("app", [cli.app, lab_cli.app], ids=["listenstick", "listenstick-lab"])
def test_every_command_and_flag_is_named(app):
    program = typer.main.get_command(app)
    assert unnamed(program.commands) == set()
    flags = [
        [*parameter.opts, *parameter.secondary_opts]
        for command in (program, *program.commands.values())
        for parameter in command.params
        if parameter.param_type_name == "option" and not parameter.hidden
    ]
    assert [spellings for spellings in flags if unnamed(spellings) == set(spellings)] == []


def keys(table):
    """Of a table of the config, and of all the tables within it."""
    schemas = msgspec.json.schema_components([table], schema_hook=lambda _: {"type": "string"})[1]
    return {key for schema in schemas.values() for key in schema.get("properties", ())}


def test_every_key_of_the_config_and_the_plan_is_named():
    assert {"bearing", "pulleys_mm", "password_file"} < keys(Config)
    assert unnamed(keys(Config) | keys(Plan)) == set()


def test_every_cause_is_named():
    assert unnamed(Cause) == set()
