"""Small text files that people edit, on any system."""

import sys
from pathlib import Path
from typing import Any

from doorface.errors import DoorfaceError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 2**20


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
    try:
        return dict(tomllib.loads(read_text(path, subject)))
    except (ValueError, RecursionError) as error:
        hint = "; a path with backslashes needs 'single quotes'" if "\\" in str(error) or "hex" in str(error) else ""
        raise DoorfaceError(f"{subject} {path} is not valid TOML: {error}{hint}") from error
