"""What the monitor has seen, in one SQLite file. docs/monitor.md describes its tables."""

from listenstick.monitor.history.evidence import AlarmEvidence
from listenstick.monitor.history.forms import SavedAlarmState
from listenstick.monitor.history.reading import History, open_history
from listenstick.monitor.history.schema import FILE_NAME

__all__ = ["FILE_NAME", "AlarmEvidence", "History", "SavedAlarmState", "open_history"]
