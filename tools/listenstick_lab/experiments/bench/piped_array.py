"""A live monitor on the config that is named, whose array is its standard input, in 16 bits."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np

from listenstick.config import load_config
from listenstick.monitor.service import serve
from listenstick.sources.blocks import Block
from listenstick.web.device import monitors_page
from listenstick_lab.experiments.bench import RATE_HZ

CHANNELS, BLOCK = 4, RATE_HZ // 10


class _Pipe:
    device, overruns = "pipe", 0

    def read(self) -> Block:
        words = np.frombuffer(sys.stdin.buffer.read(2 * CHANNELS * BLOCK), "<i2")
        return Block(words.reshape(-1, CHANNELS).T.astype(np.float32, order="C") / 2**15, RATE_HZ)


if __name__ == "__main__":
    __import__("listenstick.cli")  # whose memory the command has too
    page = partial(monitors_page, config_file=(path := Path(sys.argv[1])))
    serve(load_config(path), lambda *_: None, page=page, simulated=lambda: nullcontext(_Pipe()))
