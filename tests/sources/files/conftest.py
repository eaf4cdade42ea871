import numpy as np
import pytest

from listenstick.errors import InputError
from listenstick.sources.files import open_recording


@pytest.fixture(scope="session")
def signal():
    """Longer than one block, and on the 16-bit grid, so that every lossless form holds it."""
    noise = np.random.default_rng(1).normal(0, 0.02, 70_000)
    tone = 0.3 * np.sin(2 * np.pi * 440 / 16_000 * np.arange(len(noise)))
    return np.round((tone + noise) * 2**15) / 2**15


@pytest.fixture(scope="session")
def read():
    def whole(path, **options):
        recording = open_recording(path, **options)
        blocks = list(recording.blocks())
        assert blocks[0].gap
        assert {(b.samples.dtype.name, b.rate_hz) for b in blocks} == {
            ("float32", recording.rate_hz)
        }
        return recording, np.concatenate([block.samples for block in blocks], axis=1)

    return whole


@pytest.fixture(scope="session")
def refusal(read):
    def message(path, **options):
        with pytest.raises(InputError) as caught:
            read(path, **options)
        text = str(caught.value)
        assert text.startswith(f"{path}: ")
        assert text.isprintable()
        return text.removeprefix(f"{path}: ")

    return message
