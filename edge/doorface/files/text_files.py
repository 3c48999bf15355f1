"""Small text files that people edit, on any system."""

import re
import sys
from pathlib import Path
from typing import Any, TypeVar

from doorface.errors import DoorfaceError
from doorface.files.validation import DecodeHook, validated

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 2**20
# The first pattern that the faulty line matches gives the hint.
_HINTS = {
    "\r": "its lines end in a bare CR; save it with Unix or Windows line endings",
    "[\u2018-\u201f\u00ab\u00bb]": 'it has curly quotes, as a word processor types them; use straight ones: "',
    "[\u00a0\u2000-\u200b\u202f\u3000\ufeff]": "it has a no-break or invisible space; type the line again",
    r"=\s*(?!true|false)(?i:true|false|yes|no|on|off)\s*(#|$)": "write true or false, in small letters (not True)",
    r'"[^"]*\\': "a path with backslashes needs 'single quotes'",
    r"=\s*\d{1,4}([-/.])\d{1,2}\1\d{1,4}(\s|T|$)": "write a date as 2027-01-08, or with a time as 2027-01-08 14:00:00",
    r"""^([^=]*=)?[\s\[]*(?!true\b|false\b)[^\s"'\[\]{=][^="']*$""": ('text needs quotes, as in key = "text"'),
}
_MAX_LINE = 500

T = TypeVar("T")


def read_text(path: Path, subject: str) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise DoorfaceError(f"{subject} {path} is larger than the limit of 1 MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        hint = "; try again with sudo" if isinstance(error, PermissionError) else ""
        raise DoorfaceError(f"cannot read {subject} {path}: {error.strerror}{hint}") from error
    except UnicodeError:
        raise DoorfaceError(f"{subject} {path} is not UTF-8 text; save it as UTF-8") from None


def read_toml(path: Path, subject: str) -> dict[str, Any]:
    """`subject` names the file in messages, as in "the hosts file"."""
    text = read_text(path, subject)
    try:
        return dict(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise DoorfaceError(f"{subject} {path} is not valid TOML: {error}{_hint(text, str(error))}") from error


def read_toml_as(path: Path, subject: str, kind: type[T], dec_hook: DecodeHook | None = None) -> T:
    """Reads a TOML file into a msgspec type. See `validated` for the messages."""
    return validated(read_toml(path, subject), kind, f"{subject} {path}", dec_hook)


def _hint(text: str, complaint: str) -> str:
    """The likely cause of a syntax error. It never quotes the line, which may hold a password."""
    if complaint.startswith("Cannot "):
        return "; a key or a [section] may stand only once"
    place = re.search(r"at line (\d+)", complaint)
    line = text.split("\n")[int(place[1]) - 1 if place else -1].strip(" \t\r")[:_MAX_LINE]
    return next((f"; {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, line)), "")
