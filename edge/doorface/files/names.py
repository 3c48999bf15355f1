"""Rules for names: of doors, of people, and of whoever makes a decision."""

import getpass
import re
import socket
import unicodedata
from contextlib import suppress
from contextvars import ContextVar
from functools import cache

from doorface.errors import DoorfaceError

STRANGERS = "strangers.npz"
"""The name of the marked strangers' file among a bundle's models."""
ACTING_USER: ContextVar[str | None] = ContextVar("acting_user", default=None)
"""Whom the console acts for, where a hub has told it."""


def parse_device_id(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text):
        raise DoorfaceError(f"the device id {text!r} must be 1 to 64 ASCII letters, digits, '_' or '-'")
    return text


def author() -> str:
    """Who makes a decision, for the log."""
    return printable(ACTING_USER.get() or _own_user())[:255]


@cache
def _own_user() -> str:
    user = "someone"
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    return f"{user}@{socket.gethostname()}"


def normal_name(name: str) -> str:
    """The one spelling in which a name is stored and published. macOS and Linux spell accents differently."""
    return unicodedata.normalize("NFC", name.strip())


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing or Unicode form."""
    return unicodedata.normalize("NFC", " ".join(unicodedata.normalize("NFD", name).casefold().split()))


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") else each for each in text
    )
