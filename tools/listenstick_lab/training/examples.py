"""What the classifier of the four faults learns from: recordings, mixtures and simulations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle, islice

import msgspec
import numpy as np
from scipy import fft

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.windows import window_seconds
from listenstick.diagnosis.metadata import Settings
from listenstick.machine.bearing import FAULTS, Bearing
from listenstick.machine.types import MachineType
from listenstick.sources.blocks import Block, windows
from listenstick.sources.manifest import Row
from listenstick.sources.simulator import Scene, render
from listenstick_lab.datasets import quarry
from listenstick_lab.datasets.recordings import row_bearing, row_windows
from listenstick_lab.datasets.scenes import Case, random_case

# Seeds that `simulate` never uses, so that its recordings stay fit for testing.
_MACHINES, _MIXTURES = 2**32, 2**33
_MIXED_WINDOWS = 2  # more name no more faults
_RATTLING = 5  # one simulated machine in so many
_ALONE_DB = 60.0  # over the simulator's own background
_FLOOR_HZ = 100.0


class Example(msgspec.Struct, frozen=True, kw_only=True):
    """A recording; a recording with a random case's faults mixed in; or a random case alone."""

    row: Row | None = None
    case: tuple[int, int, MachineType] | None = None  # for `random_case`
    faults: tuple[str, ...]
    rpm: float | None = None  # of a mixture: the speed measured in its recording

    def bearing(self) -> Bearing:
        return row_bearing(self.row) if self.row else self._case().bearing()

    def windows(self, settings: Settings, most: int) -> Iterator[Block]:
        window_s = window_seconds([self.bearing()], settings)
        if self.row is None:
            case = replace(self._case(), seconds=min(self._case().seconds, most * window_s))
            return windows([Block(case.samples()[None], case.rate_hz)], window_s=window_s)
        heard = islice(
            row_windows(self.row, window_s), min(most, _MIXED_WINDOWS) if self.case else most
        )
        return (self._mixed(window, at) for at, window in enumerate(heard)) if self.case else heard

    def _case(self) -> Case:
        assert self.case
        return random_case(*self.case)

    def _mixed(self, window: Block, number: int) -> Block:
        assert self.row
        assert self.row.orders
        assert self.rpm
        drawn = self._case().scene
        # A machine's work is a part of its recording's floor.
        levels_db = {fault: drawn.faults[fault] - (drawn.work_db or 0) for fault in self.faults}
        scene = Scene(
            rpm=self.rpm,
            orders=self.row.orders,
            faults={fault: db + _ALONE_DB for fault, db in levels_db.items()},
            sounds={},
            machine_type=drawn.machine_type,
            slip=drawn.slip,
            unsteadiness=drawn.unsteadiness,
            direct_db=drawn.direct_db,
            tilt_db=0,
            ripple_db=0,
            build=drawn.build,
        )
        seconds = window.samples.shape[-1] / window.rate_hz
        sound = render(scene, seconds=seconds, rate_hz=window.rate_hz, seed=number)
        sound *= np.sqrt(sum(10 ** (db / 10) for db in levels_db.values())) / sound.std()
        added = [_through_floor(sound, x, window.rate_hz) for x in window.samples]
        return Block(window.samples + np.array(added), window.rate_hz)


def recorded(row: Row) -> Example:
    return Example(row=row, faults=tuple(fault for fault in row.faults if fault in FAULTS))


def machines(total: int) -> list[Example]:
    """The first of one endless series, so that their measurements can be stored."""
    rattling = quarry.in_turn()
    types = (MachineType.ROTATING if (n + 1) % _RATTLING else next(rattling) for n in range(total))
    cases = [(_MACHINES, number, machine_type) for number, machine_type in enumerate(types)]
    return [Example(case=case, faults=random_case(*case).faults) for case in cases]


def mixtures(rows: Sequence[Row], rpms: Sequence[float], total: int, seed: int) -> list[Example]:
    """Faults for each of these healthy recordings in turn, at its true speed."""
    numbers = (number for number in count() if random_case(_MIXTURES + seed, number).faults)
    made = []
    for number, (row, rpm) in islice(zip(numbers, cycle(zip(rows, rpms, strict=True))), total):
        case = _MIXTURES + seed, number, row.machine_type
        made.append(Example(row=row, rpm=rpm, case=case, faults=random_case(*case).faults))
    return made


def _through_floor(sound: Floats, x: Floats, rate_hz: float) -> Floats:
    """`sound` through the filter that would make unit white noise into the noise floor of `x`.

    The site's path and sensor colour a real fault as they colour that floor, and a level then
    means the same as in a simulation.
    """
    power = np.abs(fft.rfft((x - x.mean()) * np.hanning(x.size), norm="ortho")) ** 2 / 0.375
    width = min(max(round(_FLOOR_HZ * x.size / rate_hz), 8), power.size)
    medians = np.median(power[: power.size // width * width].reshape(-1, width), axis=1)
    floor = np.interp(np.arange(power.size), width * (np.arange(medians.size) + 0.5), medians)
    coloured: Floats = fft.irfft(fft.rfft(sound) * np.sqrt(floor / np.log(2)), x.size)
    return coloured.astype(np.float32)
