"""`listenstick learn`: a baseline of the healthy machine, from recordings or live."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import Failures, say, warn
from listenstick.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from listenstick.diagnosis.baseline.file import Baseline, Condition
    from listenstick.diagnosis.baseline.learning import Take
    from listenstick.diagnosis.model import Model
    from listenstick.monitor.config import ArrayConfig, Config
    from listenstick.sources.blocks import Block

LIVE_S = 300.0
LONGEST_LIVE_S = 86_400.0


def learn(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE...]", help="Recordings. Without any, it listens live."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="B.json", help="By default, the config's baseline."),
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="Add another speed or load to the baseline.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Learn a machine that sounds faulty or unsteady.")
    ] = False,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help=f"How long to listen live; {LIVE_S:.0f}.")
    ] = None,
    rpm: options.Rpm = None,
    designation: options.Designation = None,
    geometry: options.Geometry = None,
    orders: options.Orders = None,
    direction: options.Direction = None,
    rate_hz: options.Rate = None,
    channel: options.Channel = None,
    array: options.Array = None,
    model_file: options.ModelFile = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Learn the sound of the healthy machine, for --baseline."""
    from msgspec.structs import replace

    from listenstick.cli import settings
    from listenstick.diagnosis.baseline import file, learning
    from listenstick.diagnosis.model import load_model

    if files:
        if seconds is not None:
            raise InputError("--seconds is for listening live; recordings are learned whole")
        config = settings.read_config(config_file, model=model_file)
    else:
        from listenstick.cli import live

        config = live.read_config(config_file, model=model_file)
    bearings = settings.choose_bearings(
        config,
        rpm=rpm,
        designation=designation,
        geometry=geometry,
        orders=orders,
        direction=direction,
    )
    config = replace(config, bearings=bearings)
    # A live source is known to be an array only once it is open.
    source = settings.choose_array(
        config,
        rate_hz=rate_hz,
        channel=channel,
        array=array,
        direction=direction if files else None,
    )
    source = source if files else live.as_live(source)
    path = _writable(output or source.baseline, add=add)
    pupil = _Pupil(config, source, load_model(config.model), file.load(path) if add else None)

    if files:
        failures = Failures()
        for each in settings.each_path(files, failures):
            with failures.noted():
                recording = settings.open_recording(each, source)
                pupil.listen(str(each), recording.blocks())
                for note in recording.notes:
                    warn(f"note: {each}: {note}")
        if failures.count:
            raise InputError(f"{path} was not written; mend or leave out those recordings")
    else:
        seconds = LIVE_S if seconds is None else seconds
        if not learning.LEAST_S <= seconds <= LONGEST_LIVE_S:
            limits = f"{learning.LEAST_S:g} to {LONGEST_LIVE_S:g}"
            raise InputError(f"--seconds {seconds:g} is out of range; give {limits}")
        warn(f"Listening for {seconds:g} s. Keep the machine at one speed and load.")
        pupil.listen(source.name, live.blocks(config, source, seconds=seconds))

    lesson = learning.learn(pupil.takes, force=force)
    baseline = pupil.baseline(lesson.conditions)
    kept = file.save(baseline, path)
    for condition in lesson.conditions:
        say(_described(condition))
    count = len(baseline.conditions)
    say(f"Wrote {path}, with {count} condition{'s' * (count > 1)} of {baseline.layout}.")
    if kept:
        say(f"The baseline that was there is kept as {kept}.")
    for caution in lesson.cautions:
        warn(f"caution: {caution}")


class _Pupil:
    """Hears takes from one set of sensors: those of the baseline added to, if there is one."""

    def __init__(
        self, config: "Config", array: "ArrayConfig", model: "Model", old: "Baseline | None"
    ) -> None:
        from msgspec.structs import replace

        self.takes: list[Take] = []
        self._config, self._model, self._old = config, model, old
        self._array = replace(array, baseline=None)
        self._layout = old.layout if old else None

    def listen(self, name: str, blocks: "Iterable[Block]") -> None:
        from listenstick.diagnosis.baseline.file import layout_of
        from listenstick.diagnosis.baseline.learning import Take
        from listenstick.monitor.ears import listeners_for
        from listenstick.sources.blocks import windows

        take, array = Take(name), self._array
        listeners = listeners_for(self._config, array, self._model)
        length_s = 0.0

        def timed(block: "Block") -> "Block":
            nonlocal length_s
            length_s += block.samples.shape[-1] / block.rate_hz
            return block

        window_s = max(listener.window_s for listener in listeners.values())
        for window in windows(map(timed, blocks), window_s=window_s):
            layout = layout_of(window.samples, array=array.type, channel=array.channel)
            self._layout = self._layout or layout
            if layout and self._layout and not layout.fits(self._layout):
                raise InputError(
                    f"{name} is {layout}, and the rest of the baseline {self._layout}; "
                    "learn a baseline for each"
                )
            take.add(window.samples, window.rate_hz)
            for listener in listeners.values():
                listener.add(window.samples, window.rate_hz)
        take.seconds = min(take.seconds, length_s)  # the last two windows overlap
        bearings = (bearing.resolve() for bearing in self._config.bearings)
        take.verdicts = [(b, listeners[b.name].summary()) for b in bearings if b.name in listeners]
        self.takes.append(take)

    def baseline(self, learned: "list[Condition]") -> "Baseline":
        from listenstick.diagnosis.baseline.file import MOST_CONDITIONS, Baseline

        assert self._layout
        conditions = (*(self._old.conditions if self._old else ()), *learned)
        if len(conditions) > MOST_CONDITIONS:
            raise InputError(
                f"that makes {len(conditions)} speeds and loads, and a baseline holds "
                f"{MOST_CONDITIONS}; learn afresh, with fewer"
            )
        machine = self._config.machine or (self._old.machine if self._old else None)
        return Baseline(machine=machine, layout=self._layout, conditions=conditions)


def _writable(path: Path | None, *, add: bool) -> Path:
    """Checked first, so that minutes of listening are not lost to a slip."""
    if path is None:
        raise InputError("there is nowhere to write the baseline; give -o B.json")
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise InputError(f"{path.parent} is not a folder that you can write to; change -o")
    if os.path.lexists(path) and not (path.is_file() and (add or path.suffix.lower() == ".json")):
        raise InputError(f"{path} exists and is not a .json file; give -o another name")
    if add and not path.exists():
        raise InputError(f"{path} does not exist, so nothing can be added; leave out --add")
    return path


def _described(condition: "Condition") -> str:
    speed = f" at {condition.rpm[0]:.0f} rpm" if condition.rpm else ""
    learned = f"{len(condition.levels_db)} band levels"
    if condition.impulsiveness_db:
        learned += f", impulsiveness and {len(condition.lines)} envelope lines"
    return f"Learned {learned} from {condition.seconds:g} s{speed}."
