"""The product's sentences as the page says them: with its buttons, and no flag, key or command.

It changes only what is shown. The history and `/status.json` keep the commands' words.
"""

import re
from functools import lru_cache

from listenstick.config.table import Table

_ELSEWHERE = "tell whoever installed the monitor"
# In this order. A clause that still names a flag, a key or a command afterwards is for a shell.
_PHRASES = {
    r"--machine-type, or machine_type in the config": "the machine's type under Set up",
    r"with --vanes": "under Set up",
    r"give its --vanes or learn a baseline": "give its vanes under Set up",
    r",? or (give a recording|measure the speed and give) --rpm-measured": "",
    r"If both are sure, learn a baseline": "If both are sure, bring the sensor closer",
    r" If the speed given is sure, add --rpm-measured\.": "",
    r"(with|run) `listenstick alarm replaced`": "with the button “Replaced”",
    r"press the button or with the button": "press",
    r"with `listenstick alarm false`": "with the button “False alarm”",
    r"or run `listenstick alarm acknowledge`": "or “Acknowledge”",
    r"run `sudo listenstick setup --listen`": "record its level under Set up",
    r"run `sudo listenstick setup --(rpm|bearing|name)[^`]*`": "give that under Set up",
    r"run `sudo listenstick setup`(?=[.;]|$)": "check the ring under Set up",
    r"see `listenstick doctor`": "run the checks under Set up",
    r"See `listenstick doctor`": "Run the checks under Set up",
    r" \(`[^)]*\)": "",
    r"teach it with `listenstick learn --add`": "have whoever installed the monitor teach it",
    r"give it a baseline from `listenstick learn`": "record its level again under Set up",
    r"; see `listenstick status`": "",
    r"see with `listenstick status`": "see below",
    r"(in|to) the config as a bearing": "as a bearing under Set up",
    r"its direction in the config": "its direction under Set up",
    r"(is not|which is not) in the config": r"\1 set up",
    r"Given in the config": "Taught to the monitor when it was installed",
    r"the config has no \[gpio\] pins": "no lamps or relay are set up",
    r"; the config takes \w+( and \w+)?": "",
    r", or list it in the config's bearing_table": "",
    r", or a \[\[bearing\]\] in the config for each": ", and add a bearing for the other",
    r"\[\[bearing\]\] ": "bearing ",
    r"check rpm and ratio": "check the speed and the ratio",
    r"; give --rpm\b": "; give the speed under Set up",
    r"(, or )?record it, and use listenstick diagnose": "",
    r" as --rpm\b": "",
    r"^--rpm ": "The speed ",
    r"(^|(?<=: ))--(geometry|orders|direction) ": r"The \2 ",
    r"not described; --bearing.*": "not described; its number lets the part be named",
    r"(^|(?<=\. ))(The )?\[(mqtt|modbus|page|notify)\]( output)?": r"The \3 output",
}
_KEYS = {key for table in Table.__subclasses__() for key in table.__struct_fields__ if "_" in key}
_FOR_A_SHELL = re.compile(
    rf"(?<![\w-])--[a-z]|`|\[\[?[a-z]+\]|\b(config(?!\.\w)|{'|'.join(_KEYS)})\b"
)
_QUOTED = re.compile(r"""(?<!\w)('[^']*'|"[^"]*")(?!\w)""")  # a user's own words, as repr() gives


@lru_cache(maxsize=256)
def for_fitters(text: str) -> str:
    for pattern, phrase in _PHRASES.items():
        text = re.sub(pattern, phrase, text)
    return re.sub(r"(?:[^.;'\"]|[.;](?! |$)|'[^']*'(?!\w)|['\"])+", _clause, text)


def _clause(found: re.Match[str]) -> str:
    if not _FOR_A_SHELL.search(_QUOTED.sub("", clause := found[0])):
        return clause
    words = clause.lstrip()
    starts = not found.string[: found.start()].endswith(";")
    return clause.removesuffix(words) + (_ELSEWHERE.capitalize() if starts else _ELSEWHERE)
