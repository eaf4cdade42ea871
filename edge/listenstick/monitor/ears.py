"""From the config to what listens. Every command that gives verdicts comes through here."""

from collections.abc import Mapping

from listenstick.diagnosis.array.attribution import Seat
from listenstick.diagnosis.array.combining import combine
from listenstick.diagnosis.array.field import SharedFields
from listenstick.diagnosis.array.listener import ArrayListener
from listenstick.diagnosis.baseline.listener import with_baseline
from listenstick.diagnosis.hearing import Hearing
from listenstick.diagnosis.listener import Listener
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.verdict import Verdict
from listenstick.monitor.config import ArrayConfig, Config
from listenstick.monitor.config.directions import aim_of, pose_of


def listeners_for(config: Config, array: ArrayConfig, model: Model) -> dict[str, Hearing]:
    """A listener for each of the config's bearings, by name, in the sound of one array."""
    bearings = [bearing.resolve() for bearing in config.bearings]
    listeners: dict[str, Hearing]
    # A model that votes has learned how the raw channels sound, and a beam would be strange to it.
    if array.type is None or model.metadata.votes:
        listeners = {bearing.name: Listener(bearing, model) for bearing in bearings}
    else:
        listeners = {**array_listeners(config, array, model)}
    if array.baseline is None:
        return listeners
    return with_baseline(
        listeners, bearings, array.baseline, array=array.type, channel=array.channel
    )


def array_listeners(config: Config, array: ArrayConfig, model: Model) -> dict[str, ArrayListener]:
    """The listeners that steer, each knowing where the other bearings are."""
    seats = [Seat(bearing.resolve(), aim_of(bearing, array)) for bearing in config.bearings]
    fields = SharedFields()
    return {
        seat.bearing.name: ArrayListener(
            seat,
            model,
            others=[other for other in seats if other is not seat],
            array=array.name,
            fields=fields,
        )
        for seat in seats
    }


def combined(config: Config, verdicts: Mapping[str, Verdict]) -> Verdict:
    """One bearing's verdict from the latest of each array, keyed by the array's name."""
    return combine(verdicts, {a.name: pose for a in config.arrays if (pose := pose_of(a))})
