"""Requests about a door's bundles and revocations."""

from typing import IO

import msgspec

from doorface.bundle.archive import Archive
from doorface.bundle.manifest import PERSON_ID
from doorface.errors import DoorfaceError
from doorface.files.zipped import zip_of
from doorface.service.sync.protocol import encode, typed
from doorface.service.sync.this_door import Handler, Request, ThisDoor
from doorface.store.state import LookAlikes, Revocation
from doorface.version import software_version
from doorface.vision.model.events import Person


class _Install(msgspec.Struct):
    people: list[str]
    force: bool
    revoked: dict[str, Revocation] = {}
    look_alikes: LookAlikes = {}


class _Revoke(msgspec.Struct):
    hashes: list[str] = []
    look_alikes: LookAlikes = {}


class _Rollback(msgspec.Struct):
    bundle: str


class _Export(msgspec.Struct):
    hashes: list[str]


def describe(door: ThisDoor, _request: Request, _body: IO[bytes]) -> bytes:
    state = door.store.state_file.read()
    intact = sorted(door.store.intact(state.hashes))
    return encode({"state": state.to_json(), "intact": intact, "software": software_version()})


def install(door: ThisDoor, request: Request, body: IO[bytes]) -> bytes:
    order = typed(request, _Install)
    for key, revocation in order.revoked.items():
        _person({"name": revocation.name, "id": key})
    archive = Archive(body, "that was sent")
    return _done(door, door.store.install(archive, order.people, order.force, order.look_alikes, order.revoked))


def rollback(door: ThisDoor, request: Request, _body: IO[bytes]) -> bytes:
    return encode({"done": door.store.roll_back(typed(request, _Rollback).bundle)})


def revoke(door: ThisDoor, request: Request, _body: IO[bytes]) -> bytes:
    order = typed(request, _Revoke)
    return _done(door, door.store.revoke(_person(request), order.hashes, order.look_alikes))


def reinstate(door: ThisDoor, request: Request, _body: IO[bytes]) -> bytes:
    return encode({"done": door.store.reinstate(_person(request))})


def repair(door: ThisDoor, _request: Request, _body: IO[bytes]) -> bytes:
    return encode({"done": door.store.repair()})


def export(door: ThisDoor, request: Request, _body: IO[bytes]) -> bytes:
    """Files of the door's bundles, by hash. A revoked person's is never among them, even if it could not be erased."""
    wanted = door.store.state_file.read().hashes.intersection(typed(request, _Export).hashes)
    return encode({}, zip_of({digest: content for digest in wanted if (content := door.store.content(digest))}))


def _done(door: ThisDoor, line: str) -> bytes:
    """With the state, whose revocations the workstation keeps for the day that the door dies."""
    state = door.store.state_file.read()
    # An order outlasts a reinstatement, and so tells the workstation that this door is no replacement.
    for key in state.revoked.keys() - state.orders.keys():
        door.store.suspend(key, "revoked")
    return encode({"done": line, "state": state.to_json()})


def _person(request: Request) -> Person:
    name, person_id = request.get("name"), request.get("id")
    if not (isinstance(name, str) and 0 < len(name) < 256 and PERSON_ID.fullmatch(str(person_id))):
        raise DoorfaceError("the request names no valid person")
    return Person(name, str(person_id))


VERBS: dict[str, Handler] = {
    each.__name__: each for each in (describe, install, rollback, revoke, reinstate, repair, export)
}
