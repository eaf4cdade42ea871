"""What the monitor has seen, in one SQLite file. docs/monitor.md describes its tables."""

from listenstick.monitor.history.format import FILE_NAME, Evidence, Standing
from listenstick.monitor.history.reading import History, open_history

__all__ = ["FILE_NAME", "Evidence", "History", "Standing", "open_history"]
