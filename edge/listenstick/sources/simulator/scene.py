"""A machine described by a few figures, and its sound."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.bearing import Orders
from listenstick.machine.types import MachineType
from listenstick.sources.simulator import plant
from listenstick.sources.simulator.faults import cage_turns, fault_sound, rolling, waviness
from listenstick.sources.simulator.parts import (
    Span,
    at_level,
    coloured,
    cosine,
    reverberant,
)
from listenstick.sources.simulator.train import Part
from listenstick.sources.simulator.work import WORK

_PEAK = 0.5  # of full scale
_RMS = 0.02


@dataclass(frozen=True)
class Scene:
    """Every level is a power in dB over that of the background noise, before colouring."""

    rpm: float  # the true speed, half-way through the take
    orders: Orders
    faults: dict[str, float] = field(default_factory=dict)  # -20 is faint, 0 is strong
    # The names are those of plant.SOUNDS.
    sounds: dict[str, float] = field(default_factory=lambda: {"shaft": -8.0, "knocks": -12.0})
    blades: int = 0
    blades_db: float = 0.0
    parts: tuple[Part, ...] = ()  # of the drive train, whose sizes are known
    waviness_db: float | None = None  # tones at the bearing's orders, which sound bearings have too
    rolling_db: float | None = None  # their rolling noise, which swells as each element passes
    # Makes it a vibrating screen. It is over all the rest together, unless a `gain` is given.
    exciter_db: float | None = None
    machine_type: MachineType = MachineType.ROTATING
    work_db: float | None = None  # the stones or knocks of that type; None while it runs empty
    feed_per_s: float = 300.0  # impacts
    slip: float = 0.003  # the share by which the cage lags
    unsteadiness: float = 1.0  # scales the bearing's jitter; at zero it strikes like a clock
    spread: float = 0.0  # 0 for one pit, up to 1 for a race that is rough all along
    drift_per_s: float = 0.0  # the share by which the speed rises each second
    wander: float = 0.0002  # the speed's random deviation, as a share
    gusts_db: float = 0.0  # the deviation of the background's level
    tilt_db: float = -3.0  # per octave
    ripple_db: float = 3.0
    direct_db: float | None = None  # direct sound over reverberation; None for an accelerometer
    gain: float | None = None  # the background's RMS before colouring; or each take is levelled
    build: int = 0  # seeds the machine's resonances and other lasting traits


def render(scene: Scene, *, seconds: float, rate_hz: float = 16000, seed: int = 0) -> Floats:
    """One channel of float32. Another `seed` is another take of the same machine."""
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz

    def span(part: str, turns: Floats) -> Span:
        # Each part has its own generators, so adding a fault leaves the rest as it was.
        key = zlib.crc32(part.encode())
        build = np.random.default_rng([scene.build, key])
        return Span(
            rate_hz, time_s, turns, build, np.random.default_rng([scene.build, key, seed + 1])
        )

    pace = 1 + scene.drift_per_s * (time_s - seconds / 2)
    pace += scene.wander * span("speed", time_s).wander(1.5)
    turns = np.cumsum(pace) * (scene.rpm / 60 / rate_hz)
    cage = cage_turns(
        span("slip", turns), scene.orders, scene.slip, scene.unsteadiness, scene.spread
    )
    screen = scene.exciter_db is not None or scene.machine_type.has_exciter

    x = np.zeros(time_s.size, np.float32)
    for fault, level_db in scene.faults.items():
        sound = fault_sound(
            span(fault, turns),
            fault,
            scene.orders,
            cage,
            screen=screen,
            unsteadiness=scene.unsteadiness,
            spread=scene.spread,
        )
        x += at_level(sound, level_db)
    for name, level_db in scene.sounds.items():
        x += at_level(plant.SOUNDS[name](span(name, turns)), level_db)
    if scene.blades:
        x += at_level(plant.blades(span("blades", turns), scene.blades), scene.blades_db)
    for part in scene.parts:
        x += at_level(part.sound(span(part.name, turns)), part.level_db)
    if scene.waviness_db is not None:
        x += at_level(waviness(span("waviness", turns), scene.orders, cage), scene.waviness_db)
    if scene.rolling_db is not None:
        x += at_level(rolling(span("rolling", turns), scene.orders, cage), scene.rolling_db)
    if scene.work_db is not None:
        work = WORK[scene.machine_type](span("work", turns), scene.feed_per_s)
        x += at_level(work, scene.work_db)

    air = span("air", turns)
    if scene.direct_db is not None:
        x = reverberant(air, x, scene.direct_db)
    x += air.noise() * (10 ** (scene.gusts_db * air.wander(0.3) / 20)).astype(np.float32)
    x = coloured(air, x, tilt_db=scene.tilt_db, ripple_db=scene.ripple_db)
    level = float(np.std(x))
    x = at_level(x, 0)
    if scene.exciter_db is not None:
        exciter = at_level(cosine(turns) + 0.1 * cosine(2 * turns + 0.3), scene.exciter_db)
        x += exciter / level if scene.gain else exciter
    scale = scene.gain * level if scene.gain else min(_RMS / np.std(x), _PEAK / np.abs(x).max())
    out: Floats = x * scale
    return out.astype(np.float32)
