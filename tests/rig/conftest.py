import importlib.util
import shutil
import subprocess

import pytest

from rig.bench import DEBIAN_PYTHON, HERE, Rig
from rig.header import Header


@pytest.fixture(scope="session")
def alsa_plugin(lacking, tmp_path_factory):
    """Also checks that the rig has all else that it needs."""
    if not shutil.which("umockdev-wrapper") or not shutil.which("cc"):
        lacking("install umockdev and a C compiler")
    probe = "import gi; gi.require_version('UMockdev', '1.0')"
    if subprocess.run([DEBIAN_PYTHON, "-c", probe], capture_output=True).returncode:
        lacking("install python3-gi and gir1.2-umockdev-1.0")
    if not importlib.util.find_spec("alsaaudio"):
        lacking("install libasound2-dev, and then pyalsaaudio with pip")
    return _built("pcm_rig", tmp_path_factory.mktemp("alsa"), "-lasound")


def _built(name, folder, *libraries):
    flags = ["-shared", "-fPIC", "-DPIC", "-Wall", "-Wextra", "-Werror"]
    library = folder / f"{name}.so"
    subprocess.run(["cc", *flags, HERE / f"{name}.c", *libraries, "-o", library], check=True)
    return library


@pytest.fixture
def rig(alsa_plugin, tmp_path):
    rig = Rig(tmp_path, alsa_plugin)
    yield rig
    rig.close()


@pytest.fixture
def fit_header(rig, lacking):
    """Call it with a board of header.py."""
    if not importlib.util.find_spec("lgpio"):
        lacking("install lgpio")
    return lambda board: Header(rig, _built("gpio_rig", rig.folder), board)
