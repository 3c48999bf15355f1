"""Planning, sending and taking back. They share one job, so that two windows cannot cross."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from doorface.access.entries import Learned, Unlearned
from doorface.access.log import digest_of
from doorface.errors import DoorfaceError
from doorface_trainer.console.work.jobs import Job, Jobs
from doorface_trainer.console.work.models import require_models
from doorface_trainer.console.work.monitor import Monitor
from doorface_trainer.doors.outcomes import DoorResult
from doorface_trainer.doors.plan import Plan, plan_rollback, plan_site
from doorface_trainer.doors.rollout import roll_out
from doorface_trainer.site.edits import strangers_signature
from doorface_trainer.site.folder import Site
from doorface_trainer.site.members import Member, read_people
from doorface_trainer.site.progress import Progress
from doorface_trainer.site.settings import read_settings

SHOWN_S = 3600
_KEY = ("rollout",)


@dataclass(frozen=True)
class Sent:
    results: list[DoorResult]
    held_back: Sequence[str]
    """The doubts that a rollback left as they are."""


@dataclass
class _Basis:
    """What a plan was made from, or what a rollout left."""

    people: object
    rest: object = None


class Rollout:
    def __init__(
        self, site: Site, jobs: Jobs, monitor: Monitor, reading: threading.Lock, on_sent: Callable[[], None]
    ) -> None:
        self._site, self._jobs, self._monitor, self._reading, self._on_sent = site, jobs, monitor, reading, on_sent
        self._planning: Job[Plan] | None = None
        self._sending: Job[Sent] | None = None
        self._left: _Basis | None = None

    @property
    def running(self) -> Job[Any] | None:
        job = self._jobs.get(*_KEY)
        return job if job and job.is_running else None

    def picture_of(self, person_id: str) -> bytes | None:
        """The face that the last plan would enrol."""
        plan = self._planning.result if self._planning else None
        enrolments = plan.site_offer.outcome.enrolments if plan and plan.site_offer else []
        return next((each.picture for each in enrolments if each.person.id == person_id), None)

    def planned(self, members: Sequence[Member]) -> Job[Plan] | None:
        """The finished planning, unless the folder or the log has changed since."""
        job = self._planning
        return job if job and not job.is_running and job.subject == self._basis(members) else None

    def sent(self, members: Sequence[Member]) -> Job[Sent] | None:
        """The last rollout or rollback, until its results could be taken for those of a later change."""
        job = self._sending
        return (
            job if job and not job.is_running and job.age_s < SHOWN_S and self._left == self._basis(members) else None
        )

    def forget_plan(self) -> None:
        self._planning = None

    def plan(self) -> None:
        basis = self._basis(read_people(self._site).members)

        def work(progress: Progress) -> Plan:
            try:
                require_models(self._site)
                with self._reading:
                    plan = plan_site(self._monitor.fleet(progress))
                # It compares faces, which a page must not wait for.
                _ = plan.doors
                return plan
            finally:
                # Planning catches up with the doors, and fills in the settings.
                with suppress(DoorfaceError):
                    basis.rest = self._basis([]).rest

        if not self.running:
            self._planning = self._jobs.start(_KEY, "Working out the plan", work, basis)

    def send(self, plan_id: str, canary_s: int | None) -> None:
        """Sends the plan that the user saw, and refuses if it has changed since."""
        job = self.planned(read_people(self._site).members)
        if not job or job.id != plan_id or not (plan := job.result):
            raise DoorfaceError("something has changed since this plan was made; please look at the new one")

        def work(progress: Progress) -> Sent:
            plan.fleet.progress = progress
            return Sent(roll_out(plan, canary_s), ())

        self._change("Sending the changes", "on", work)

    def roll_back(self, bundle_id: str) -> None:
        """Rolls back that bundle, without letting more in. Naming it keeps a second click from going back twice."""

        def work(progress: Progress) -> Sent:
            plan = replace(plan_rollback(self._monitor.fleet(progress), bundle_id), has_consent=False)
            return Sent(roll_out(plan), plan.proposal.doubts)

        self._change("Going back", "back", work)

    def _change(self, title: str, way: str, work: Callable[[Progress], Sent]) -> None:
        def change(progress: Progress) -> Sent:
            try:
                return work(progress)
            finally:
                self._on_sent()
                self._left = self._basis(read_people(self._site).members)

        self._sending, self._planning = self._jobs.start(_KEY, title, change, way), None

    def _basis(self, members: Sequence[Member]) -> _Basis:
        site = self._site
        doors = [(door, door.people, bool(self._monitor.news(door).report)) for door in site.hosts().listed]
        people = [(each.person.name, each.pictures, each.rules, each.rules_problem) for each in members]
        # Learning goes on by itself, and changes nothing that a plan depends on.
        decided = digest_of(each.id for each in site.log.read().entries if not isinstance(each, Learned | Unlearned))
        return _Basis(people, (strangers_signature(site), read_settings(site), doors, decided))
