"""The layer on NumPy's transforms: their values, their precision and their lengths."""

import numpy as np
import pytest
import scipy.fft

from listenstick.dsp import fourier


@pytest.mark.parametrize("size", [8, 45, 8 * 13, 28224])
@pytest.mark.parametrize("share", [0.37, 1, 1.5])
@pytest.mark.parametrize("rows", [(), (5,)])
@pytest.mark.parametrize(("real", "complex_"), [("f4", "c8"), ("f8", "c16")])
def test_cut_or_padded_transforms_keep_their_precision(size, share, rows, real, complex_):
    x, y = np.random.default_rng(0).standard_normal((2, *rows, int(share * size)))
    z = x + 1j * y
    for ours, exact, dtype in (
        (fourier.rfft(x.astype(real), size), scipy.fft.rfft(x, size), complex_),
        (fourier.rfft(x.astype(real), size, bins=3), scipy.fft.rfft(x, size)[..., :3], complex_),
        (fourier.irfft(z.astype(complex_), size), scipy.fft.irfft(z, size), real),
        (fourier.fft(z.astype(complex_), size), scipy.fft.fft(z, size), complex_),
        (fourier.ifft(z.astype(complex_), size), scipy.fft.ifft(z, size), complex_),
    ):
        assert (ours.dtype, ours.shape) == (dtype, exact.shape)
        assert np.linalg.norm(ours - exact) < 10 * np.finfo(real).eps * np.linalg.norm(exact)


def test_fast_lengths_are_scipys():
    for n in [*range(300), *np.random.default_rng(0).integers(300, 10**7, 100).tolist()]:
        assert fourier.next_fast_len(n) == scipy.fft.next_fast_len(n)
        assert fourier.next_fast_len(n, real=True) == scipy.fft.next_fast_len(n, real=True)
        assert fourier.prev_fast_len(n) == scipy.fft.prev_fast_len(n, real=True)
