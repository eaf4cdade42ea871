"""The thread that takes up a new model or a relearned baseline."""

from collections.abc import Callable
from pathlib import Path

from listenstick.diagnosis.model import load_model
from listenstick.errors import ListenstickError
from listenstick.monitor.config import Config
from listenstick.monitor.kit import Kit, make_kit, model_name
from listenstick.monitor.live.worker import Worker, sentence

_POLL_S = 1.0

_Stamp = tuple[int, int, int] | None


class Reloader(Worker):
    def __init__(self, config: Config, hand_over: Callable[[Kit], None]) -> None:
        """Loads the first kit, or raises an InputError."""
        super().__init__("reloading")
        self._config, self._hand_over = config, hand_over
        self._tried = self._stamps()  # before loading, so that no change slips between
        self.kit = make_kit(config, load_model(config.model), model_name(config.model))
        self._model_stamp = self._tried[0]

    def work(self) -> None:
        seen = self._tried
        while self.rest(_POLL_S):
            before, seen = seen, self._stamps()
            if seen == before and seen != self._tried:  # at rest: a copy has finished
                self._reload(seen)

    def _reload(self, stamps: list[_Stamp]) -> None:
        config, model, name = self._config, self.kit.model, self.kit.model_name
        relearned = stamps[1:] != self._tried[1:]
        self._tried, problem = stamps, None
        if stamps[0] != self._model_stamp:
            try:
                model, name = load_model(config.model), model_name(config.model)
            except ListenstickError as error:
                problem = f"The old model runs on, until a restart: {error}."
        if relearned or model is not self.kit.model:
            try:
                self.kit = make_kit(config, model, name)
            except ListenstickError as error:
                problem = f"Nothing new was taken up. {sentence(error)}"
            else:
                self._model_stamp = self._model_stamp if problem else stamps[0]
                self._hand_over(self.kit)
        self.problem = problem

    def _stamps(self) -> list[_Stamp]:
        paths = [self._config.model, *(array.baseline for array in self._config.arrays)]
        return [_stamp(path) if path else None for path in paths]


def _stamp(path: Path) -> _Stamp:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns
