"""The label for the monitor's case: the page's address, as text and QR code, and its password."""

from dataclasses import dataclass, field

import segno

_HALVES = " ▄▀█"  # a character is two modules high, which makes them square
# From the 256-colour cube, since a terminal's theme changes the first sixteen.
_BLACK_ON_WHITE, _RESET = "\x1b[38;5;16;48;5;231m", "\x1b[0m"


@dataclass(frozen=True)
class Label:
    address: str
    password: str = field(repr=False)

    def text(self, *, terminal: bool) -> str:
        """The code's ink is its dark modules, as on paper. A terminal is told both colours."""
        code = _qr_code(self.address)
        if terminal:
            code = [f"{_BLACK_ON_WHITE}{line}{_RESET}" for line in code]
        facts = f"Address:  {self.address}", f"Password: {self.password}"
        return "\n".join(["", "listenstick bearing monitor", *code, *facts, ""])


def _qr_code(text: str) -> list[str]:
    rows = [list(row) for row in segno.make_qr(text, error="m").matrix_iter()]
    rows.append([0] * len(rows[0]))  # their count is odd
    return [
        "".join(_HALVES[2 * upper + lower] for upper, lower in zip(*pair, strict=True))
        for pair in zip(rows[::2], rows[1::2], strict=True)
    ]
