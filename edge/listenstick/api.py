"""Arrays or paths in, results out. The commands and the workstation tool are built on this."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import msgspec
from numpy.typing import ArrayLike

from listenstick.config import ArrayConfig, Config
from listenstick.config.directions import pose_of
from listenstick.config.flags import Flags, configure, configure_arrays
from listenstick.descriptions import number_notes
from listenstick.diagnosis.array.combining import combine
from listenstick.diagnosis.array.locating import Survey, locations
from listenstick.diagnosis.array.loudest import SourceFinder
from listenstick.diagnosis.array.sound_field import field_of
from listenstick.diagnosis.baseline import file as baseline_file
from listenstick.diagnosis.baseline.learning import Lesson, Teacher
from listenstick.diagnosis.baseline.tracking import BaselineStage
from listenstick.diagnosis.exemptions import Exemption
from listenstick.diagnosis.model import Model, load_model
from listenstick.diagnosis.screening import screen
from listenstick.errors import InputError
from listenstick.results import Location, Origin, State, Verdict
from listenstick.sources import files
from listenstick.sources.blocks import Block, Windower
from listenstick.sources.samples import channels_of, checked_rate
from listenstick.stream import WindowVerdict, analyser_for

__all__ = [
    "Analyser",
    "Location",
    "State",
    "Verdict",
    "combined",
    "diagnose",
    "diagnose_bearings",
    "diagnose_source",
    "learn",
    "learn_blocks",
    "locate",
    "open_source",
    "survey",
]

Source: TypeAlias = ArrayLike | str | os.PathLike[str]

_BLOCK = 1 << 16  # samples; so that a long array is examined in the memory that a file would take
_SURVEY_S = 3.0


def diagnose(source: Source, rate_hz: float | None = None, **flags: Unpack[Flags]) -> Verdict:
    """The verdict on a recording, as `listenstick diagnose` gives it.

    `source` is a path, or an array of samples or of channels × samples, which needs `rate_hz`.
    The keywords are the command's flags: `rpm=1480, bearing="6205"`. Of a config with several
    bearings it gives the most severe verdict. What cannot be used raises an `InputError`.
    """
    return _most_severe(diagnose_bearings(source, rate_hz, **flags))


def diagnose_bearings(
    source: Source, rate_hz: float | None = None, **flags: Unpack[Flags]
) -> list[Verdict]:
    """As `diagnose`, with a verdict for each of the config's bearings, in its order."""
    config, array = configure(flags, rate_hz=rate_hz)
    return diagnose_source(source, config, array, load_model(config.model))


def learn(
    source: Source | Sequence[Source],
    rate_hz: float | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    add: bool = False,
    force: bool = False,
    **flags: Unpack[Flags],
) -> Lesson:
    """Learn the healthy machine from a recording or a list of them, as `listenstick learn` does.

    The baseline is written to `output`, or else where the config says; give that path as
    `baseline=` afterwards. A machine that sounds faulty raises an `InputError` unless forced.
    """
    config, array = configure(flags, rate_hz=rate_hz)
    path = baseline_file.writable(Path(output) if output else array.baseline, add=add)
    teacher = Teacher(config.machine, baseline_file.load(path) if add else None)
    model = load_model(config.model)
    sources: Sequence[Any] = [source]
    if isinstance(source, list | tuple) and not any(isinstance(x, Real) for x in source[:1]):
        sources = source
    for number, each in enumerate(sources, 1):
        recording = open_source(each, array)
        name = str(recording.path or f"recording {number}")
        learn_blocks(teacher, name, recording.blocks(), config, array, model)
    return teacher.save(path, force=force)


def locate(source: Source, rate_hz: float | None = None, **flags: Unpack[Flags]) -> list[Location]:
    """Where each fault and each strong sound in a ReSpeaker's recording comes from.

    Faults are sought only if a bearing is described. They come first, as in `listenstick locate`.
    """
    config, arrays = configure_arrays(flags, rate_hz=rate_hz)
    if len(arrays) > 1:
        names = " or ".join(array.name for array in arrays)
        raise InputError(f"the config has {len(arrays)} arrays; give array= as {names}")
    found = survey(open_source(source, arrays[0]).blocks(), config, arrays[0])
    return locations(found, found.verdicts)


class Analyser:
    """Diagnoses a stream as it arrives, in constant memory. The keywords are `diagnose`'s."""

    def __init__(self, rate_hz: float | None = None, **flags: Unpack[Flags]) -> None:
        config, self._array = configure(flags, rate_hz=rate_hz)
        self._rate_hz = checked_rate(self._array.rate_hz)
        self._stream = analyser_for(config, self._array, load_model(config.model), live=True)
        self._channels: int | None = None

    @property
    def window_s(self) -> float:
        """How much sound each verdict takes."""
        return self._stream.window_s

    def push(self, samples: ArrayLike, *, gap: bool = False) -> list[Verdict]:
        """Take the next samples, and give the verdicts on the windows that they complete.

        `gap` says that samples were lost just before these, so that no window spans the break.
        """
        x = channels_of(samples, channel=self._array.channel, array=self._array.type)
        if self._channels not in (None, len(x)):
            raise InputError(f"the stream had {self._channels} channels, and now has {len(x)}")
        self._channels = len(x)
        made = self._stream.interrupt() if gap else []
        return [each.verdict for each in made + self._stream.push(Block(x, self._rate_hz, gap))]

    def flush(self) -> list[Verdict]:
        """End the stream, and give the verdicts on what is left of it."""
        return [each.verdict for each in self._stream.flush()]

    def summary(self) -> Verdict:
        """The verdict on all windows so far; of several bearings, the most severe."""
        return _most_severe(self._stream.pipeline.summary())


@dataclass(frozen=True)
class Samples:
    """An array, with the face of a recording."""

    samples: ArrayLike
    rate_hz: float
    array: ArrayConfig
    path: None = None
    channel: str = "samples"
    notes: tuple[str, ...] = ()

    def blocks(self) -> Iterator[Block]:
        x = channels_of(self.samples, channel=self.array.channel, array=self.array.type)
        if not x.size:
            raise InputError("the array holds no samples")
        for start in range(0, x.shape[1], _BLOCK):
            yield Block(x[:, start : start + _BLOCK], self.rate_hz, start == 0)


def open_source(source: Source, array: ArrayConfig) -> files.Recording | Samples:
    """A path or an array, read as the sensor's settings say."""
    if not isinstance(source, str | os.PathLike):
        return Samples(source, checked_rate(array.rate_hz), array)
    channel = None if array.channel is None else str(array.channel)
    return files.open_recording(
        Path(source), rate_hz=array.rate_hz, channel=channel, array=array.type, unit=array.unit()
    )


def diagnose_source(
    source: Source,
    config: Config,
    array: ArrayConfig,
    model: Model,
    *,
    baseline: BaselineStage | None = None,
    exemptions: Sequence[Exemption] = (),
    each_window: Callable[[WindowVerdict], object] | None = None,
) -> list[Verdict]:
    """As `diagnose_bearings`, for many recordings with one config and one loaded model."""
    analyser = analyser_for(config, array, model, baseline=baseline)
    analyser.pipeline.exemptions = dict.fromkeys(analyser.pipeline.bearings, exemptions)
    recording = open_source(source, array)
    if each_window:
        for made in analyser.run(recording.blocks()):
            each_window(made)
    verdicts = analyser.summary(() if each_window else recording.blocks())
    origin = Origin(
        file=str(recording.path) if recording.path else None,
        machine=config.machine,
        channel=recording.channel,
        rate_hz=recording.rate_hz,
        length_s=analyser.time_s,
        notes=(*recording.notes, *number_notes(config.bearings)),
    )
    return [replace(verdict, origin=origin) for verdict in verdicts]


def learn_blocks(
    teacher: Teacher,
    name: str,
    blocks: Iterable[Block],
    config: Config,
    array: ArrayConfig,
    model: Model,
) -> None:
    """Let the teacher hear one recording, and the diagnosis of it without any baseline."""
    analyser = analyser_for(config, msgspec.structs.replace(array, baseline=None), model)
    pipeline = analyser.pipeline
    first = next(iter(pipeline.bearings))
    windows = (m.measurement for m in analyser.run(blocks) if m.verdict.bearing == first)
    take = teacher.hear(
        name,
        filter(None, windows),
        array=array.type,
        channel=array.channel,
    )
    take.seconds = min(take.seconds, analyser.time_s)  # the last two windows overlap
    take.verdicts = list(zip(pipeline.bearings.values(), pipeline.summary(), strict=True))


def survey(blocks: Iterable[Block], config: Config, array: ArrayConfig) -> Survey:
    """What one array hears of the config's bearings, if it has any, and of the loudest sources."""
    model = load_model(config.model)
    if config.bearings and model.metadata.votes:
        raise InputError("this model gives no fault's rate, so no direction; use the starter")
    analyser = analyser_for(config, msgspec.structs.replace(array, baseline=None), model)
    finder, windower = SourceFinder(), Windower(_SURVEY_S)

    def count(windows: Iterable[Block]) -> None:
        for window in windows:
            screened = screen(window.samples, window.rate_hz, array=True)
            if field := field_of(screened.samples, window.rate_hz):
                finder.add(field)

    for block in blocks:
        analyser.push(block)
        count(windower.push(block))
    count(windower.flush())
    verdicts = {verdict.bearing: verdict for verdict in analyser.summary()}
    return Survey(array.name, verdicts, finder.sources() if finder.heard else None)


def combined(config: Config, verdicts: Mapping[str, Verdict]) -> Verdict:
    """One bearing's verdict from the latest of each array, keyed by the array's name."""
    return combine(verdicts, {a.name: pose for a in config.arrays if (pose := pose_of(a))})


def _most_severe(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.state.severity)
