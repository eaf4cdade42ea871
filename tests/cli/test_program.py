import os
import subprocess
import sys

import pytest


def python(code, *args, **env):
    clean = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    return subprocess.run(
        [sys.executable, "-c", code, *args], capture_output=True, text=True, env=clean | env
    )


def after_main(expression):
    return (
        "import sys\nfrom listenstick.cli import main\n"
        f"try:\n    main()\nfinally:\n    print({expression}, file=sys.stderr)"
    )


@pytest.mark.parametrize("command", [[], ["demo"], ["diagnose"], ["monitor"]])
def test_help_imports_nothing_heavy(command):
    heavy = "{'numpy', 'scipy', 'onnxruntime', 'rich', 'msgspec'} & set(sys.modules)"
    done = python(after_main(heavy), *command, "--help")
    assert (done.returncode, done.stderr) == (0, "set()\n")
    assert ("--config" if command else "diagnose") in done.stdout


def test_blas_gets_one_thread():
    pools = "{pool['num_threads'] for pool in __import__('threadpoolctl').threadpool_info()}"
    done = python(after_main(pools), "diagnose", "none.wav")
    assert done.stderr.splitlines()[-1] == "{1}"


def test_an_error_is_one_line_in_any_encoding():
    main = "from listenstick.cli import main; main()"
    done = python(main, "diagnose", "pompé\n\x1b[2J.wav", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.count("\n") == 1
    assert r"pomp\xe9" in done.stderr
    assert "\x1b" not in done.stderr
