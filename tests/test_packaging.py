"""The wheel, and the parts of the Debian package that need no download or emulation."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from typer.testing import CliRunner

import build_deb
import licences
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

    def make(suite, built_s=0):
        tree, umask = tmp_path / f"{suite}{built_s}", os.umask(0o077)
        try:
            build_deb.lay_out(build_deb.SUITES[suite], tree, ["numpy==2.0"], built_s=built_s)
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


def test_the_maintainer_is_a_name_and_an_address(empty_package, monkeypatch):
    for variable in ("DEBFULLNAME", "DEBEMAIL"):
        monkeypatch.delenv(variable, raising=False)
    assert re.fullmatch(r"[\w ]+ <\w+@\w+\.\w+>", field(empty_package("trixie"), "Maintainer"))
    monkeypatch.setenv("DEBFULLNAME", "Works team")
    monkeypatch.setenv("DEBEMAIL", "Works <works@plant.example>")
    assert field(empty_package("bookworm"), "Maintainer") == "Works team <works@plant.example>"


@pytest.mark.parametrize("suite", build_deb.SUITES.values(), ids=build_deb.SUITES)
def test_the_pins_meet_what_a_device_requires(suite):
    """After a change to the dependencies, run `make pins`."""
    assert all(re.fullmatch(r"[\w-]+==[\w.]+", pin) for pin in suite.pins)
    versions = dict(pin.split("==") for pin in suite.pins)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for need in map(Requirement, project["dependencies"] + project["optional-dependencies"]["pi"]):
        assert versions[canonicalize_name(need.name)] in need.specifier


@pytest.fixture
def ship_licences(tmp_path):
    """Ships them for a wheel with these libraries, from a Debian whose notices name themselves."""
    debian, libraries = tmp_path / "debian", tmp_path / "site/av.libs"
    notice = "{}, see common-licenses/GPL-2.\n\nLicense: BSD-2-Clause-Patent\n Terms\n\nLicense: X"
    files = {f"doc/{name}/copyright": notice.format(name) for name in licences.DEBIAN_PACKAGES}
    files |= {"common-licenses/GPL-2": "The GPL", "common-licenses/MPL-2.0": "The MPL"}
    for name, text in files.items():
        (debian / "usr/share" / name).parent.mkdir(parents=True, exist_ok=True)
        (debian / "usr/share" / name).write_text(text)

    def ship(*names, static):
        libraries.mkdir(parents=True)
        built = f"\0FFmpeg version 9.1\0--disable-libxml2 --enable-lib{static}\0"
        for name in ("avutil", *names):
            (libraries / f"lib{name}-0a1b2c3d.so.1").write_text(built)
        licences.ship(libraries.parent, debian, tmp_path / "licences")
        shipped = (path for path in (tmp_path / "licences").rglob("*") if path.is_file())
        return {path.name: path.read_text() for path in shipped}

    return ship


def test_each_bundled_library_has_its_licence_and_its_source(ship_licences):
    shipped = ship_licences("x264", "vmaf", static="mp3lame")
    assert set(shipped) == {"FFmpeg", "x264", "VMAF", "LAME", "GPL-2", "README"}
    assert shipped["x264"].startswith("libx264")
    assert shipped["VMAF"] == "Copyright: Netflix, Inc.\nLicense: BSD-2-Clause-Patent\n Terms\n"
    assert "FFmpeg 9.1 was configured with:\n--disable-libxml2 --enable" in shipped["README"]
    assert licences.BUNDLED["x264"]["source"] in shipped["README"]


def test_a_library_with_no_known_licence_stops_the_build(ship_licences):
    with pytest.raises(SystemExit, match="no licence is known for newcodec, oldcodec:"):
        ship_licences("newcodec", static="oldcodec")


def test_a_purge_names_the_files_that_setup_writes_and_no_record(tmp_path):
    facts = "--rpm", "1480", "--bearing", "6205", "--device", "hw:9", "--no-ask", "--no-listen"
    place = "--root", str(tmp_path), "--program", "/usr/bin/listenstick"
    result = CliRunner().invoke(app, ["setup", "--page", *facts, *place])
    assert result.exit_code == 0, result.output
    written = {
        f"/{path.relative_to(tmp_path)}" for path in tmp_path.rglob("*") if not path.is_dir()
    }
    purged = re.findall(r"/(?:etc|var)/\S+", (ROOT / "packaging/debian/postrm").read_text())
    assert set(purged) == written - {"/etc/listenstick/config.toml"}
