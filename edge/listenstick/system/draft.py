"""The config as `setup` and the page edit it. Comments, and untouched keys, stay as they are."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from listenstick.config import ArrayConfig, Config, load_config
from listenstick.config.loading import FORMAT, parse_config
from listenstick.errors import InputError
from listenstick.storing import create, followed, write_whole
from listenstick.system.service import SECRET_MODE, holds_secrets, writing

_NEW = f"""# `listenstick setup` and the page edit this file, and keep your comments.
# After a change by hand: sudo systemctl restart listenstick
format = {FORMAT}
"""
_MOST_COPIES = 10


class Draft:
    """After every change `config` is what the monitor would read, or an InputError is raised."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._old: bytes | None = None
        self.config = Config()
        if os.path.lexists(path):
            self.config = load_config(path)  # one that it cannot read is left for the user to mend
            self._old, _ = self._read()
        text = _NEW if self._old is None else self._old.decode("utf-8-sig").replace("\r\n", "\n")
        self._document: Any = tomlkit.parse(text.removesuffix("\n") + "\n")  # or keys would join

    def array(self, name: str) -> ArrayConfig:
        return next(array for array in self.config.arrays if array.name == name)

    def set(self, **values: object) -> None:
        self._update(self._document, values)

    def set_under(self, table: str, /, **values: object) -> None:
        """Change keys of a table such as [page], or add it. None removes a key."""
        if table in self._document:
            self._update(self._document[table], values)
        else:
            self.set(**{table: {key: each for key, each in values.items() if each is not None}})

    def gives(self, table: str, key: str) -> bool:
        """Whether the file has this key itself, where `config` may show only its default."""
        return key in self._document.get(table, ())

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
        kept, secret = None, holds_secrets(self.config)
        mode = SECRET_MODE if secret else None
        if self._old is not None:
            content, status = self._read()
            mode = status.st_mode & (0o770 if secret else 0o777)
            with writing():
                kept = self._keep(content, status, mode)
        write_whole(self.path, new, mode=mode)
        self._old = new
        with suppress(OSError):  # the change is saved all the same
            for number in self._copies()[:-_MOST_COPIES]:
                self._copy(number).unlink()
        return kept

    def _read(self) -> tuple[bytes, os.stat_result]:
        def no_link(name: str, flags: int) -> int:
            return os.open(name, flags | getattr(os, "O_NOFOLLOW", 0))

        try:
            with open(followed(self.path), "rb", opener=no_link) as file:
                return file.read(), os.fstat(file.fileno())
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be read ({error.strerror}); check the config's path"
            ) from error

    def _keep(self, content: bytes, like: os.stat_result, mode: int) -> Path:
        number = max(self._copies(), default=0)
        while True:
            number += 1
            with suppress(FileExistsError):
                create(self._copy(number), content, like=like, mode=mode)
                return self._copy(number)

    def _copy(self, number: int) -> Path:
        return self.path.with_name(f"{self.path.name}.{number}")

    def _copies(self) -> list[int]:
        """Oldest first. A longer number is a date, on a copy that the user made."""
        pattern = re.compile(rf"{re.escape(self.path.name)}\.([1-9][0-9]{{0,4}})")
        found = (pattern.fullmatch(each.name) for each in self.path.parent.iterdir())
        return sorted(int(match[1]) for match in found if match)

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
