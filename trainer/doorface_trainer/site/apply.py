"""Brings the doors into line with the site folder: build, plan, push. Also takes the last rollout back."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person
from doorface_trainer.enrol.outcome import Outcome
from doorface_trainer.site.adopting import adopt_settings
from doorface_trainer.site.building import build_site
from doorface_trainer.site.confirmed import ask_doors, note_states, read_confirmed
from doorface_trainer.site.door_configs import back_up
from doorface_trainer.site.folder import Site
from doorface_trainer.site.people import members
from doorface_trainer.site.removing import last_bundle, revoked_people
from doorface_trainer.site.settings import read_settings
from doorface_trainer.sync.outcomes import DoorResult
from doorface_trainer.sync.plan import Plan, plan_push
from doorface_trainer.sync.push import roll_back, roll_out
from doorface_trainer.sync.remote import Progress, at_each, quiet
from doorface_trainer.sync.removal import Removal, repeat_revocation
from doorface_trainer.sync.revocations import changing_revocations, read_revocations


@dataclass(frozen=True)
class SitePlan:
    push: Plan
    outcome: Outcome
    """What the build made of each person's files."""
    returning: Sequence[Person]
    """Guests who were erased, and have new dates."""


def finish_removals(site: Site, progress: Progress = quiet) -> list[Removal]:
    """Tells the doors that have not confirmed a removal. It needs no build, so nothing in the folder can hold it up."""
    returning = {person.id for person in _returning(site)}
    removals: list[Removal] = []
    for each in revoked_people(site):
        # A door that is away is waited for only once.
        away = {result.door.name for removal in removals for result in removal.results if not result.is_ok}
        if (waiting := [name for name in each.waiting if name not in away]) and each.person.id not in returning:
            removals.append(repeat_revocation(each.person, site.hosts(waiting), progress))
    return removals


def plan_site(site: Site, chosen: Sequence[str] = (), force: bool = False, progress: Progress = quiet) -> SitePlan:
    """Builds the bundle, and asks the doors, or the chosen ones, what it would change. No door is changed."""
    with site.applying():
        hosts, settings = site.hosts(chosen), read_settings(site)
        if not settings.name or not settings.profile:
            states, failed = ask_doors(site, list(hosts.doors), progress)
            if not failed or any(state.current for state in states.values()):
                adopt_settings(site, [state.current for state in states.values() if state.current])
        record, returning = read_revocations(hosts), _returning(site)
        for person in returning:
            record.order_reinstatement(person, site.hosts())
        for renew in (False, True):
            archive, outcome = build_site(site, progress, renew)
            plan = plan_push(archive, hosts, force, progress, record)
            # An unchanged bundle keeps its date, which a door that was given another since then would refuse.
            if not any(each.current and each.current.time > archive.manifest.time for each in plan.states.values()):
                break
        note_states(site, plan.states)
    return SitePlan(plan, outcome, returning)


def apply_plan(
    site: Site, plan: SitePlan, canary_s: float | None = None, progress: Progress = quiet
) -> list[DoorResult]:
    """The caller has the user's consent if `plan.push.needs_consent`. Afterwards each door is backed up here."""
    with site.applying():
        built, doors = last_bundle(site), plan.push.hosts.doors
        if (
            not built
            or built.manifest != plan.push.archive.manifest
            or list(site.hosts().listed) != plan.push.hosts.listed
        ):
            raise DoorfaceError("the site has changed since this plan was made; plan again")
        hosts = site.hosts()
        with changing_revocations(hosts) as record:
            for person in plan.returning:
                if person.id in record.people and record.people[person.id].is_expired_guest:
                    record.order_reinstatement(person, hosts)
        results = roll_out(plan.push, canary_s, progress)
        answering = [door for door in doors if door in plan.push.states]
        ask_doors(site, [door for door in answering if door in plan.push.doors and not plan.push.doors[door].is_done])
        listed = [door for door in answering if door.is_listed]
        at_each(listed, lambda door: back_up(site, door), "Backing up", progress)
    return results


def roll_back_site(
    site: Site, bundle_id: str | None = None, chosen: Sequence[str] = (), progress: Progress = quiet
) -> list[DoorResult]:
    """Returns the doors that run a bundle, by default the one last rolled out, to the one before.

    The folder stays as it is, so its changes are pending again. Nobody who was revoked comes back.
    """
    with site.applying():
        results = roll_back(bundle_id or last_rolled_out(site), site.hosts(chosen), progress)
        ask_doors(site, [each.door for each in results if each.is_ok])
    return results


def last_rolled_out(site: Site) -> str:
    """The id of the newest bundle that a door has confirmed."""
    noted = [(each.created, each.bundle) for each in read_confirmed(site).values() if each.created and each.bundle]
    if not noted:
        raise DoorfaceError("no door has confirmed a bundle to this folder; name the bundle to take back")
    return max(noted)[1]


def _returning(site: Site) -> list[Person]:
    """A fault in the people's folders brings nobody back."""
    with suppress(DoorfaceError):
        return [member.person for member in members(site) if member.is_returning]
    return []
