"""`listenstick trend`: the monitor's measurements, as CSV."""

import sys

from listenstick.cli import options
from listenstick.cli.monitor import ConfigArgument, StateDir, one_config


def trend(
    config_argument: ConfigArgument = None,
    config_file: options.ConfigFile = None,
    state_dir: StateDir = None,
) -> None:
    """Print every measurement in the monitor's history as CSV."""
    from listenstick.monitor.folder import folder_of
    from listenstick.monitor.history import open_history
    from listenstick.monitor.history.export import write_trend

    with open_history(state_dir or folder_of(one_config(config_argument, config_file))) as history:
        write_trend(history, sys.stdout.buffer)
