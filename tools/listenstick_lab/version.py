"""A digest of everything that a result depends on besides its inputs."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import listenstick
import listenstick_lab

_LIBRARIES = ("listenstick", "numpy", "scipy", "soxr", "scikit-learn", "skl2onnx")


@cache
def code_version() -> str:
    device, lab = Path(listenstick.__file__).parent, Path(listenstick_lab.__file__).parent
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for folder in (device / "dsp", device / "diagnosis", device / "sources", lab):
        for file in sorted(folder.rglob("*.py"), key=Path.as_posix):
            digest.update(file.read_text("utf-8").encode())  # as text: line endings may differ
    return digest.hexdigest()
