"""The settings file: one machine, its arrays and its bearings."""

from listenstick.monitor.config.bearings import BearingConfig
from listenstick.monitor.config.loading import load_config, parse_config
from listenstick.monitor.config.machine import AlarmConfig, ArrayConfig, Config, HistoryConfig
from listenstick.monitor.config.pins import GpioConfig

__all__ = [
    "AlarmConfig",
    "ArrayConfig",
    "BearingConfig",
    "Config",
    "GpioConfig",
    "HistoryConfig",
    "load_config",
    "parse_config",
]
