"""The wheel, and the parts of the Debian package that need no download or emulation."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from listenstick.cli import app

ROOT = Path(__file__).parents[1]
SOURCES = ["edge", "native", "tools"]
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


def test_the_kernel_and_the_starter_survive_sdist_and_wheel(tmp_path):
    checkout = tmp_path / "checkout"
    compiled = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    for name in SOURCES:
        shutil.copytree(ROOT / name, checkout / name, symlinks=True, ignore=compiled)
    for name in SETTINGS:
        shutil.copy(ROOT / name, checkout)
    # Git for Windows would check a link out as a text file.
    assert not [path for path in checkout.rglob("*") if path.is_symlink()]

    with tarfile.open(build("sdist", checkout)) as sdist:
        sdist.extractall(tmp_path / "sdist", filter="data")
    (unpacked,) = (tmp_path / "sdist").iterdir()
    wheel, site = build("wheel", unpacked), tmp_path / "site"
    assert "-cp311-abi3-" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)

    def data(folder):
        files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".so")
        return {path.relative_to(folder): path.read_bytes() for path in files}

    assert Path("models/starter.onnx") in data(site / "listenstick")
    assert data(site / "listenstick") == data(checkout / "edge/listenstick")
    assert data(site / "listenstick_lab") == data(checkout / "tools/listenstick_lab")
    code = (
        "from listenstick import _kernel, dsp;"
        "print(dsp.ssvd([2.0] * 9).kept.round(6).max(), _kernel.__file__)"
    )
    level, loaded = python(code, tmp_path, PYTHONPATH=str(site)).split(maxsplit=1)
    assert level == "2.0"
    assert Path(loaded).is_relative_to(site)


@pytest.fixture
def empty_package(tmp_path, lacking):
    """Builds a package with all but the libraries, for a builder who keeps files private."""
    if not shutil.which("dpkg-deb"):
        lacking("needs dpkg")
    builder = runpy.run_path(str(ROOT / "packaging/build_deb.py"))

    def make(suite, built_s=0):
        tree, umask = tmp_path / f"{suite}{built_s}", os.umask(0o077)
        try:
            builder["lay_out"](builder["SUITES"][suite], tree, ["numpy==2.0"], built_s=built_s)
        finally:
            os.umask(umask)
        subprocess.run(["dpkg-deb", "--root-owner-group", "-Znone", "--build", tree], check=True)
        return tree.with_suffix(".deb")

    return make


def field(package, name):
    return subprocess.check_output(["dpkg-deb", "--field", package, name], text=True).strip()


@pytest.mark.parametrize(("suite", "minor"), [("bookworm", 11), ("trixie", 13)])
def test_a_package_runs_on_its_suites_python_for_any_user(empty_package, tmp_path, suite, minor):
    package, root = empty_package(suite), tmp_path / "root"
    assert f"python3 (>= 3.{minor}), python3 (<< 3.{minor + 1})" in field(package, "Depends")
    subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    interpreter = (root / "usr/bin/listenstick").read_text().split()[0].removeprefix("#!/")
    assert (root / interpreter).resolve() == root / f"usr/bin/python3.{minor}"
    modes = {path.stat().st_mode & 0o7777 for path in root.rglob("*") if not path.is_symlink()}
    assert modes == {0o644, 0o755}


def test_a_later_build_or_suite_is_an_upgrade(empty_package):
    builds = [("bookworm", 9 * 3600), ("trixie", 9 * 3600), ("bookworm", 10 * 3600)]
    first, second, third = (field(empty_package(*build), "Version") for build in builds)
    for lower, higher in (first, second), (second, third):
        assert subprocess.call(["dpkg", "--compare-versions", lower, "lt", higher]) == 0


def test_a_purge_names_the_files_that_setup_writes_and_no_record(tmp_path):
    facts = "--rpm", "1480", "--bearing", "6205", "--device", "hw:9", "--no-ask", "--no-listen"
    place = "--root", str(tmp_path), "--program", "/usr/bin/listenstick"
    result = CliRunner().invoke(app, ["setup", *facts, *place])
    assert result.exit_code == 0, result.output
    written = {
        f"/{path.relative_to(tmp_path)}" for path in tmp_path.rglob("*") if not path.is_dir()
    }
    purged = re.findall(r"/(?:etc|var)/\S+", (ROOT / "packaging/debian/postrm").read_text())
    assert set(purged) == written - {"/etc/listenstick/config.toml"}
