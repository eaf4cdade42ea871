"""check.c on every build of the kernel: sanitized here, and emulated for other processors."""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from listenstick.dsp import kernel

HERE = Path(__file__).parent
NATIVE = HERE.parents[1] / "native"
FLAGS = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wvla", "-Wconversion", "-Werror"]
# As in native/build.py.
OPTIMISED = ["-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"]
SANITIZED = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
ON_X86 = platform.machine() == "x86_64"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's toolchains")


@pytest.fixture
def run(lacking, tmp_path):
    def run(program, *arguments):
        if not shutil.which(program):
            lacking(f"install {program}")
        done = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def build(run, tmp_path):
    def build(compiler, *flags):
        sources = [HERE / "check.c", NATIVE / "kernel.c"]
        run(compiler, *FLAGS, *flags, "-I", NATIVE, *sources, "-lm", "-o", "check")
        return tmp_path / "check"

    return build


@pytest.mark.parametrize("widest", [0, 16, 32, 64])
def test_each_vector_width_under_the_sanitizers(build, run, widest):
    widths = {"scalar": 0, "sse2": 16, "neon": 16, "avx2": 32, "avx512": 64}
    used = run(build("cc", *SANITIZED, f"-DLS_WIDEST={widest}"))
    assert widths[used] == min(widest, widths[kernel.instruction_set()])


@pytest.mark.skipif(not ON_X86, reason="x86-64 only")
def test_one_binary_uses_avx2_only_where_the_processor_has_it(build, run):
    check = build("cc", *OPTIMISED)
    assert run(check) == kernel.instruction_set()
    assert run("qemu-x86_64", "-cpu", "Nehalem", check) == "sse2"
    assert run("qemu-x86_64", "-cpu", "Haswell,-fma", check) == "sse2"
    assert run("qemu-x86_64", "-cpu", "Haswell", check) == "avx2"


def test_neon_on_an_emulated_cortex_a53(build, run):
    check = build("aarch64-linux-gnu-gcc", *OPTIMISED, "-static")
    assert run("qemu-aarch64", "-cpu", "cortex-a53", check) == "neon"

    # The kernel alone, since the C library has vector code of its own.
    assembly = run("aarch64-linux-gnu-gcc", *OPTIMISED, "-S", "-o", "-", NATIVE / "kernel.c")
    vector_instructions = set(re.findall(r"(\w+)\s+v\d+\.(\w+)", assembly))
    assert {("fmla", "4s"), ("fmla", "2d"), ("fdiv", "4s"), ("fdiv", "2d")} <= vector_instructions


def test_the_kernel_keeps_no_state_and_allocates_nothing(run):
    run("cc", *OPTIMISED, "-c", NATIVE / "kernel.c", "-o", "kernel.o")
    symbols = [line.split()[-2:] for line in run("nm", "kernel.o").splitlines()]
    assert ["T", "ls_vmd_f32"] in symbols
    assert not [name for kind, name in symbols if kind in "bBdDC" or "alloc" in name]
