"""Planning, sending and taking back. They share one job, so that two windows cannot cross."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from doorface.errors import DoorfaceError
from doorface_trainer.console.work.jobs import Job, Jobs
from doorface_trainer.console.work.models import require_models
from doorface_trainer.site.apply import SitePlan, apply_plan, finish_removals, plan_site, roll_back_site
from doorface_trainer.site.confirmed import read_confirmed
from doorface_trainer.site.folder import Site
from doorface_trainer.site.pending import Inputs, current_inputs
from doorface_trainer.site.people import members
from doorface_trainer.site.removing import revoked_people
from doorface_trainer.sync.outcomes import DoorResult
from doorface_trainer.sync.remote import Progress

SHOWN_S = 3600
_KEY = ("rollout",)


@dataclass
class _Basis:
    """What a plan was made from."""

    folder: object
    doors: object = None


class Rollout:
    def __init__(self, site: Site, jobs: Jobs, reading: threading.Lock, on_sent: Callable[[], None]) -> None:
        self._site, self._jobs, self._reading, self._on_sent = site, jobs, reading, on_sent
        self._planning: Job[SitePlan] | None = None
        self._sending: Job[list[DoorResult]] | None = None
        self._sent_inputs: Inputs | None = None

    @property
    def running(self) -> Job[Any] | None:
        job = self._jobs.get(*_KEY)
        return job if job and job.is_running else None

    def picture_of(self, person_id: str) -> bytes | None:
        """The face that the last plan would enrol."""
        plan = self._planning.result if self._planning else None
        enrolments = plan.outcome.enrolments if plan else []
        return next((each.picture for each in enrolments if each.person.id == person_id), None)

    def planned(self, inputs: Inputs) -> Job[SitePlan] | None:
        """The finished planning, unless the folder or a door has changed since."""
        job = self._planning
        is_current = job and not job.is_running and job.subject == _Basis(self._folder(inputs), self._doors())
        return job if is_current else None

    def sent(self, inputs: Inputs) -> Job[list[DoorResult]] | None:
        """The last rollout or rollback, until its results could be taken for those of a later change."""
        job = self._sending
        return job if job and not job.is_running and job.age_s < SHOWN_S and inputs == self._sent_inputs else None

    def forget_plan(self) -> None:
        self._planning = None

    def plan(self) -> None:
        basis = _Basis(self._folder(self._inputs()))

        def work(progress: Progress) -> SitePlan:
            try:
                finish_removals(self._site, progress)
                require_models(self._site)
                with self._reading:
                    return plan_site(self._site, progress=progress)
            finally:
                basis.doors = self._doors()

        if not self.running:
            self._planning = self._jobs.start(_KEY, "Working out the plan", work, basis)

    def send(self, plan_id: str, canary_s: int | None) -> None:
        """Only the plan that the user saw goes out."""
        job = self.planned(self._inputs())
        if not job or job.id != plan_id or not (plan := job.result):
            raise DoorfaceError("something has changed since this plan was made; please look at the new one")
        self._change("Sending the changes", "on", lambda progress: apply_plan(self._site, plan, canary_s, progress))

    def roll_back(self, bundle_id: str) -> None:
        """Names the bundle, so that a second click cannot go back twice."""
        self._change("Going back", "back", lambda progress: roll_back_site(self._site, bundle_id, progress=progress))

    def _change(self, title: str, way: str, work: Callable[[Progress], list[DoorResult]]) -> None:
        def change(progress: Progress) -> list[DoorResult]:
            try:
                return work(progress)
            finally:
                self._on_sent()

        inputs = self._inputs()
        self._sending = self._jobs.start(_KEY, title, change, way)
        self._sent_inputs, self._planning = inputs, None

    def _inputs(self) -> Inputs:
        return current_inputs(self._site, members(self._site))

    def _folder(self, inputs: Inputs) -> object:
        return inputs, list(self._site.hosts().listed), [each.person for each in revoked_people(self._site)]

    def _doors(self) -> object:
        return {name: each.bundle for name, each in read_confirmed(self._site).items() if each.bundle}
