"""Which judge a model needs."""

from dataclasses import replace
from typing import Protocol

from listenstick.arrays import Floats
from listenstick.diagnosis.bearing import FAULTS, Bearing
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.recipes import default, voting
from listenstick.diagnosis.verdict import State, Verdict


class Judge(Protocol):
    """Judges one bearing from windows that are usable and at the model's rate."""

    def window(self, channels: Floats, *, band_hz: float) -> Verdict:
        """The verdict on this window alone."""

    def together(self, windows: int, *, quiet_only: bool = False) -> Verdict:
        """The verdict on the latest windows, or on those of them that showed nothing alone."""

    def reset(self) -> None:
        """Forget the windows so far."""


def judge_for(bearing: Bearing, model: Model) -> Judge:
    if model.metadata.votes:
        return voting.Judge(bearing, model)
    if model.own_labels:
        return _Both(default.Judge(bearing, model), voting.Judge(bearing, model.own_labels))
    return default.Judge(bearing, model)


class _Both:
    """The bearing's orders name its four faults, and a vote adds the user's own labels."""

    def __init__(self, by_orders: Judge, by_vote: Judge) -> None:
        self._by_orders, self._by_vote = by_orders, by_vote

    def window(self, channels: Floats, *, band_hz: float) -> Verdict:
        return _joined(
            self._by_orders.window(channels, band_hz=band_hz),
            self._by_vote.window(channels, band_hz=band_hz),
        )

    def together(self, windows: int, *, quiet_only: bool = False) -> Verdict:
        return _joined(
            self._by_orders.together(windows, quiet_only=quiet_only),
            self._by_vote.together(windows, quiet_only=quiet_only),
        )

    def reset(self) -> None:
        self._by_orders.reset()
        self._by_vote.reset()


def _joined(orders: Verdict, vote: Verdict) -> Verdict:
    own = tuple(label for label in vote.faults if label not in FAULTS)
    # A likeness is weaker evidence than a line, so only a clear vote counts here.
    if not own or vote.state is not State.DAMAGE:
        return orders
    return replace(
        orders,
        state=State.DAMAGE if orders.state is State.DAMAGE else State.WARNING,
        reason=f"{vote.reason} {orders.reason}",
        faults=own + orders.faults,
        advice=orders.advice if orders.faults else vote.advice,
        scores=orders.scores | dict.fromkeys(own, max(vote.scores.values())),
    )
