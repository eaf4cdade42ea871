"""The model and the baselines, loaded into analysers."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from listenstick.config import Config
from listenstick.diagnosis.model import Model
from listenstick.stream import SensorAnalyser, analyser_for


@dataclass(frozen=True)
class Kit:
    model: Model
    model_name: str
    analysers: Mapping[str, SensorAnalyser]  # by array
    baselines: str  # a digest, which changes when one is relearned


def make_kit(config: Config, model: Model, model_name: str) -> Kit:
    analysers = {
        array.name: analyser_for(config, array, model, live=True) for array in config.arrays
    }
    digests = [_digest(array.baseline) for array in config.arrays if array.baseline]
    return Kit(model, model_name, analysers, " ".join(digests))


def model_name(path: Path | None) -> str:
    """With the start of its SHA-256, since a new model often takes the old one's name."""
    return f"{path.name} ({_digest(path)})" if path else "the starter model"


def _digest(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:8]
    return ""
