"""The offers that need no site folder: a bundle, and the state before the last rollout."""

from collections.abc import Container, Mapping
from dataclasses import replace
from datetime import datetime

from doorface.access.log import Log
from doorface.access.permission import CLOCK_TOLERANCE
from doorface.access.proposal import Offer
from doorface.access.state import State, earlier_state, state_at
from doorface.bundle.manifest import FORMAT_VERSION, Listed, Manifest, names, parse_time
from doorface.errors import DoorfaceError
from doorface.files.names import STRANGERS


def check_bundle(state: State, manifest: Manifest, lacking: Container[str], now: datetime, force: bool) -> list[str]:
    """Refuses a bundle that a door in this state must not take. `lacking` are the files that it does not have.

    Returns the ids of the members whom the bundle withdraws: those whose face the door no longer has.
    """
    if (sent := state.sent) and not force:
        if manifest.site != sent.site:
            raise DoorfaceError(
                f"the bundle is for the site {manifest.site!r}, and this door belongs to {sent.site!r};"
                " --force installs it all the same"
            )
        # A bundle that a fast clock has dated must not hold up all later ones.
        if manifest.time < parse_time(sent.created) <= now + CLOCK_TOLERANCE:
            raise DoorfaceError(
                f"the bundle ({manifest.created}) is older than this door's ({sent.created});"
                " --force installs it all the same"
            )
    listed = {each.id for each in manifest.people}
    absent = [member for key, member in state.members.items() if key not in listed]
    if held := [member.person for member in absent if member.file not in lacking]:
        raise DoorfaceError(
            f"the bundle lacks {names(held)}, whom this door still holds; put them back, or revoke them first"
        )
    return [member.person.id for member in absent]


def rollback_offer(log: Log, door: str) -> Offer:
    """Offers the state before the last rollout, without anyone who has since been revoked or taken off the list."""
    state, earlier = state_at(log, door), earlier_state(log, door)
    if not earlier:
        raise DoorfaceError("there is no earlier bundle to return to")
    staying = {key: member for key, member in earlier.members.items() if key in state.members}
    manifest = manifest_of(replace(earlier, members=staying, time_zone=None))
    return Offer(manifest, withdrawn=state.members.keys() - staying.keys(), seen_rules={}, is_rollback=True)


def manifest_of(state: State) -> Manifest:
    """The state as a bundle would list it."""
    sent = state.sent
    assert sent
    models: Mapping[str, str] = sent.models | ({STRANGERS: state.strangers[-1]} if state.strangers else {})
    people = tuple(Listed(each.person.name, key, each.file, each.rules or None) for key, each in state.members.items())
    version = FORMAT_VERSION if any(each.rules for each in people) else 1
    return Manifest(version, sent.bundle, sent.site, sent.created, sent.profile, models, people, state.time_zone)
