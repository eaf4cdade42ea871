"""The config as `setup` edits it. Comments, and keys that it does not touch, stay as they are."""

import itertools
import os
from pathlib import Path
from typing import Any

import tomlkit

from listenstick.config import ArrayConfig, Config, load_config
from listenstick.config.loading import FORMAT, parse_config
from listenstick.errors import InputError
from listenstick.storing import write_whole
from listenstick.system.service import writing

_NEW = f"""# After a change here: sudo systemctl restart listenstick
format = {FORMAT}
"""


class Draft:
    """After every change `config` is what the monitor would read, or an InputError is raised."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._old: bytes | None = None
        self.config = Config()
        if os.path.lexists(path):
            self.config = load_config(path)  # one that it cannot read is left for the user to mend
            self._old = path.read_bytes()
        text = _NEW if self._old is None else path.read_text(encoding="utf-8-sig")
        self._document: Any = tomlkit.parse(text.removesuffix("\n") + "\n")  # or keys would join

    def array(self, name: str) -> ArrayConfig:
        return next(array for array in self.config.arrays if array.name == name)

    def set(self, **values: object) -> None:
        self._update(self._document, values)

    def set_in(self, kind: str, name: str, /, **values: object) -> None:
        """Change the [[array]] or [[bearing]] of this name, or add it. None removes a key.

        A `name` among the values renames it.
        """
        if not self._document.get(kind):
            self._document[kind] = tomlkit.aot()
        tables = self._document[kind]
        names = self._names(kind)
        if name not in names:
            tables.append({"name": name})
        self._update(tables[[*names, name].index(name)], values)

    def remove(self, kind: str, name: str) -> None:
        """Drop the [[array]] or [[bearing]] of this name."""
        names = self._names(kind)
        if name not in names:
            raise InputError(f"the config has no {kind} named {name!r}")
        del self._document[kind][names.index(name)]
        self._update(self._document, {} if len(names) > 1 else {kind: None})

    def save(self) -> Path | None:
        """Returns where the earlier file is kept, if this one differs from it."""
        new = tomlkit.dumps(self._document).encode()
        if new == self._old:
            return None
        kept = None
        if self._old is not None:
            names = (self.path.with_name(f"{self.path.name}.{n}") for n in itertools.count(1))
            kept = next(name for name in names if not os.path.lexists(name))
            with writing():
                kept.touch(self.path.stat().st_mode & 0o777)  # it may hold a password
            write_whole(kept, self.path.read_bytes())
        write_whole(self.path, new)
        return kept

    def _names(self, kind: str) -> list[str]:
        """Each kind is its own default name."""
        return [table.get("name", kind) for table in self._document.get(kind, ())]

    def _update(self, table: Any, values: dict[str, object]) -> None:
        for key, value in values.items():
            if value is None:
                table.pop(key, None)
            elif table.get(key) != value:
                table[key] = value
        self.config = parse_config(tomlkit.dumps(self._document), self.path.parent)
