"""A wheel built from the source distribution works away from the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ["edge", "models", "native", "tools"]
SETTINGS = ["LICENSE", "MANIFEST.in", "README.md", "pyproject.toml", "setup.py"]


def python(code, folder, **variables):
    command = [sys.executable, "-c", code]
    env = os.environ | variables
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(kind, folder):
    python(f"from setuptools import build_meta; build_meta.build_{kind}('dist')", folder)
    (built,) = (folder / "dist").iterdir()
    return built


def test_the_kernel_and_the_models_survive_sdist_and_wheel(tmp_path):
    checkout = tmp_path / "checkout"
    compiled = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    for name in SOURCES:
        shutil.copytree(ROOT / name, checkout / name, symlinks=True, ignore=compiled)
    for name in SETTINGS:
        shutil.copy(ROOT / name, checkout)
    (checkout / "models/another.onnx").write_bytes(b"any file in this folder is shipped")

    with tarfile.open(build("sdist", checkout)) as sdist:
        sdist.extractall(tmp_path / "sdist", filter="data")
    (unpacked,) = (tmp_path / "sdist").iterdir()
    wheel, site = build("wheel", unpacked), tmp_path / "site"
    assert "-cp311-abi3-" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)

    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.glob("*")}

    assert contents(site / "listenstick/models") == contents(checkout / "models")
    assert (site / "listenstick/_kernel.pyi").exists()
    code = (
        "from listenstick import _kernel, dsp;"
        "print(dsp.ssvd([2.0] * 9).kept.round(6).max(), _kernel.__file__)"
    )
    level, loaded = python(code, tmp_path, PYTHONPATH=str(site)).split(maxsplit=1)
    assert level == "2.0"
    assert Path(loaded).is_relative_to(site)
