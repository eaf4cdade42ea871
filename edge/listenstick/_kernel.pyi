"""The compiled kernel. native/kernel.h states each function's buffers and results."""

from typing import Any, NewType

import numpy as np
from numpy.typing import NDArray

_Buffer = NewType("_Buffer", object)
_Type = NewType("_Type", object)
_Text = NewType("_Text", object)

class _Ffi:
    def typeof(self, ctype: str, /) -> _Type: ...
    def from_buffer(self, ctype: _Type, array: NDArray[np.number[Any]], /) -> _Buffer: ...
    def string(self, text: _Text, /) -> bytes: ...

class _Lib:
    LS_REFUSED: int
    LS_MAX_MODES: int
    LS_MAX_ROWS: int
    LS_BIN_MULTIPLE: int
    LS_MAX_SAMPLES: int
    def ls_instruction_set(self) -> _Text: ...
    def ls_vmd_f32(
        self,
        power: _Buffer,
        bins: int,
        bin_width: float,
        modes: int,
        alpha: float,
        max_iter: int,
        tol: float,
        gains: _Buffer,
        remainder: _Buffer,
        centres: _Buffer,
        /,
    ) -> int: ...
    ls_vmd_f64 = ls_vmd_f32
    def ls_vmd_nodes(
        self,
        weights: _Buffer,
        frequency: _Buffer,
        nodes: int,
        modes: int,
        max_iter: int,
        tol: float,
        gains: _Buffer,
        remainder: _Buffer,
        centres: _Buffer,
        change: _Buffer,
        /,
    ) -> int: ...
    def ls_hankel_gram(self, x: _Buffer, n: int, rows: int, gram: _Buffer, /) -> int: ...
    def ls_hankel_project_f32(
        self, x: _Buffer, n: int, rows: int, projector: _Buffer, taps: _Buffer, kept: _Buffer, /
    ) -> int: ...
    ls_hankel_project_f64 = ls_hankel_project_f32
    def ls_extrema(self, x: _Buffer, n: int, at: _Buffer, /) -> int: ...
    def ls_pchip(self, x: _Buffer, n: int, at: _Buffer, count: int, curve: _Buffer, /) -> int: ...
    def ls_spline_scratch(self, n: int, count: int, /) -> int: ...
    def ls_spline_fit(
        self, x: _Buffer, n: int, knots: _Buffer, count: int, scratch: _Buffer, fit: _Buffer, /
    ) -> int: ...
    def ls_correlate(
        self, x: _Buffer, n: int, taps: _Buffer, n_taps: int, out: _Buffer, /
    ) -> int: ...
    def ls_resample(
        self,
        x: _Buffer,
        rows: int,
        n: int,
        taper: _Buffer,
        drifts: _Buffer,
        count: int,
        size: int,
        out: _Buffer,
        /,
    ) -> int: ...

ffi: _Ffi
lib: _Lib
