"""When a person may be authenticated, and the `person.toml` that says so. See `docs/hours.md`."""

import json
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from pathlib import Path

import msgspec

from doorface.bundle.hours import parse_hours
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.text_files import read_toml
from doorface.files.validation import validated

RULES_FILE = "person.toml"
MAX_HOURS = 50

_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?")


class RulesError(DoorfaceError, ValueError):
    """Also a ValueError, which msgspec reports as a fault in the data."""


class Rules(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Every time is on the door's wall clock, so the rules follow daylight saving. Empty rules are false."""

    start: str | None = msgspec.field(default=None, name="from")
    """An ISO date, or a date and time."""
    until: str | None = None
    """A date includes that whole day."""
    hours: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "start", _normal_moment(self.start, "from"))
        msgspec.structs.force_setattr(self, "until", _normal_moment(self.until, "until"))
        msgspec.structs.force_setattr(self, "hours", tuple(" ".join(entry.split()) for entry in self.hours))
        if self.start and self.has_expired(datetime.fromisoformat(self.start)):
            raise RulesError(f"until ({self.until}) must be later than from ({self.start})")
        if len(self.hours) > MAX_HOURS:
            raise RulesError(f"the hours have more than the limit of {MAX_HOURS} entries")
        try:
            for entry in self.hours:
                parse_hours(entry)
        except ValueError as error:
            raise RulesError(str(error)) from None

    def __bool__(self) -> bool:
        return bool(self.start or self.until or self.hours)

    def allows(self, local: datetime) -> bool:
        """Only the wall clock's reading of `local` counts, not its time zone."""
        if self.has_expired(local) or (self.start and local.replace(tzinfo=None) < datetime.fromisoformat(self.start)):
            return False
        return not self.hours or any(period.contains(local) for entry in self.hours for period in parse_hours(entry))

    def has_expired(self, local: datetime) -> bool:
        if not self.until:
            return False
        whole_day = timedelta(days="T" not in self.until)
        return local.replace(tzinfo=None) - datetime.fromisoformat(self.until) >= whole_day

    def describe(self) -> str:
        dates = " ".join(f"{key} {moment.replace('T', ' ')}" for key, moment in self._dates())
        return ", ".join(filter(None, (dates, *self.hours))) or "at any time"

    def to_toml(self) -> str:
        lines = [f"{key} = {moment}" for key, moment in self._dates()]
        if self.hours:
            lines.append(f"hours = {json.dumps(self.hours, ensure_ascii=False)}")
        return "".join(f"{line}\n" for line in lines)

    def _dates(self) -> list[tuple[str, str]]:
        return [(key, moment) for key, moment in (("from", self.start), ("until", self.until)) if moment]


def read_rules(person_folder: Path) -> Rules:
    """Empty if the folder has no `person.toml`."""
    path = _rules_file(person_folder)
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
    return validated(values, Rules, f"the file {path}")


def write_rules(person_folder: Path, rules: Rules) -> None:
    """Empty rules remove the file."""
    path = _rules_file(person_folder) or person_folder / RULES_FILE
    if not rules:
        path.unlink(missing_ok=True)
        return
    with replacing(path) as draft:
        draft.write_text(rules.to_toml(), "utf-8")


def _rules_file(person_folder: Path) -> Path | None:
    """Editors add `.txt` and capitals. Overlooking such a file would let a guest in at any time."""
    found = sorted(
        path for path in person_folder.glob("[pP]*") if re.fullmatch(r"person(\.toml)+(\.txt)?", path.name.lower())
    )
    if len(found) > 1:
        raise DoorfaceError(f"{person_folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _normal_moment(text: str | None, key: str) -> str | None:
    if text is None:
        return None
    if form := _MOMENT.fullmatch(text.strip()):
        with suppress(ValueError):
            moment = datetime.fromisoformat(form[0])
            return moment.isoformat() if form[1] else form[0]
    raise RulesError(
        f"{key} must be a date such as 2027-01-08, or 2027-01-08 14:00:00 in the door's local time with no time zone,"
        f" not {ascii(text)[:60]}"
    )
