"""The page's password: made by chance, shown once, and kept only as a hash."""

import secrets

from werkzeug.security import check_password_hash, generate_password_hash

_SIGNS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that a label lets one mistake for another
_GROUPS, _IN_A_GROUP = 4, 4  # 79 bits
_METHOD = "pbkdf2:sha256:600000"  # scrypt would take a fifth of the monitor's memory


def new_password() -> tuple[str, str]:
    """As the label shows it, and its hash."""
    groups = ("".join(secrets.choice(_SIGNS) for _ in range(_IN_A_GROUP)) for _ in range(_GROUPS))
    password = "-".join(groups)
    return password, generate_password_hash(_bare(password), _METHOD)


def matches(typed: str, password_hash: str) -> bool:
    return check_password_hash(password_hash, _bare(typed))


def _bare(password: str) -> str:
    """A phone's keyboard adds capitals and spaces, and has several kinds of dash."""
    return "".join(filter(str.isalnum, password.lower()))
