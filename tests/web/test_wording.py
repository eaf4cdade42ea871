"""No sentence of the product reaches the page with a flag, a key or a command in it."""

import ast
import re
from pathlib import Path

import pytest

import listenstick
from listenstick.web.wording import for_fitters

ROOT = Path(listenstick.__file__).parent
SOURCES = ("messages/*", "machine/*", "hardware/*", "monitor/*", "monitor/outputs/*")
SOURCES += ("system/checks", "system/facts", "system/takes", "sources/alsa", "diagnosis/memory")
FOR_A_SHELL = re.compile(r"(?<![\w-])--[a-z]|`|\[\[?[a-z]+\]|\b[a-z]+_[a-z]+\b|\bconfig\b")


def sentences(path):
    """Every text of several words but the docstrings, with X for what is filled in."""
    tree = ast.parse(path.read_text())
    nodes = [*ast.walk(tree)]
    passed = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        if id(node) not in passed and isinstance(node, ast.JoinedStr | ast.Constant):
            passed |= set(map(id, parts))
            text = "".join(str(p.value) if isinstance(p, ast.Constant) else "X" for p in parts)
            if text.count(" ") > 2 and "value_json" not in text:  # Home Assistant's template
                yield re.sub(r"\{[^}]*\}", "X", text)


def test_every_sentence_is_fit_for_the_page():
    said = [s for name in SOURCES for path in ROOT.glob(f"{name}.py") for s in sentences(path)]
    assert sum(bool(FOR_A_SHELL.search(text)) for text in said) > 40
    assert [text for text in map(for_fitters, said) if FOR_A_SHELL.search(text)] == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("If they are vanes, say so with --vanes.", "If they are vanes, say so under Set up."),
        ("It is gone; see `arecord`.", "It is gone; tell whoever installed the monitor."),
        (
            "It may be drive_end; check ca_file.",
            "It may be drive_end; tell whoever installed the monitor.",
        ),
        (
            "No sound comes from 'my_array --x'; check it.",
            "No sound comes from 'my_array --x'; check it.",
        ),
        ("At 107.2 Hz; the bearing's own. Look.", "At 107.2 Hz; the bearing's own. Look."),
    ],
)
def test_the_cause_and_a_users_names_stay(text, shown):
    assert for_fitters(text) == shown
