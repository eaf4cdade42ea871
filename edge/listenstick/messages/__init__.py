"""All the text of a verdict. Nothing is decided here."""

from listenstick.messages.alarms import (
    NOTHING_HEARD,
    also_heard,
    heard_before,
    named_before,
    not_lasted,
    not_settled,
    progress_text,
    rise_text,
    with_no_history,
    with_progress,
)
from listenstick.messages.baseline import changes
from listenstick.messages.doubts import doubt_reason, doubt_text, signal_remarks
from listenstick.messages.findings import runner_up_text
from listenstick.messages.machine import condition_reports
from listenstick.messages.verdict import explain, of_several_arrays
from listenstick.messages.words import CONDITIONS, PARTS, direction_text, if_it_rattles, spoken

__all__ = [
    "CONDITIONS",
    "NOTHING_HEARD",
    "PARTS",
    "also_heard",
    "changes",
    "condition_reports",
    "direction_text",
    "doubt_reason",
    "doubt_text",
    "explain",
    "heard_before",
    "if_it_rattles",
    "named_before",
    "not_lasted",
    "not_settled",
    "of_several_arrays",
    "progress_text",
    "rise_text",
    "runner_up_text",
    "signal_remarks",
    "spoken",
    "with_no_history",
    "with_progress",
]
