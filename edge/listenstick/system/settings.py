"""Changes to a running monitor's config: checked first, then saved, then taken up."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from listenstick.config import Config
from listenstick.errors import InputError
from listenstick.hardware.errors import DeviceError
from listenstick.monitor.outputs import outputs_of
from listenstick.monitor.reload import load
from listenstick.monitor.service import Service, as_watched
from listenstick.monitor.status import StatusStore
from listenstick.storing import write_whole
from listenstick.system.draft import Draft


class Settings:
    """The file is replaced whole, and only by one that starts. So a kill leaves one that does."""

    def __init__(self, service: Service, path: Path | None) -> None:
        self._service, self.path = service, path and path.absolute()
        self._lock = threading.Lock()

    @contextmanager
    def changing(
        self, note: str, files: AbstractContextManager[None] | None = None
    ) -> Iterator[Draft]:
        """A draft to edit. If anything raises, the old config stays, on disk and in the monitor.

        The `note` is for the history. `files` may replace some in the state folder, and must
        put them back if its block raises.
        """
        with self._lock:
            draft = self._draft()
            before, text = draft.config, draft.path.read_bytes()
            yield draft
            config = self.check(draft)
            try:
                draft.save()
            except InputError as error:
                cause = getattr(error.__cause__, "strerror", None) or "no cause is given"
                raise InputError(
                    f"the settings cannot be saved ({cause}), so nothing was changed; check the "
                    "device's card, or tell whoever installed the monitor"
                ) from error
            try:
                self._service.change(config, note, files or nullcontext())
            except BaseException:
                if draft.config != before:
                    write_whole(draft.path, text)
                raise

    def _draft(self) -> Draft:
        if self.path is None:
            raise InputError("this monitor was started with no settings file, so it can keep none")
        draft = Draft(self.path)
        if _resolved(self._watched(draft.config)) != _resolved(self._service.config):
            raise InputError(
                "the monitor runs on other settings than those in its file, as after an edit by "
                "hand; restart it, or switch it off and on, and try again"
            )
        return draft

    def _watched(self, config: Config) -> Config:
        return as_watched(replace(config, state_dir=self._service.config.state_dir))

    def check(self, draft: Draft) -> Config:
        """As a start would, and then against the sound, which a baseline must fit."""
        config = self._watched(draft.config)
        outputs_of(config, StatusStore(self._service.snapshot()))
        for name, analyser in load(config).analysers.items():
            with suppress(DeviceError):
                for block in self._service.captures[name].recent()[1][-1:]:
                    channels, rate_hz = len(block.samples), block.rate_hz
                    analyser.pipeline.workload.check(heard_s=0, rate_hz=rate_hz, channels=channels)
                    if baseline := analyser.pipeline.baseline:
                        baseline.check(block.samples, rate_hz)
        return config


def _resolved(config: Config) -> object:
    """Without the difference between a relative path and its absolute form."""
    return msgspec.to_builtins(config, enc_hook=os.path.abspath)
