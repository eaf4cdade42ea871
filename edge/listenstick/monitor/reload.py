"""Loading the model and the baselines, taking up new ones, and the last-known-good copies."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from listenstick.config import Config
from listenstick.diagnosis.model import Model, load_model
from listenstick.errors import InputError, ListenstickError
from listenstick.monitor import messages
from listenstick.monitor.worker import Worker, sentence
from listenstick.sources.blocks import Block
from listenstick.storing import write_whole
from listenstick.stream import SensorAnalyser, analyser_for


@dataclass(frozen=True)
class Loaded:
    """The model and the baselines, loaded into analysers."""

    model: Model
    model_name: str
    analysers: Mapping[str, SensorAnalyser]  # by array
    baselines: str  # a digest, which changes when one is relearned


def load_analysers(config: Config, model: Model, model_name: str) -> Loaded:
    analysers = {
        array.name: analyser_for(config, array, model, live=True) for array in config.arrays
    }
    digests = [_digest(array.baseline) for array in config.arrays if array.baseline]
    return Loaded(model, model_name, analysers, " ".join(digests))


def model_name(path: Path | None) -> str:
    """With the start of its SHA-256, since a new model often takes the old one's name."""
    return f"{path.name} ({_digest(path)})" if path else "the starter model"


def _digest(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:8]
    return ""


Stamp = tuple[int, int, int] | None


def stamp_of(path: Path | None) -> Stamp:
    """It changes whenever the file does."""
    with suppress(OSError):
        if path:
            found = path.stat()
            return found.st_ino, found.st_size, found.st_ctime_ns
    return None


def keep_last_good(folder: Path, path: Path | None, loaded: Stamp) -> None:
    """Copy the file, if it is still the one that was loaded. The history reports a bad disk."""
    if path is None:
        return
    with suppress(OSError, InputError):
        copy, content = last_good_copy(folder, path), path.read_bytes()
        if stamp_of(path) == loaded and not (copy.exists() and copy.read_bytes() == content):
            copy.parent.mkdir(exist_ok=True)
            write_whole(copy, content)


def with_last_good(config: Config, folder: Path) -> Config:
    """The config, with each file that has a copy replaced by it."""

    def stand_in(path: Path | None) -> Path | None:
        return copy if path and os.access(copy := last_good_copy(folder, path), os.R_OK) else path

    arrays = tuple(replace(array, baseline=stand_in(array.baseline)) for array in config.arrays)
    return replace(config, model=stand_in(config.model), arrays=arrays)


def last_good_copy(folder: Path, path: Path) -> Path:
    """Named for the whole path, so that no copy covers up a slip in the config."""
    digest = hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:8]
    return folder / f"spare-{digest}" / path.name


_POLL_S = 1.0
_NO_FILES_STAMP = (0, 0, 0)


class Reloader(Worker):
    """The thread that takes up a new model or a relearned baseline.

    Only sound shows whether a baseline fits its sensor, so until then it gets no last good copy.
    """

    def __init__(
        self,
        config: Config,
        folder: Path,
        hand_over: Callable[[Loaded], None],
        latest_sound: Callable[[str], Block | None],
    ) -> None:
        """Loads the files, if need be from their last good copies, or raises an InputError."""
        super().__init__("reloading")
        self._config, self._folder = config, folder
        self._hand_over, self._latest_sound = hand_over, latest_sound
        self._tried = self._stamps()  # before loading, so that no change slips between
        self._model_stamp = self._tried[0]
        self._unproven: list[Stamp] | None = None  # of baselines in use that have met no sound
        try:
            self.loaded = load(config)
            self._unproven = self._tried[1:]
        except ListenstickError as error:
            try:  # after a power cut, nobody is there to mend the file
                self.loaded = load(with_last_good(config, folder))
            except ListenstickError:
                raise error from None
            self._model_stamp = _NO_FILES_STAMP
            self.problem = messages.last_good_files(sentence(error))

    def work(self) -> None:
        seen = self._tried
        keep_last_good(self._folder, self._config.model, self._model_stamp)
        while self.rest(_POLL_S):
            before, seen = seen, self._stamps()
            if seen == before and seen != self._tried:  # at rest: a copy has finished
                self._reload(seen)
            if self._unproven is not None:
                self._prove(self._unproven)

    def _reload(self, stamps: list[Stamp]) -> None:
        config, model, name = self._config, self.loaded.model, self.loaded.model_name
        self._tried, problem = stamps, None
        if stamps[0] != self._model_stamp:
            try:
                model, name = load_model(config.model), model_name(config.model)
                self._model_stamp = stamps[0]
                keep_last_good(self._folder, config.model, stamps[0])
            except ListenstickError as error:
                problem = messages.old_model(error)
        try:
            self._take_up(load_analysers(config, model, name))
            self._unproven = stamps[1:]
        except ListenstickError as error:
            problem, self._model_stamp = messages.not_reloaded(sentence(error)), _NO_FILES_STAMP
        self.problem = problem

    def _prove(self, stamps: list[Stamp]) -> None:
        """Keep copies of the baselines once they fit the sound, or go back to the copies."""
        try:
            if not self._fits(self.loaded):
                return
            for array, stamp in zip(self._config.arrays, stamps, strict=True):
                keep_last_good(self._folder, array.baseline, stamp)
        except ListenstickError as error:
            config = with_last_good(self._config, self._folder)
            with suppress(ListenstickError):  # with none that fits, the analysis reports it
                self._take_up(load_analysers(config, self.loaded.model, self.loaded.model_name))
                self.problem = messages.last_good_files(sentence(error))
        self._unproven = None

    def _take_up(self, new: Loaded) -> None:
        """A file that was only touched changes nothing, and must not cost a window."""
        self._fits(new)
        if (new.model_name, new.baselines) != (self.loaded.model_name, self.loaded.baselines):
            self.loaded = new
            self._hand_over(new)

    def _fits(self, loaded: Loaded) -> bool:
        """Whether every baseline has met sound. One that does not fit it is an InputError."""
        met = True
        for array, analyser in loaded.analysers.items():
            if baseline := analyser.pipeline.baseline:
                if sound := self._latest_sound(array):
                    baseline.check(sound.samples, sound.rate_hz)
                met = met and sound is not None
        return met

    def _stamps(self) -> list[Stamp]:
        return [
            stamp_of(path)
            for path in (self._config.model, *(array.baseline for array in self._config.arrays))
        ]


def load(config: Config) -> Loaded:
    return load_analysers(config, load_model(config.model), model_name(config.model))
