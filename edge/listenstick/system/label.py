"""The label for the monitor's case: the page's address, as text and QR code, and its password."""

from dataclasses import dataclass, field

import segno

from listenstick.config.outputs import PageConfig, ip_address

_HALVES = " ▄▀█"  # a character is two modules high, which makes them square
# From the 256-colour cube, since a terminal's theme changes the first sixteen.
_BLACK_ON_WHITE, _RESET = "\x1b[38;5;16;48;5;231m", "\x1b[0m"
_HTTP_PORT = 80


def page_address(page: PageConfig, host_name: str) -> str:
    """By name, unless the page listens on one address: the name could lead to another."""
    host, address = f"{host_name}.local", ip_address(page.listen)
    if address and not address.is_unspecified:
        host = f"[{address}]" if address.version == 6 else str(address)
    return f"http://{host}/" if page.port == _HTTP_PORT else f"http://{host}:{page.port}/"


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
