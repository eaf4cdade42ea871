"""The settings file: one machine, its arrays and its bearings."""

from listenstick.config.loading import load_config, parse_config
from listenstick.config.outputs import GpioConfig
from listenstick.config.schema import AlarmConfig, ArrayConfig, BearingConfig, Config, HistoryConfig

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
