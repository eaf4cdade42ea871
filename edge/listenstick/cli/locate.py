"""`listenstick locate`: where each fault heard, and each strong sound, comes from."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from listenstick.cli import options
from listenstick.cli.program import Failures, each_path, say, say_wrapped, warn
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.config import Config
    from listenstick.config.flags import Flags
    from listenstick.diagnosis.array.locating import Survey
    from listenstick.results import Location

_LIMITS = (
    "Azimuth 0 is to the right and 90 away from you, with the LEDs up and the USB socket towards "
    "you. The array cannot tell above its board from below, nor distance, nor sources less than "
    "30 degrees apart, and a wall's echo can pass for a source."
)


@options.shared(without=("direction", "channel", "signal_unit", "baseline"))
def locate(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="An array's recordings. Without any, it listens."),
    ] = None,
    *,
    flags: "Flags",
    rate_hz: options.RateFlag = None,
    seconds: Annotated[
        float, typer.Option(metavar="S", help="How long to listen, where no file is given.")
    ] = 10.0,
    as_json: options.Json = False,
) -> None:
    """Give the direction of each fault heard, and of the strongest sounds."""
    from listenstick import api
    from listenstick.config.flags import configure_arrays

    if not files:
        from listenstick.monitor.capture import live_blocks
        from listenstick.monitor.folder import with_system_config

        config, arrays = configure_arrays(with_system_config(flags), rate_hz=rate_hz)
        heard = [api.survey(live_blocks(config, a, seconds=seconds), config, a) for a in arrays]
        _show(heard, [None] * len(heard), config, as_json=as_json)
        return
    config, arrays = configure_arrays(flags, rate_hz=rate_hz)
    failures = Failures()
    paths = list(each_path(files, failures))
    if len(paths) % len(arrays):
        raise InputError(
            f"the config has {len(arrays)} arrays; give a recording from each, in the order "
            f"{', '.join(array.name for array in arrays)}, or say with --array which made these"
        )
    for at in range(0, len(paths), len(arrays)):
        together = paths[at : at + len(arrays)]
        with failures.noted():
            surveys = [
                api.survey(api.open_source(path, array).blocks(), config, array)
                for array, path in zip(arrays, together, strict=True)
            ]
            _show(surveys, together, config, as_json=as_json)
    failures.exit_if_any()


def _show(
    surveys: Sequence["Survey"], paths: Sequence[Path | None], config: "Config", *, as_json: bool
) -> None:
    """Print surveys that were made together, one by each array."""
    from listenstick import api
    from listenstick.cli import wording
    from listenstick.diagnosis.array.locating import locations

    combined = {
        name: api.combined(config, {survey.array: survey.verdicts[name] for survey in surveys})
        for name in surveys[0].verdicts
    }
    anything = False
    for survey, path in zip(surveys, paths, strict=True):
        title, found = str(path or survey.array), locations(survey, combined)
        anything |= bool(found)
        if as_json:
            origin = {"file": path and str(path), "array": survey.array}
            for location in found:
                say(wording.json_line(origin | location.to_dict()))
            for remark in _remarks(survey, found):
                warn(f"{title}: {remark}")
            continue
        say(f"{title}:")
        for location in found:
            say_wrapped(f"  {location.kind.title():<9}", _sentence(location))
        for remark in _remarks(survey, found):
            say_wrapped("  ", remark)
    if anything and not as_json:
        say_wrapped("", _LIMITS)
        say()


def _sentence(location: "Location") -> str:
    from listenstick.messages import direction_text

    text = direction_text(location.direction) if location.direction else "from no clear direction"
    if location.share is not None:
        return f"{text}; {location.share:.0%} of the sound"
    if location.position_m:
        text += "; the arrays' directions cross at x {}, y {}, z {} m".format(*location.position_m)
    whose = location.bearing or "no configured bearing"
    return f"{text}; {whose}: {location.fault or 'no known part'}"


def _remarks(survey: "Survey", found: Sequence["Location"]) -> Iterator[str]:
    if survey.loud is None:
        yield "No direction: that needs a second of sound from three or more working microphones."
    elif not any(location.direction for location in found):
        yield "No direction: the sound comes from all sides alike."
    for name, verdict in survey.verdicts.items():
        if not verdict.state.flagged and (survey.loud is not None or verdict.state.measured):
            yield f"{name}: {verdict.reason}"
        twins = {twin for f in verdict.findings if f.attribution for twin in f.attribution.twins}
        if twins:
            yield f"{name}: The array cannot tell it from {' or '.join(sorted(twins))}."
