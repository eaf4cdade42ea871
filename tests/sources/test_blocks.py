import numpy as np
import pytest

from listenstick.sources.blocks import Block, windows


def cut(sizes, gaps=()):
    starts = np.cumsum([0, *sizes])
    blocks = [
        Block(np.arange(start, start + size)[None], 100, gap=number in gaps)
        for number, (start, size) in enumerate(zip(starts, sizes, strict=False))
    ]
    found = list(windows(blocks, window_s=1))
    assert all((np.diff(window.samples) == 1).all() for window in found)
    return [(window.samples[0, 0], window.samples.shape[1], window.gap) for window in found]


@pytest.mark.parametrize("seed", range(10))
def test_windows_do_not_depend_on_the_blocks(seed):
    edges = np.sort(np.random.default_rng(seed).integers(0, 350, 6))
    sizes = np.diff(edges, prepend=0, append=350)
    assert cut(sizes) == [(0, 100, True), (100, 100, False), (200, 100, False), (250, 100, False)]


def test_no_window_spans_a_gap_and_a_short_stretch_comes_whole():
    assert cut([110, 60, 100], gaps=(1, 2)) == [(0, 100, True), (110, 60, True), (170, 100, True)]
