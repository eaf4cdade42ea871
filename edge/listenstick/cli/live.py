"""Live sound for commands: from the running monitor if it holds the device, and else directly."""

import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from listenstick.config import ArrayConfig, Config, load_config
from listenstick.config.flags import Flags
from listenstick.errors import InputError
from listenstick.hardware import errors, respeaker
from listenstick.monitor.capture import as_live
from listenstick.monitor.folder import SYSTEM_CONFIG, state_folder
from listenstick.sources import alsa, sharing
from listenstick.sources.blocks import Block

__all__ = ["as_live", "blocks", "read_config", "with_system_config"]

_QUEUED_BLOCKS = 600  # a minute; a caller that is further behind gets a gap


def with_system_config(flags: Flags) -> Flags:
    """With the config that was given, or else the one that `setup` installed, if any."""
    try:
        path = flags.get("config") or (SYSTEM_CONFIG if SYSTEM_CONFIG.exists() else None)
    except PermissionError:
        raise InputError(
            f"this user may not read {SYSTEM_CONFIG}; join the group listenstick and log in again, "
            "or use sudo"
        ) from None
    return {**flags, "config": path}


def read_config(path: Path | None) -> Config:
    given = with_system_config({"config": path})["config"]
    return load_config(Path(given)) if given else Config()


def blocks(config: Config, array: ArrayConfig, *, seconds: float) -> Generator[Block, None, None]:
    """This much sound in all. A thread captures it, so the caller may work between blocks."""
    if not seconds > 0:
        raise InputError(f"{seconds:g} s is no time to listen; give more seconds")
    with _opened(config, as_live(array)) as source, closing(_captured(source)) as captured:
        heard = 0
        for block in captured:
            missing = round(seconds * block.rate_hz) - heard
            yield Block(block.samples[:, :missing], block.rate_hz, block.gap)
            if block.samples.shape[-1] >= missing:
                return
            heard += block.samples.shape[-1]


@contextmanager
def _opened(config: Config, array: ArrayConfig) -> Iterator[alsa.Stream | sharing.Tap]:
    device = array.device or _array_device(array)
    folder = state_folder(config)
    with ExitStack() as opened:
        if tap := sharing.tap(folder, device, array.channel):
            yield opened.enter_context(closing(tap))
            return
        try:
            if array.device:
                stream = alsa.open_device(device, channel=array.channel, rate_hz=array.rate_hz)
            else:
                usb = opened.enter_context(respeaker.ReSpeaker(array.port))
                stream = alsa.open_array(usb.plugged)
        except errors.Held:
            raise errors.Held(
                "another listenstick process holds the array, and shares no sound with you in "
                f"{folder}; give the monitor's --config, join the group listenstick, or stop it"
            ) from None
        yield opened.enter_context(stream)


def _array_device(array: ArrayConfig) -> str:
    plugged = respeaker.find(array.port)
    plugged.check_firmware()
    return plugged.alsa_device()


def _captured(source: alsa.Stream | sharing.Tap) -> Generator[Block, None, None]:
    waiting: queue.Queue[Block | Exception] = queue.Queue(_QUEUED_BLOCKS)
    done = threading.Event()

    def hand_over(item: Block | Exception) -> None:
        while not done.is_set():
            with suppress(queue.Full):
                return waiting.put(item, timeout=0.1)

    def capture() -> None:
        try:
            while not done.is_set():
                hand_over(source.read())
        except Exception as error:
            hand_over(error)

    thread = threading.Thread(target=capture, daemon=True)
    thread.start()
    try:
        while isinstance(item := waiting.get(), Block):
            yield item
        raise item
    finally:
        done.set()
        thread.join()
