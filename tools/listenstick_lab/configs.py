"""What --config means in the lab, where a file may be a plan or a machine's config."""

import tomllib
from pathlib import Path

import msgspec

from listenstick.cli.program import warn
from listenstick.config import Config, load_config
from listenstick.config.loading import MAX_BYTES
from listenstick.errors import InputError
from listenstick.storing import read_whole


def keys(path: Path | None) -> set[str]:
    """The top-level keys of a TOML file."""
    if path is None:
        return set()
    content = read_whole(path, most_bytes=MAX_BYTES, kind="config", remedy="check its path")
    try:
        return set(tomllib.loads(content.decode("utf-8-sig")))
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML in UTF-8 ({error}); correct it") from error


def machine_config(path: Path | None) -> Config | None:
    """The file, checked, if it describes a machine. The two kinds share no key."""
    own = {field.encode_name for field in msgspec.structs.fields(Config)}
    return load_config(path) if path and keys(path) & own else None


def plan_file(path: Path | None, *, unused: str) -> Path | None:
    """The file, if it is a plan. `unused` says why a machine's config changes nothing."""
    if machine_config(path) is None:
        return path
    warn(f"note: {path} is a machine's config, not a plan; {unused}")
    return None
