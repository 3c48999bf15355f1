"""What the door's own commands do to its store. Each returns a line that says what was done."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone

from doorface.access import changes
from doorface.access.entries import Entry, Revoked
from doorface.access.log import Log, find
from doorface.access.offers import check_bundle, rollback_offer
from doorface.access.orders import reinstatement, revocation
from doorface.access.proposal import Offer, Proposal, propose
from doorface.access.state import state_at
from doorface.bundle.archive import Archive
from doorface.bundle.manifest import Manifest, names
from doorface.errors import DoorfaceError
from doorface.files.folder_lock import locked_folder
from doorface.files.names import printable
from doorface.store.clock import forget_latest_time, own_time_zone
from doorface.store.erasing import tagged_id
from doorface.store.state_file import DamagedState
from doorface.store.store import Store
from doorface.store.stored import UNNAMED, Stored
from doorface.vision.model.events import Person


def find_person(stored: Stored, word: str) -> Person:
    return find(word, [each.person for each in stored.state.members.values()], stored.log.people(stored.door))


def bundle_entries(
    stored: Stored, manifest: Manifest, files: Mapping[str, bytes], store: Store | None = None, force: bool = False
) -> list[Entry]:
    """The entries that make the door run this bundle. A door that has been given a time zone keeps its own."""
    # It loads the code for faces, which a revocation does not need.
    from doorface.store.comparing import FileComparer

    manifest = replace(manifest, time_zone=None) if manifest.time_zone and own_time_zone() else manifest
    lacking = store.files.lacking(stored.state.files) if store else []
    offer = Offer(manifest, withdrawn=check_bundle(stored.state, manifest, lacking, datetime.now(timezone.utc), force))
    held: Callable[[str], bytes | None] = store.files.content if store else lambda _: None
    comparer = FileComparer(stored.log, manifest, lambda key: files.get(key) or held(key))
    return propose(stored.log, offer, [stored.door], comparer, has_consent=True).entries


def install(store: Store, archive: Archive, force: bool = False) -> str:
    from doorface.bundle.self_test import tested_profile

    before, manifest = store.read(), archive.manifest
    tested_profile(archive.unpack())
    entries = bundle_entries(before, manifest, files := archive.by_hash(), store, force)
    lacking = store.files.lacking(before.state.files)
    store.take(entries, files)
    verb = "installed" if entries else "repaired" if set(lacking) & set(manifest.files.values()) else "already had"
    after = store.read()
    return f"{verb} {manifest.id}: {changes.describe(after.log, before.state.without(lacking), after.state, manifest)}"


def roll_back(store: Store, has_consent: bool) -> tuple[str, Proposal]:
    """Returns to the state before the last rollout. Without consent, it skips changes that let more in."""
    from doorface.store.comparing import FileComparer

    before = store.read()
    offer = rollback_offer(before.log, before.door)
    if store.files.lacking(offer.manifest.files.values()):
        raise DoorfaceError(f"the earlier bundle, {offer.manifest.id}, is damaged")
    comparer = FileComparer(before.log, offer.manifest, store.files.content)
    proposal = propose(before.log, offer, [before.door], comparer, has_consent)
    store.take(proposal.entries)
    after = store.read()
    if after.state.sent == before.state.sent:
        return "left as it is", proposal
    return f"rolled back to {offer.manifest.id}: {changes.describe(after.log, before.state, after.state)}", proposal


def revoke(store: Store, word: str) -> str:
    """Raises if something cannot be erased. The person is revoked all the same."""
    stored = store.read()
    person = find_person(stored, word)
    entry = revocation(stored.log, person.id, [stored.door])
    for path, cause in store.take([entry]).items():
        if tagged_id(path) == person.id or path.name in entry.files:
            raise DoorfaceError(
                f"revoked {names([person])}, but cannot erase {printable(str(path))}: {cause}; delete it with sudo"
            )
    return f"revoked and erased {names([person])}"


def reinstate(store: Store, word: str) -> str:
    stored = store.read()
    person = find_person(stored, word)
    store.take([reinstatement(stored.log, person.id, [stored.door])])
    member = store.read().state.members.get(person.id)
    is_back = member and not store.files.lacking([member.file])
    return f"reinstated {names([person])}" + ("" if is_back else ", who is back with the next push or install")


def repair(store: Store, archive: Archive | None = None) -> str:
    """Replaces a damaged state by its spare copy. Failing that, it starts again from a bundle.

    A revocation erases a person's file, so only those whose file is still here are known not to be revoked.
    Everyone else in the bundle counts as revoked, until they are reinstated.
    """
    with suppress(DamagedState):
        store.read()
        if forget_latest_time(store.folder):
            return "the door now believes its clock, although it has seen a later time"
        return "the state is not damaged, so nothing was changed"
    with locked_folder(store.folder):
        if spare := store.state_file.read_spare():
            store.state_file.reset(spare)
            return f"restored the state from its spare copy; revoked: {_revoked(spare)}"
        if not archive:
            raise DoorfaceError(
                "the state's spare copy is lost too; run `doorface repair BUNDLE` with the bundle last installed"
            )
        gone = [each.id for each in archive.manifest.people if store.files.lacking([each.sha256])]
        revocations = (Revoked(subject=key, doors=(UNNAMED,)) for key in gone)
        store.state_file.reset(
            Stored(log=Log([*bundle_entries(Stored(), archive.manifest, archive.by_hash()), *revocations]))
        )
    done = install(store, archive)
    advice = ". This door did not hold them; `doorface reinstate` any who belong here, and install again"
    return done + advice * bool(gone)


def _revoked(stored: Stored) -> str:
    state = state_at(stored.log, stored.door)
    return names(person for person in stored.log.people(stored.door) if person.id in state.revoked)
