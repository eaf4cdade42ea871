"""`listenstick setup`: from the machine's facts to a running service."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, confirm, echo, prompt

from listenstick.cli import options
from listenstick.cli.program import printable, say, warn
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.config.flags import Flags


@options.shared(
    without=("rpm_measured", "channel", "array", "signal_unit", "model", "baseline", "config")
)
def setup(
    machine: Annotated[
        str | None, Option(metavar="NAME", help="What the plant calls the machine.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The bearing to change or add.")
    ] = None,
    *,
    flags: "Flags",
    ratio: Annotated[
        str | None,
        Option(
            metavar="X|A/B", help="Turns of the bearing's shaft for each turn that --rpm counts."
        ),
    ] = None,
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
    page: Annotated[
        bool,
        Option("--page", help="Turn on the phone page, and print a label with a new password."),
    ] = False,
    notify: Annotated[
        list[str] | None,
        Option(metavar="URL", help="Send alarms to this Apprise address. Repeat it for several."),
    ] = None,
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
    refresh: Annotated[
        bool, Option("--refresh", help="Only rewrite the service's files, as after an update.")
    ] = False,
) -> None:
    """Write the config, udev rule and systemd unit, and start the service."""
    from listenstick.system import setup as steps
    from listenstick.system.draft import Draft
    from listenstick.system.service import Installation

    facts = (machine, name, ratio, array, port, device, channel, *flags.values())
    of_machine = pins or any(each is not None for each in facts)
    # This may be the bench, whose silence must not become the running level.
    if at_bench := page or bool(notify and not of_machine):
        ask, listen = bool(ask), bool(listen)
    user = steps.Dialogue(
        interactive=sys.stdin.isatty() if ask is None else ask,
        say=warn if page else say,  # so that a pipe to a printer gets the label alone
        warn=warn,
        prompt=lambda text, default: prompt(printable(text), default, show_default=False),
        confirm=lambda text, default: confirm(printable(text), default),
        # As bytes, since the locale's encoding may lack the code's blocks.
        show=lambda label: echo(label.text(terminal=sys.stdout.isatty()).encode()),
    )
    target = Installation(root, config_file, program)
    if refresh:
        if of_machine or page or notify or listen is not None or config_file:
            raise InputError(
                "--refresh changes no config; give it no flag but --root and --program"
            )
        return steps.refresh(target, user)
    draft = Draft(target.under_root(target.config_file))
    if notify:
        steps.set_notify(draft, notify, user)
    steps.name_machine(draft, machine, user)
    steps.set_type(draft, flags.pop("machine_type"), name, user)
    if of_machine or ask or not at_bench:
        steps.set_bearing(draft, name, flags, ratio, user)
    elif not draft.config.bearings:
        draft.set_in("bearing", "bearing")
    if pins:
        steps.add_pins(draft, user)
    for each in steps.place_arrays(draft, array, port=port, device=device, channel=channel):
        steps.record_level(draft, each, user, wanted=listen)
        if user.interactive:
            steps.calibrate_ring(draft, each, user)
    steps.install(draft, target, user, steps.open_page(draft, target, user) if page else None)
