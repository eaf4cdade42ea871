"""A sound card: a thread that feeds whichever process has opened pcm_rig.c on it."""

import errno
import select
import socket
import struct
import threading
import time

import numpy as np

# ALSA's number for each format, and the bytes of a sample.
FORMATS = {"S16_LE": (2, 2), "S32_LE": (10, 4), "S24_3LE": (32, 3)}
STEP_S = 0.02


class Card:
    """Asks `source.take(frames)` for sound, at `source.pace` times real time.

    It waits for a slow reader, so that a busy test machine causes no overruns.
    """

    def __init__(self, path, source, *, channels, rate_hz, form):
        self._path, self._source, self._rate_hz = path, source, rate_hz
        number, self._width = FORMATS[form]
        self._format = (channels, rate_hz, number)
        self._reader, self._unsent = None, b""
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(path))
        self._server.listen()
        self._plugged = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def in_use(self):
        return self._reader is not None

    def overrun(self):
        self._path.with_suffix(".overrun").touch()

    def remove(self):
        self._path.unlink()
        self._plugged = False
        self._thread.join()

    def _run(self):
        due = time.monotonic()
        while self._plugged:
            watched = [self._server, *filter(None, [self._reader])]
            ready, _, _ = select.select(watched, [], [], max(due - time.monotonic(), 0))
            if self._reader in ready:  # it never writes, so it has closed
                self._hang_up()
            elif ready:
                self._greet()
            else:
                due = max(due + STEP_S, time.monotonic() - 10 * STEP_S)
                if self._reader and not self._source.stalled:
                    self._feed()
        self._server.close()
        if self._reader:
            self._hang_up()

    def _greet(self):
        caller, _ = self._server.accept()
        error = errno.EBUSY if self._reader else self._source.refusal
        try:
            caller.sendall(struct.pack("4I", error, *self._format))
        except ConnectionError:
            error = errno.EPIPE
        if error:
            caller.close()
        else:
            caller.setblocking(False)
            self._reader, self._unsent = caller, b""

    def _feed(self):
        if not self._unsent:
            sound = self._source.take(round(STEP_S * self._source.pace * self._rate_hz))
            top = 2 ** (8 * self._width - 1)
            words = np.round(sound.T.astype(float) * top).clip(-top, top - 1)
            words = np.ascontiguousarray(words, "<i4")
            self._unsent = words.view(np.uint8).reshape(-1, 4)[:, : self._width].tobytes()
        try:
            self._unsent = self._unsent[self._reader.send(self._unsent) :]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._hang_up()

    def _hang_up(self):
        self._reader.close()
        self._reader = None
