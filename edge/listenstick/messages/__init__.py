"""All the text of a verdict. Nothing is decided here."""

from listenstick.messages.baseline import changes
from listenstick.messages.course import progress_text
from listenstick.messages.doubts import doubt_reason, doubt_text, signal_remarks
from listenstick.messages.verdict import explain, of_several_arrays
from listenstick.messages.words import PARTS, direction_text, spoken

__all__ = [
    "PARTS",
    "changes",
    "direction_text",
    "doubt_reason",
    "doubt_text",
    "explain",
    "of_several_arrays",
    "progress_text",
    "signal_remarks",
    "spoken",
]
