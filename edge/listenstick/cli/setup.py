"""`listenstick setup`: from the machine's facts to a running service."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from listenstick.cli import options
from listenstick.cli.program import say, warn


def setup(
    machine: Annotated[
        str | None, Option(metavar="NAME", help="What the plant calls the machine.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The bearing to change or add.")
    ] = None,
    rpm: Annotated[
        str | None, Option(metavar="R", help="The motor's turns a minute, or a range.")
    ] = None,
    ratio: Annotated[
        str | None,
        Option(metavar="X|A/B", help="Turns of the bearing's shaft for each turn of the motor."),
    ] = None,
    designation: options.Designation = None,
    geometry: options.Geometry = None,
    orders: options.Orders = None,
    direction: options.Direction = None,
    array: Annotated[str | None, Option(metavar="NAME", help="The array to change or add.")] = None,
    port: Annotated[
        str | None, Option(metavar="1-1.2", help="Its USB port, where there are several arrays.")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="ALSA", help="A microphone or accelerometer in its place.")
    ] = None,
    channel: Annotated[
        int | None, Option(metavar="N", min=0, help="That device's channel, counted from 0.")
    ] = None,
    pins: Annotated[bool, Option("--pins", help="Add the standard GPIO pins.")] = False,
    listen: Annotated[
        bool | None,
        Option(help="Record the running machine's level. By default, only where there is none."),
    ] = None,
    ask: Annotated[
        bool | None, Option(help="Ask for what no flag gives. By default, only at a terminal.")
    ] = None,
    config_file: Annotated[
        Path | None,
        Option("--config", metavar="CONFIG.toml", help="In place of /etc/listenstick/config.toml."),
    ] = None,
    root: Annotated[
        Path, Option(metavar="DIR", help="Write under this folder, and start nothing.")
    ] = Path("/"),
    program: Annotated[
        Path | None, Option(metavar="PATH", help="Where that root has the listenstick command.")
    ] = None,
) -> None:
    """Write the config, udev rule and systemd unit, and start the service."""
    from listenstick.cli import setup_arrays, setup_facts
    from listenstick.cli.setup_draft import Draft
    from listenstick.cli.setup_system import System

    ask = sys.stdin.isatty() if ask is None else ask
    system = System(root, config_file, program)
    draft = Draft(system.under_root(system.config_file))

    setup_facts.name_machine(draft, machine, ask=ask)
    facts = setup_facts.Facts(rpm, ratio, designation, geometry, orders, direction)
    setup_facts.describe_bearing(draft, name, facts, ask=ask)
    if pins:
        setup_facts.add_pins(draft)
    names = setup_arrays.place(draft, array, port=port, device=device, channel=channel)
    for each in names:
        setup_arrays.record_level(draft, each, wanted=listen, ask=ask)
        if ask:
            setup_arrays.calibrate_ring(draft, each)

    files = system.files(draft.config)  # may refuse, and so comes before any writing
    system.make_folders()
    if kept := draft.save():
        say(f"Kept the earlier config as {kept}")
    for path in (draft.path, *system.install(files)):
        say(f"Wrote {path}")
    if any(bearing.rpm is None for bearing in draft.config.bearings):
        warn("note: with no speed, no failing part can be named; run setup again with --rpm")
    for path in system.named_in(draft.config):
        if not os.path.lexists(system.under_root(path)):
            warn(f"note: the config names {path}, which is not there; the service needs it")
    if system.is_this_computer:
        system.start(draft.config)
        say("The service is running. Log in again, and check it with `listenstick doctor`.")
