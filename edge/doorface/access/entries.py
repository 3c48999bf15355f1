"""The entries of the log, one class for each kind of decision. See `docs/reference/log.md`."""

import re
import secrets
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from typing import Annotated, Any, ClassVar, TypeVar

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from doorface.bundle.manifest import BundleId, ModelName, PersonId, Sha256, Text, parse_time, sha256
from doorface.bundle.rules import Rules
from doorface.files.names import author

_ANONYMOUS = re.compile(r"x-[0-9a-f]{16}")

EntryId = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]


def new_id() -> str:
    return secrets.token_hex(8)


def derived_id(*parts: object) -> str:
    """An id that every copy works out alike, for an entry that each of them makes from the same source."""
    return sha256(ascii(parts).encode())[:16]


def anonymous(person_id: str) -> str:
    """The id under which a removed person stays in the log, since their own may spell their name."""
    return person_id if _ANONYMOUS.fullmatch(person_id) else f"x-{derived_id(person_id)}"


def models_id(profile: str, hashes: Mapping[str, str]) -> str:
    return derived_id(profile, sorted(hashes.items()))


def _now() -> datetime:
    return datetime.now(timezone.utc).replace(microsecond=0)


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind", tag=str.lower):
    """One decision about one fact. A fact is a topic with a subject, such as the rules of one person."""

    topic: ClassVar[str]

    id: EntryId = field(default_factory=new_id)
    time: Annotated[datetime, Meta(tz=True)] = field(default_factory=_now)
    """By the author's clock. It never decides who may enter."""
    by: Text = field(default_factory=author)
    subject: Annotated[str, Meta(max_length=255)] = ""
    doors: tuple[Text, ...] = ()
    """Where it applies. With none, at every door of the site, also those that are added later."""
    seen: tuple[EntryId, ...] = ()
    """The entries about the same fact that its author had seen. It overrides those, and no others."""
    bundle: BundleId | None = None
    """The rollout that it was part of."""
    is_rollback: bool = False
    heard_from: Text | None = None
    """In a site's copy: the door that it came from, unless it was made there. The site sets it, never the door."""

    def with_ids(self: "E", change: Callable[[str], str]) -> "E":
        """Applies `change` to every person's id in it."""
        return self


E = TypeVar("E", bound=Entry)


class PersonEntry(Entry, frozen=True, kw_only=True):
    subject: PersonId

    def with_ids(self: E, change: Callable[[str], str]) -> E:
        return replace(self, subject=change(self.subject))


class Named(PersonEntry, frozen=True, kw_only=True):
    topic = "name"
    name: Text | None = None
    """None once the person has been removed."""


class Enrolled(PersonEntry, frozen=True, kw_only=True):
    topic = "face"
    file: Sha256 | None = None
    """None takes the face off the doors, as a rollback does to someone whom the rollout had added."""
    models: str = ""
    """The `Sent.models_id` that the file suits."""
    origin: str = ""
    """Equal for files that show the same face."""


class Learned(PersonEntry, frozen=True, kw_only=True):
    """Adds poses from visits to an enrolled face. It counts only where that face does, so it admits nobody itself."""

    topic = "learned"
    face: Sha256
    """The `Enrolled.file` that it adds to."""
    file: Sha256 | None = None
    """That face with the further poses, or None for the face alone."""
    pictures: tuple[EntryId, ...] = ()
    """The keys of the sightings that it was made from."""


class Unlearned(PersonEntry, frozen=True, kw_only=True):
    """Final: no `Learned` entry that lists one of these pictures counts."""

    topic = "unlearned"
    pictures: tuple[EntryId, ...]


class Learning(Entry, frozen=True, kw_only=True):
    """Whether the site learns from visits."""

    topic = "learning"
    is_on: bool


class Scheduled(PersonEntry, frozen=True, kw_only=True):
    topic = "rules"
    rules: Rules = field(default_factory=Rules)


class Revoked(PersonEntry, frozen=True, kw_only=True):
    topic = "entry"
    is_expired: bool = False
    """The cause is that a guest's stay has ended, so new dates lift it."""
    files: tuple[Sha256, ...] = ()
    """The files of their face. A copy of their folder under another name would give one of these again."""


class Suspended(PersonEntry, frozen=True, kw_only=True):
    """A door's record of a message from the broker. It keeps the person out, and erases nothing."""

    topic = "entry"
    order: str
    """Tells one message from another. If it is the id of a revocation, that takes over once the door has it."""


class Reinstated(PersonEntry, frozen=True, kw_only=True):
    topic = "entry"


class Removed(PersonEntry, frozen=True, kw_only=True):
    """Final: nothing overrides it."""

    topic = "removal"


class Resembles(PersonEntry, frozen=True, kw_only=True):
    """Whom the subject would be taken for while they are absent from a door."""

    topic = "look-alikes"
    margins: dict[PersonId, Annotated[float, Meta(ge=0, le=2)]] = {}
    """How far to raise each one's threshold, as a share of the way to 1. That holds in any profile."""

    def with_ids(self, change: Callable[[str], str]) -> "Resembles":
        margins = {change(key): margin for key, margin in self.margins.items()}
        return replace(self, subject=change(self.subject), margins=margins)


class Sent(Entry, frozen=True, kw_only=True):
    """A rollout, with the models that it brought."""

    topic = "models"
    bundle: BundleId
    site: Text
    created: Text
    profile: Text
    models: dict[ModelName, Sha256]

    def __post_init__(self) -> None:
        parse_time(self.created)

    @property
    def models_id(self) -> str:
        return models_id(self.profile, self.models)


class Marked(Entry, frozen=True, kw_only=True):
    """The faces of marked strangers."""

    topic = "strangers"
    file: Sha256 | None = None


class Zoned(Entry, frozen=True, kw_only=True):
    """The time zone of all dates and hours."""

    topic = "time zone"
    time_zone: Text


class Assigned(Entry, frozen=True, kw_only=True):
    """A door's list of people. A door gets the site's faces and models only once it has such an entry."""

    topic = "people"
    people: tuple[PersonId, ...] | None = None
    """None is everyone."""

    def with_ids(self, change: Callable[[str], str]) -> "Assigned":
        return replace(self, people=self.people and tuple(map(change, self.people)))


class Adjusted(Entry, frozen=True, kw_only=True):
    """One of the picture's settings at a door. The subject is its key in the config."""

    topic = "setting"
    value: Any = None
    replaces: Any = None
    """What the config said."""
    is_dropped: bool = False
    """The config has been edited since, and counts again."""


class Keyed(Entry, frozen=True, kw_only=True):
    """A colleague's ssh key. The subject is its fingerprint."""

    topic = "key"
    key: Annotated[str, Meta(max_length=5000)] | None = None
    """None takes the key away."""


class Forgotten(PersonEntry, frozen=True, kw_only=True):
    """Erases the subject's visits up to the entry's time."""

    topic = "visits"


class Cleared(Entry, frozen=True, kw_only=True):
    """Erases all visits up to the entry's time."""

    topic = "visits"


class Accepted(Entry, frozen=True, kw_only=True):
    """Consent to pass on entries that came from a door. It counts only in the copy of the site that made it."""

    topic = "acceptance"
    entries: tuple[EntryId, ...]


AnyEntry = (
    Named | Enrolled | Scheduled | Revoked | Suspended | Reinstated | Removed | Resembles
    | Sent | Marked | Zoned | Assigned | Adjusted | Keyed | Forgotten | Cleared
    | Learned | Unlearned | Learning | Accepted
)  # fmt: skip
