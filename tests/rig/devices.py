"""A plain microphone and an array, as a test handles them."""

import json
from pathlib import Path

import numpy as np

from rig.card import Card
from rig.firmware import RING

EACH_LED = 6


class Microphone:
    """Plays its sound, channels × samples, round and round. Set its attributes at any time."""

    def __init__(self, rig, sound, *, pace=1, rate_hz=16000, form="S16_LE"):
        self._rig, self._rate_hz, self._form = rig, rate_hz, form
        self._card = None
        self.pace = pace  # times real time
        self.stalled = False  # the stream stays open, and nothing comes
        self.dead = set()  # the microphones, from 0, that give zeros
        self.refusal = 0  # the errno with which the card fails to open
        self.played_s = 0.0
        self.play(sound)

    def play(self, sound):
        self._sound = np.atleast_2d(sound)

    def overrun(self):
        self._card.overrun()

    @property
    def recording(self):
        """Whether some process has the card open."""
        return bool(self._card and self._card.in_use)

    def plug(self, card):
        self.card = card
        path, channels = self._rig.folder / f"card{card}", len(self.take(0))
        self._card = Card(path, self, channels=channels, rate_hz=self._rate_hz, form=self._form)

    def unplug(self):
        if self._card:
            self._card.remove()
        self._card = None

    def take(self, frames):
        start = round(self.played_s * self._rate_hz)
        self.played_s += frames / self._rate_hz
        sound = self._sound.take(range(start, start + frames), axis=1, mode="wrap")
        sound[list(self.dead)] = 0
        return sound


class Array(Microphone):
    """Its sound has four channels. With `channels=1` it has the one-channel firmware."""

    def __init__(self, rig, port, sound, *, pace=1, rate_hz=16000, **firmware):
        super().__init__(rig, sound, pace=pace, rate_hz=rate_hz)
        self.port = port
        usual = {"channels": 6, "release": 0x0300, "product": 0x18, "direction_deg": 0, "stuck": []}
        self.firmware = usual | firmware | {"rate_hz": rate_hz}  # as of the next `plug`

    def plug(self, card):
        """Each time with a new USB address, and the settings that it has at power-on."""
        super().plug(card)
        self.node = Path(self._rig.ask("plug", port=self.port, card=card, **self.firmware))

    def unplug(self):
        if self._card:
            self._rig.ask("unplug", port=self.port, card=self.card)
        super().unplug()

    def time_out(self, on=True):
        """USB requests get no answer. The sound goes on."""
        self._rig.ask("set_mode", port=self.port, mode="hanging" if on else "answering")

    @property
    def parameters(self):
        """By (unit, offset)."""
        return {tuple(key): value for key, value in self._rig.ask("parameters", port=self.port)}

    @property
    def requests(self):
        """All that reached the array, each with its time on the monotonic clock."""
        log = self._rig.folder / f"{self.port}.log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [json.loads(line) for line in lines]

    @property
    def frames(self):
        return self.frames_since(0)

    def frames_since(self, time_s):
        """What the ring was sent: twelve (red, green, blue) each, in the board's order."""
        payloads = [
            bytes.fromhex(sent["data"])
            for sent in self.requests
            if sent["time"] >= time_s and (sent.get("index"), sent.get("value")) == (RING, EACH_LED)
        ]
        return [tuple(tuple(data[i : i + 3]) for i in range(0, len(data), 4)) for data in payloads]

    def take(self, frames):
        raw = super().take(frames)
        speech = np.sign(raw[:1]) / 2  # unlike any microphone, so that using it shows
        if self.firmware["channels"] < 6:
            return speech
        return np.concatenate([speech, raw, np.zeros_like(speech)])
