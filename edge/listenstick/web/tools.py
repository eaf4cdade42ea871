"""The model's loop, backups, the trend, and the test of the notifications."""

import shutil
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from flask import Blueprint, Response, render_template, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import FileStorage
from werkzeug.utils import secure_filename

from listenstick.config.flags import Flags
from listenstick.errors import InputError
from listenstick.machine.bearing import FAULTS, HEALTHY
from listenstick.messages import PARTS
from listenstick.monitor.history import open_history
from listenstick.monitor.history.export import write_trend
from listenstick.monitor.service import Service
from listenstick.sources.manifest import read_manifest
from listenstick.system import backup, facts, models, takes
from listenstick.system.settings import Settings
from listenstick.web.app import ask, chosen, field, number, one_at_a_time, typed

_LONGEST_TAKE_S = 120  # a phone waits no longer for an answer
_MANIFEST = "manifest.csv"
_SPARE_BYTES = 300e6  # that takes leave on the card, for the history


def tool_views(service: Service, settings: Settings) -> Blueprint:
    views = Blueprint("tools", __name__)
    kept, folder = models.Models(service, settings), service.folder / "takes"

    def download(name: str, write: Callable[[IO[bytes]], None]) -> Response:
        """Through a file on the card, since it may be larger than the memory."""
        file = TemporaryFile(dir=service.folder)  # noqa: SIM115 (the response closes it)
        write(file)
        file.seek(0)
        stem = secure_filename(service.config.machine or "") or "listenstick"
        named = f"{stem}-{time.strftime('%Y-%m-%d')}-{name}"
        return send_file(file, as_attachment=True, download_name=named)

    @views.get("/tools")
    def page() -> str:
        loaded = service.watch.reloader.loaded
        return render_template(
            "tools.html",
            config=service.config,
            labels={HEALTHY: "Healthy"} | {fault: PARTS[fault].capitalize() for fault in FAULTS},
            takes=_listed(folder / _MANIFEST),
            model_name=loaded.model_name,
            model=loaded.model.metadata,
            earlier=[path.name if path else "the starter model" for path in kept.earlier()],
        )

    @views.post("/takes")
    @one_at_a_time
    def record() -> ResponseReturnValue:
        config = service.config
        bearing, array = chosen("bearing", config.bearings), chosen("array", config.arrays)
        with field("label") as text:
            label = takes.checked_label(facts.checked_name(text))
        with field("seconds") as text:
            seconds = number(text, least=1, most=_LONGEST_TAKE_S)
        with field("unit") as text:
            unit = facts.checked_name(text) if text else None
        flags: Flags = {"rpm": typed("rpm") or None}
        with field("rpm"):
            takes.described_for_take(config, bearing.name, flags)
        if shutil.disk_usage(service.folder).free < _SPARE_BYTES:
            raise InputError("the card is nearly full; download the takes, and then delete them")
        notes: list[str] = []
        _, _, kept_s = takes.record_take(
            *(label, folder / _MANIFEST, config, flags, notes.append),
            hear=service.hear,
            seconds=seconds,
            name=bearing.name,
            unit=unit,
            array=array.name,
        )
        return {"reload": True, "done": f"{kept_s:.0f} s of {label!r} are recorded."}

    @views.get("/takes.zip")
    @one_at_a_time
    def download_takes() -> Response:
        if not any(folder.glob("*.wav")):
            raise InputError("no take has been recorded yet")
        return download("takes.zip", lambda file: _zip(folder, file))

    @views.post("/takes/delete")
    @one_at_a_time
    def delete_takes() -> ResponseReturnValue:
        ask("Delete every take from the device? Download them first: this cannot be undone.")
        shutil.rmtree(folder, ignore_errors=True)
        return {"reload": True}

    @views.post("/model")
    @one_at_a_time
    def upload_model() -> ResponseReturnValue:
        with field("file"):
            file = _uploaded()
            stem = secure_filename(Path(file.filename or "").stem) or "model"
            kept.upload(f"{stem}.onnx", file.stream.read(models.MOST_BYTES + 1))
        return {"reload": True, "done": "The new model is in use."}

    @views.post("/model/back")
    @one_at_a_time
    def earlier_model() -> ResponseReturnValue:
        if not (earlier := kept.earlier()):
            raise InputError("there is no earlier model to go back to")
        kept.use(earlier[0])
        return {"reload": True, "done": "The earlier model is in use again."}

    @views.post("/model/starter")
    @one_at_a_time
    def starter_model() -> ResponseReturnValue:
        kept.use(None)
        return {"reload": True, "done": "The starter model is in use."}

    @views.get("/backup.zip")
    @one_at_a_time
    def download_backup() -> Response:
        service.flush()
        return download(
            "backup.zip", lambda f: backup.write_backup(settings.path, service.folder, f)
        )

    @views.post("/restore")
    @one_at_a_time
    def restore() -> ResponseReturnValue:
        with field("file"), kept.replacing():
            backup.restore(_uploaded().stream, service, settings, ask)
        return {"reload": True, "done": "The backup is restored."}

    @views.get("/trend.csv")
    def trend() -> Response:
        service.flush()
        with open_history(service.folder) as history:
            return download("trend.csv", lambda file: write_trend(history, file))

    @views.post("/notify/test")
    @one_at_a_time
    def test_notifications() -> ResponseReturnValue:
        from listenstick.monitor.outputs.notify import send_test

        if not service.config.notify:
            raise InputError("nobody is set to be told; tell whoever installed the monitor")
        if failures := send_test(service.config):
            raise InputError(" ".join(failures))
        return {"done": "A test message has gone to every address."}

    return views


def _listed(manifest: Path) -> list[str]:
    """A take that a stop or a power cut broke off has a file, but no row to be trained on."""
    with suppress(InputError):
        return [row.file.name for row in read_manifest(manifest)]
    return []


def _uploaded() -> FileStorage:
    if not (file := request.files.get("file")):
        raise InputError("choose a file first")
    return file


def _zip(folder: Path, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:  # a Pi may say 1970
        for path in sorted([*folder.glob("*.wav"), *folder.glob("*.csv")]):
            archive.write(path, f"takes/{path.name}")
