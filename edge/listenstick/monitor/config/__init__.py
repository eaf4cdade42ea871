"""The settings file: one machine, its arrays and its bearings."""

from listenstick.monitor.config.bearings import BearingConfig
from listenstick.monitor.config.loading import load_config
from listenstick.monitor.config.machine import AlarmConfig, ArrayConfig, Config

__all__ = ["AlarmConfig", "ArrayConfig", "BearingConfig", "Config", "load_config"]
