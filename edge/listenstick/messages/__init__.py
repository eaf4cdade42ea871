"""All the text of a verdict. Nothing is decided here."""

from listenstick.messages.baseline import changes
from listenstick.messages.course import advice_by_course, progress_text, with_no_history
from listenstick.messages.doubts import doubt_reason, doubt_text, signal_remarks
from listenstick.messages.findings import runner_up_text
from listenstick.messages.machine import condition_reports
from listenstick.messages.verdict import explain, of_several_arrays
from listenstick.messages.words import CONDITIONS, PARTS, direction_text, spoken

__all__ = [
    "CONDITIONS",
    "PARTS",
    "advice_by_course",
    "changes",
    "condition_reports",
    "direction_text",
    "doubt_reason",
    "doubt_text",
    "explain",
    "of_several_arrays",
    "progress_text",
    "runner_up_text",
    "signal_remarks",
    "spoken",
    "with_no_history",
]
