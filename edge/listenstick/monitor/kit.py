"""The model and the baselines, loaded into listeners."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from listenstick.diagnosis.hearing import Hearing
from listenstick.diagnosis.model import Model
from listenstick.monitor.config import Config
from listenstick.monitor.ears import listeners_for


@dataclass(frozen=True)
class Kit:
    model: Model
    model_name: str
    listeners: Mapping[str, Mapping[str, Hearing]]  # by array, then by bearing
    baselines: str  # a digest, which changes when one is relearned


def make_kit(config: Config, model: Model, model_name: str) -> Kit:
    listeners = {array.name: listeners_for(config, array, model) for array in config.arrays}
    digests = [_digest(array.baseline) for array in config.arrays if array.baseline]
    return Kit(model, model_name, listeners, " ".join(digests))


def model_name(path: Path | None) -> str:
    """With the start of its SHA-256, since a new model often takes the old one's name."""
    return f"{path.name} ({_digest(path)})" if path else "the starter model"


def _digest(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:8]
    return ""
