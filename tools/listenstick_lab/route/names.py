"""The names of machines and points, and those of their folders."""

import re
import unicodedata
from pathlib import Path

from listenstick.sources.files.paths import is_litter

_FORBIDDEN = r'<>:"/\\|?*\x00-\x1f'  # in a file's name, on Windows
_SEPARATORS = rf"[{_FORBIDDEN}\s_.,-]+"
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)  # likewise


def plain(name: str) -> str:
    """The same for a name and its folder's, whatever the case and separators. 1-1 is not 11."""
    name = unicodedata.normalize("NFKC", name).casefold()
    pieces = re.split(rf"(?<=\d){_SEPARATORS}(?=\d)", name)
    return ".".join(re.sub(_SEPARATORS, "", piece) for piece in pieces)


def folder_name(name: str) -> str:
    """One that every system allows, that stays inside its parent, and that is not passed over."""
    name = re.sub(f"[{_FORBIDDEN}]", "-", name).strip(". ") or "-"
    return f"_{name}" if is_litter(name) or _DEVICES.fullmatch(name) else name


def is_anothers(named: str | None, machine: str, folder: Path) -> bool:
    """Whether a monitor's word names a machine, and not the one of this folder."""
    return bool(named and plain(named) not in (plain(machine), plain(folder.name)))
