import importlib.util
import shutil
import subprocess

import pytest

from rig.bench import DEBIAN_PYTHON, HERE, Rig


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
    plugin = tmp_path_factory.mktemp("alsa") / "pcm_rig.so"
    flags = ["-shared", "-fPIC", "-DPIC", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *flags, HERE / "pcm_rig.c", "-lasound", "-o", plugin], check=True)
    return plugin


@pytest.fixture
def rig(alsa_plugin, tmp_path):
    rig = Rig(tmp_path, alsa_plugin)
    yield rig
    rig.close()
