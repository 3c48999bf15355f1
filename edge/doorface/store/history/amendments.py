"""What has become known since visits were written: people's present names, and the owner's corrections."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import msgspec

from doorface.store.history.database import History
from doorface.store.history.query import Filter, people_in
from doorface.store.history.visit import Visit
from doorface.vision.model.events import Person


@dataclass(frozen=True)
class Amendments:
    """Every page and export goes through these, so that all of them show the same rows in the same words."""

    names: Mapping[str, str]
    """By id. Someone who has been removed goes by the last name in the history."""
    corrections: Mapping[str, str | None]
    """By `Visit.picture`, the id of whom the owner says it shows, or None for a stranger."""

    @classmethod
    def of(
        cls, history: History, present: Iterable[Person], corrections: Mapping[str, str | None] | None = None
    ) -> "Amendments":
        return cls({each.id: each.name for each in (*people_in(history), *present)}, corrections or {})

    def renamed(self, visit: Visit) -> Visit:
        name = self.names.get(visit.person_id or "", visit.person)
        return visit if name == visit.person else msgspec.structs.replace(visit, person=name)

    def correction(self, visit: Visit) -> str | None:
        if visit.picture not in self.corrections:
            return None
        key = self.corrections[visit.picture]
        return f"You said: this is {self.names.get(key, key)}." if key else "You said: a stranger."

    def widened(self, wanted: Filter) -> Filter:
        """A person's visits include those that were corrected to them."""
        return replace(wanted, corrected=[name for name, key in self.corrections.items() if key in wanted.people])
