"""From the config to what listens. Every command that gives verdicts comes through here."""

from collections.abc import Mapping

from listenstick.diagnosis.array.combining import combine
from listenstick.diagnosis.hearing import Hearing
from listenstick.diagnosis.listener import Listener
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.verdict import Verdict
from listenstick.monitor.config import ArrayConfig, Config


def listeners_for(config: Config, array: ArrayConfig, model: Model) -> dict[str, Hearing]:
    """A listener for each of the config's bearings, by name, in the sound of one array."""
    return {bearing.name: Listener(bearing.resolve(), model) for bearing in config.bearings}


def combined(config: Config, verdicts: Mapping[str, Verdict]) -> Verdict:
    """One bearing's verdict from the latest of each array, keyed by the array's name."""
    return combine(verdicts, {})
