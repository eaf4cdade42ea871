"""Tells cffi how to build listenstick._kernel. Paths are relative to setup.py."""

import re
import sys
from pathlib import Path

from cffi import FFI

# cffi reads declarations and numeric constants, but no other preprocessor lines.
header = Path("native/kernel.h").read_text(encoding="utf-8")
declarations = re.sub(r"^#(?!define LS_).*$", "", header, flags=re.MULTILINE)

windows = sys.platform == "win32"
# The last two change no result. They leave the compiler free to vectorise roots and comparisons.
flags = ["-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"]

ffi = FFI()
ffi.cdef(declarations)
ffi.set_source(
    "listenstick._kernel",
    '#include "kernel.h"',
    sources=["native/kernel.c"],
    depends=sorted(map(str, Path("native").glob("*.h"))),
    include_dirs=["native"],
    libraries=[] if windows else ["m"],
    extra_compile_args=[] if windows else flags,
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
)
