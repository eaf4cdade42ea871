"""The thread that takes up a new model or a relearned baseline."""

from collections.abc import Callable
from pathlib import Path

from listenstick.config import Config
from listenstick.diagnosis.model import load_model
from listenstick.errors import ListenstickError
from listenstick.monitor.kit import Kit, make_kit, model_name
from listenstick.monitor.live.spares import Stamp, keep_spare, stamp_of, with_spares
from listenstick.monitor.live.worker import Worker, sentence

_POLL_S = 1.0
_NO_FILES_STAMP = (0, 0, 0)


class Reloader(Worker):
    def __init__(self, config: Config, folder: Path, hand_over: Callable[[Kit], None]) -> None:
        """Loads the first kit, if need be from the spares, or raises an InputError."""
        super().__init__("reloading")
        self._config, self._folder, self._hand_over = config, folder, hand_over
        self._paths = [config.model, *(array.baseline for array in config.arrays)]
        self._tried = self._stamps()  # before loading, so that no change slips between
        self._model_stamp = self._tried[0]
        try:
            self.kit = _load(config)
        except ListenstickError as error:
            try:  # after a power cut, nobody is there to mend the file
                self.kit = _load(with_spares(config, folder))
            except ListenstickError:
                raise error from None
            self._model_stamp = _NO_FILES_STAMP
            self.problem = f"The model and baselines that last worked run on. {sentence(error)}"

    def work(self) -> None:
        seen = self._tried
        if not self.problem:
            self._keep_spares(seen)
        while self.rest(_POLL_S):
            before, seen = seen, self._stamps()
            if seen == before and seen != self._tried:  # at rest: a copy has finished
                self._reload(seen)

    def _reload(self, stamps: list[Stamp]) -> None:
        config, model, name = self._config, self.kit.model, self.kit.model_name
        relearned = stamps[1:] != self._tried[1:]
        self._tried, problem = stamps, None
        if stamps[0] != self._model_stamp:
            try:
                model, name = load_model(config.model), model_name(config.model)
            except ListenstickError as error:
                problem = f"The old model runs on: {error}."
        if relearned or model is not self.kit.model:
            try:
                self.kit = make_kit(config, model, name)
            except ListenstickError as error:
                problem = f"Nothing new was taken up. {sentence(error)}"
            else:
                self._model_stamp = self._model_stamp if problem else stamps[0]
                self._keep_spares([self._model_stamp, *stamps[1:]])
                self._hand_over(self.kit)
        self.problem = problem

    def _keep_spares(self, loaded: list[Stamp]) -> None:
        for path, stamp in zip(self._paths, loaded, strict=True):
            if path:
                keep_spare(self._folder, path, stamp)

    def _stamps(self) -> list[Stamp]:
        return [stamp_of(path) for path in self._paths]


def _load(config: Config) -> Kit:
    return make_kit(config, load_model(config.model), model_name(config.model))
