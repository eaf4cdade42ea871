"""Model files that were brought to a running monitor, and the way back to the last one."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from werkzeug.utils import secure_filename

from listenstick.diagnosis.model import parse_model
from listenstick.errors import InputError
from listenstick.monitor.reload import model_name
from listenstick.monitor.service import Service
from listenstick.sources import confined
from listenstick.storing import write_whole
from listenstick.system.settings import Settings

MOST_BYTES = 20_000_000  # a trained one has under a tenth of that


def kept_file(folder: Path, name: str, content: bytes) -> Path:
    """In a folder that is named for its content, so that it replaces no file which is in use."""
    home = folder.absolute() / "uploads" / hashlib.sha256(content).hexdigest()[:16]
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the file cannot be kept ({error.strerror}); check the card") from error
    write_whole(path := home / (secure_filename(name)[-60:] or "file"), content)
    return path


def check_model(content: bytes, folder: Path) -> None:
    """In a process of its own, since a damaged file could crash the runtime or keep it busy."""
    if len(content) > MOST_BYTES:
        raise InputError(f"the file is over {MOST_BYTES / 1e6:g} MB, too large for a model here")
    with TemporaryDirectory(dir=folder) as scratch:
        write_whole(path := Path(scratch, "model.onnx"), content)
        try:
            problem = confined.call(_problem_of, path)
        except InputError as error:
            problem = f"the model {error}"
        finally:
            confined.stop_idle()
    if problem:
        raise InputError(problem)


def _problem_of(path: Path) -> str | None:
    try:
        parse_model(path.read_bytes(), "the file")
    except InputError as error:
        return str(error)
    return None


class Models:
    """None stands for the starter model."""

    def __init__(self, service: Service, settings: Settings) -> None:
        self._service, self._settings = service, settings
        self._last = service.folder / "last-model.json"

    def earlier(self) -> list[Path | None]:
        """The one that was in use before the present one, if there was one."""
        with suppress(OSError, msgspec.DecodeError):
            name = msgspec.json.decode(self._last.read_bytes(), type=str | None)
            if (path := Path(name) if name else None) != self._service.config.model:
                return [path]
        return []

    def upload(self, name: str, content: bytes) -> None:
        check_model(content, self._service.folder)
        self.use(kept_file(self._service.folder, name, content))

    def use(self, path: Path | None) -> None:
        note = f"The model is now {model_name(path)}."
        with self.replacing(), self._settings.changing(note) as draft:
            draft.set(model=path and str(path))

    @contextmanager
    def replacing(self) -> Iterator[None]:
        """Around what may change the model: keeps the way back, and no needless upload."""
        old = self._service.config.model
        try:
            yield
            if self._service.config.model != old:
                write_whole(self._last, msgspec.json.encode(old and str(old.absolute())))
        finally:
            self._prune()

    def _prune(self) -> None:
        named = self._service.config.named_files()
        wanted = {path.absolute().parent for path in (*named, *self.earlier()) if path}
        for home in self._service.folder.absolute().glob("uploads/*"):
            if home not in wanted:
                shutil.rmtree(home, ignore_errors=True)
