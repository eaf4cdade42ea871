"""What ssvd and vmd share: any array goes in safely, at any level, from any thread."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from listenstick._kernel import ffi, lib
from listenstick.dsp import kernel, ssvd, vmd
from listenstick.errors import InputError

X = np.round(1000 * np.cos(0.3 * np.arange(777)) + np.random.default_rng(0).normal(0, 300, 777))


def split(x):
    found = ssvd(x, rows=40)
    return np.stack([found.kept, found.rest])


def decompose(x):
    found = vmd(x, k=3, alpha=1000, tol=1e-5)
    return np.vstack([found.modes, found.residual])


both = pytest.mark.parametrize("method", [split, decompose])


@both
@pytest.mark.parametrize(
    ("dtype", "level"),
    [(np.float32, level) for level in (1e-39, 1e-20, 1e-3, 1e3, 1e20, 1e38)]
    + [(np.float64, level) for level in (1e-310, 1e-200, 1e200)],
)
def test_the_level_changes_nothing(method, dtype, level):
    x = X / np.abs(X).max()
    found = method((x * level).astype(dtype))
    assert found.dtype == dtype
    np.testing.assert_allclose(found.astype(float) / level, method(x), rtol=0, atol=2e-5)


@both
@pytest.mark.parametrize(
    "x",
    [
        X.tolist(),
        X.astype(np.int16),
        X.astype(">f8"),
        X.astype(np.longdouble),
        np.repeat(X, 3)[::3],
        X[::-1].copy()[::-1],
        np.frombuffer(b"\0" + X.tobytes(), offset=1),
    ],
    ids=["list", "int16", "big-endian", "long", "strided", "reversed", "unaligned read-only"],
)
def test_the_layout_changes_nothing(method, x):
    np.testing.assert_allclose(method(x), method(X), rtol=0, atol=1e-9)


@both
def test_the_input_is_left_alone(method):
    x = X / 2048  # needs no scaling, so no copy would be needed to read it
    method(x)
    np.testing.assert_array_equal(x, X / 2048)


@both
@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([], "shape"),
        (1.0, "shape"),
        (np.ones((2, 99)), "one channel"),
        (X + 1j, "real numbers"),
        (["1"] * 99, "real numbers"),
        *((np.append(X, bad), "NaN or infinity") for bad in (np.nan, np.inf, -np.inf)),
    ],
)
def test_refuses_what_is_not_a_signal(method, x, cause):
    with pytest.raises(InputError, match=cause):
        method(x)


def test_the_binding_refuses_a_matrix_larger_than_the_signal():
    with pytest.raises(ValueError, match="refused"):
        kernel.hankel_gram(np.ones(10), 6)
    with pytest.raises(ValueError, match="refused"):
        kernel.hankel_project(np.ones(10), np.eye(6))


@both
def test_numpy_still_has_denormals_afterwards(method):
    method(X)
    assert (np.array([sys.float_info.min]) / 2).view(np.int64)[0] > 0


@both
def test_threads_do_not_disturb_each_other(method):
    signals = list(np.random.default_rng(1).normal(size=(16, 5000)))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(method, signals))
    np.testing.assert_allclose(together, [method(x) for x in signals], rtol=0, atol=1e-12)


def test_python_runs_while_the_kernel_does():
    bins, max_iter = 4096, 100_000
    arrays = np.ones(bins), np.zeros(bins), np.zeros(bins), np.zeros(1)
    power, *outputs = (ffi.from_buffer("double[]", array) for array in arrays)
    arguments = power, bins, 0.5 / bins, 1, 1e4, max_iter, 0, *outputs
    worker = threading.Thread(target=lib.ls_vmd_f64, args=arguments)
    worker.start()
    seen = set()
    while worker.is_alive():
        seen.add(arrays[-1][0])
    assert seen - {0, arrays[-1][0]}, "only the first and last centres were ever visible"
