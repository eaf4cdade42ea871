"""`listenstick learn`: a baseline of the healthy machine, from recordings or live."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import Failures, each_path, say, warn
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.config.flags import Flags
    from listenstick.diagnosis.baseline.file import Condition

LIVE_S = 300.0
LONGEST_LIVE_S = 86_400.0


@options.shared(without=("baseline",))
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
    *,
    flags: "Flags",
    rate_hz: options.RateFlag = None,
) -> None:
    """Learn the sound of the healthy machine, for --baseline."""
    from listenstick import api
    from listenstick.config.flags import configure
    from listenstick.diagnosis.baseline import file, learning, takes
    from listenstick.diagnosis.model import load_model

    if files:
        if seconds is not None:
            raise InputError("--seconds is for listening live; recordings are learned whole")
        config, array = configure(flags, rate_hz=rate_hz)
    else:
        from listenstick.monitor.capture import as_live, live_blocks
        from listenstick.monitor.folder import with_system_config

        config, array = configure(with_system_config(flags), rate_hz=rate_hz, live=True)
        array = as_live(array)
    path = file.writable(output or array.baseline, add=add)
    teacher = learning.Teacher(config.machine, file.load(path) if add else None)
    model = load_model(config.model)

    if files:
        failures = Failures()
        for each in each_path(files, failures):
            with failures.noted():
                recording = api.open_source(each, array)
                api.learn_blocks(teacher, str(each), recording.blocks(), config, array, model)
                for note in recording.notes:
                    warn(f"note: {each}: {note}")
        if failures.count:
            raise InputError(f"{path} was not written; mend or leave out those recordings")
    else:
        seconds = LIVE_S if seconds is None else seconds
        if not takes.LEAST_S <= seconds <= LONGEST_LIVE_S:
            limits = f"{takes.LEAST_S:g} to {LONGEST_LIVE_S:g}"
            raise InputError(f"--seconds {seconds:g} is out of range; give {limits}")
        warn(f"Listening for {seconds:g} s. Keep the machine at one speed and load.")
        blocks = live_blocks(config, array, seconds=seconds)
        api.learn_blocks(teacher, array.name, blocks, config, array, model)

    lesson = teacher.save(path, force=force)
    for condition in lesson.conditions:
        say(_described(condition))
    count = len(lesson.baseline.conditions)
    say(f"Wrote {path}, with {count} condition{'s' * (count > 1)} of {lesson.baseline.layout}.")
    if lesson.kept:
        say(f"The baseline that was there is kept as {lesson.kept}.")
    for caution in lesson.cautions:
        warn(f"caution: {caution}")


def _described(condition: "Condition") -> str:
    speed = f" at {condition.rpm[0]:.0f} rpm" if condition.rpm else ""
    learned = f"{len(condition.levels_db)} band levels"
    if condition.envelope:
        learned += f", impulsiveness and {len(condition.envelope.lines)} envelope lines"
    return f"Learned {learned} from {condition.seconds:g} s{speed}."
