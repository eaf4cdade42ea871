"""What a CSV file needs so that a spreadsheet shows it as it is."""

ENCODING = "utf-8-sig"  # without the mark, Excel takes it for a local code page


def inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula, marked as text."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
