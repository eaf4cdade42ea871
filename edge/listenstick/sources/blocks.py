"""The blocks that every source yields, and the windows that the diagnosis takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats


@dataclass(frozen=True)
class Block:
    samples: Floats  # channels × samples, at the source's own rate
    rate_hz: float
    gap: bool = False  # samples were lost, or another recording began, just before this block
    lossy: str | None = None  # a codec too poor to carry impacts, such as "AMR-NB at 13 kbit/s"
    unit: str | None = None  # of vibration, such as "g", where the source states it
    scale: float = 1.0  # how many of that a sample of 1 stands for, once a sensitivity is known


class Windower:
    """Cuts blocks into back-to-back windows, none of which spans a gap."""

    def __init__(self, window_s: float) -> None:
        self.window_s = window_s
        self._held: list[Block] = []
        self._count = 0
        self._last: Block | None = None

    def push(self, block: Block) -> list[Block]:
        """The windows that this block completes. The first after a gap carries the gap flag."""
        done = self.flush() if block.gap else []
        self._held.append(block)
        self._count += block.samples.shape[-1]
        size = round(self.window_s * block.rate_hz)
        if self._count < size:
            return done
        samples = np.concatenate([held.samples for held in self._held], axis=-1)
        for start in range(0, self._count - size + 1, size):
            window = samples[:, start : start + size]
            self._last = replace(block, samples=window, gap=self._last is None)
            done.append(self._last)
        self._count %= size
        self._held = [replace(block, samples=samples[:, samples.shape[-1] - self._count :])]
        return done

    def flush(self) -> list[Block]:
        """End the stretch. One shorter than a window comes out whole.

        A tail of a quarter of a window or more is filled up from the window before it, so that
        all windows of a stretch have one length and their spectra can be pooled.
        """
        held, count, last = self._held, self._count, self._last
        self._held, self._count, self._last = [], 0, None
        if count == 0 or (last and 4 * count < last.samples.shape[-1]):
            return []
        parts = ([last.samples[:, count:]] if last else []) + [block.samples for block in held]
        return [replace(held[0], samples=np.concatenate(parts, axis=-1), gap=last is None)]


def windows(blocks: Iterable[Block], *, window_s: float) -> Iterator[Block]:
    """All the windows of a finite source, in constant memory."""
    windower = Windower(window_s)
    for block in blocks:
        yield from windower.push(block)
    yield from windower.flush()
