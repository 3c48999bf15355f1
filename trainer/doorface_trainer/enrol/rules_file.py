"""`person.toml`, which gives a person's dates and hours. See `docs/reference/hours.md`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, time
from pathlib import Path

from doorface.bundle.hours import check_unambiguous
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.files.text_files import read_text, read_toml
from doorface.files.validation import validated

RULES_FILE = "person.toml"
# Editors add `.txt` and capitals.
_NAME = re.compile(r"person(\.toml)+(\.txt)?", re.IGNORECASE)
_BACKUP = re.compile(rf"{_NAME.pattern}(~|\.bak|\.orig|\.old)", re.IGNORECASE)
_RULE = re.compile(r"^\W*(from|until|hours)\W*=", re.IGNORECASE | re.MULTILINE)


def read_rules(path: Path | None) -> Rules:
    """Empty for None, which is a folder without the file."""
    if not path:
        return Rules()
    values = {
        key: value.isoformat() if isinstance(value, date | time) else value
        for key, value in read_toml(path, "the file").items()
    }
    if isinstance(values.get("hours"), str):
        values["hours"] = [values["hours"]]
    if values.get("hours") == []:
        raise DoorfaceError(f"in the file {path}, hours is empty; to allow any time of day, remove the line")
    for key in ("from", "until"):
        if isinstance(values.get(key), int | float):
            values[key] = str(values[key])
    return checked(validated(values, Rules, f"the file {path}"), f"in the file {path}, ")


def checked(rules: Rules, place: str = "") -> Rules:
    """Refuses hours, as someone has typed them, that could be read in two ways."""
    try:
        for entry in rules.hours:
            check_unambiguous(entry)
    except ValueError as error:
        raise DoorfaceError(f"{place}{error}") from None
    return rules


def is_rules_file(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def strays(files: Iterable[Path], has_rules_file: bool) -> list[Path]:
    """The files that were probably meant as a `person.toml`. Overlooking one would let a guest in at any time."""
    return [file for file in files if _holds_rules(file) and not (has_rules_file and _BACKUP.fullmatch(file.name))]


def _holds_rules(file: Path) -> bool:
    name = file.name.lower()
    if ".toml" in name or re.fullmatch(r"persons?(\.(?!json|xmp|aae)\w+)?", name):
        return True
    with suppress(DoorfaceError):
        return file.is_file() and bool(_RULE.search(read_text(file, "the file")))
    return False
