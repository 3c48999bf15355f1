"""What one door reports lets nobody more in at another, until the owner accepts it."""

import random
import re
import shutil

import pytest
from msgspec.structs import replace

from browsing import Client, console_of
from door import eventually
from doorface.access import entries as kinds
from doorface.access.log import Log
from doorface.access.relay import held_back
from doorface.access.state import state_at
from doorface.bundle.rules import Rules
from doorface_trainer.site.members import find_person
from households import FUTURE, PAST, Household, put_face

ANN, BEN, EVE = range(3)


@pytest.fixture
def home(doors):
    return Household(doors, "porch", "back", Ann=ANN, Ben=BEN)


def while_back_is_away(home, *words, site):
    home.doors.away.add("back")
    home.run(*words, site=site)
    home.doors.away.clear()


def test_a_face_from_one_door_reaches_another_only_with_consent_and_revocations_go_meanwhile(home):
    copy = home.copy()
    put_face(copy / "people" / "Eve", EVE)
    while_back_is_away(home, "apply", site=copy)
    while_back_is_away(home, "revoke", "Ben", site=copy)
    assert "wait for consent" in home.run("status").stdout
    assert (home.lets_in("porch"), home.lets_in("back")) == ({ANN: "Ann", EVE: "Eve"}, {ANN: "Ann"})
    refused = home.run("apply")
    assert refused.returncode and "PASSES ON to back what came from porch: Added Eve" in refused.stderr
    assert "adds Eve" not in refused.stdout and EVE not in home.lets_in("back")
    home.must("apply", "--yes")
    assert EVE in home.lets_in("back")
    assert "wait for consent" not in home.run("status").stdout


def test_hours_from_one_door_reach_another_unasked_only_if_they_are_narrower(home):
    copy = home.copy()
    for rules in (PAST, FUTURE):
        home.rules("Ann", rules, copy)
        while_back_is_away(home, "apply", "--keep-expired", site=copy)
        home.run("status")
        assert ANN not in home.lets_in("back")
    assert ANN in home.lets_in("porch")


def test_a_door_can_neither_pass_an_entry_off_as_the_sites_nor_accept_it(home):
    home.must("revoke", "Ben")
    store, ben = home.doors.store("porch"), find_person(home.doors.site, "Ben").id
    back_in = kinds.Reinstated(subject=ben, doors=("back",), seen=tuple(store.read().log.ids), heard_from="back")
    key = kinds.Keyed(subject="SHA256:key", doors=("back",), key="ssh-ed25519 AAAA")
    store.take([back_in, key, kinds.Accepted(entries=(back_in.id, key.id))])
    home.run("status")
    assert back_in.id in home.doors.site.log.read().ids
    assert not {back_in.id, key.id} & home.doors.store("back").read().log.ids


def test_a_push_does_not_pass_on_a_face_that_differs_from_its_own(home, tmp_path):
    bundle, copy = shutil.copy(home.doors.site.bundle, tmp_path), home.copy()
    put_face(copy / "people" / "Ann", EVE)
    while_back_is_away(home, "apply", "--yes", site=copy)
    home.run("status")
    assert home.run("push", bundle, "back", "--force").returncode
    assert EVE in home.lets_in("porch") and EVE not in home.lets_in("back")


def test_the_console_holds_it_back_too_and_its_plan_asks(home):
    copy = home.copy()
    put_face(copy / "people" / "Eve", EVE)
    while_back_is_away(home, "apply", site=copy)
    with console_of(home.doors.site) as address:
        client = Client(address).signed_in()
        eventually(lambda: "Working out the plan" in client.get("/changes").text)
        client.post("/changes/plan")
        plan = eventually(lambda: re.search(r'name="plan" value="(\w+)"', client.get("/changes").text))[1]
        assert "PASSES ON to back" in client.get("/changes").text and EVE not in home.lets_in("back")
        client.post("/changes/send", {"plan": plan})
        eventually(lambda: EVE in home.lets_in("back"))


def random_entry(chance, log, models, is_honest=False):
    person, file = chance.choice("abc"), chance.choice("0123") * 64
    entry = chance.choice(
        [
            kinds.Enrolled(subject=person, file=chance.choice((file, file, None)), models=models, origin=file),
            kinds.Scheduled(subject=person, rules=Rules(until=chance.choice((None, "2030-01-01", "2040-01-01")))),
            kinds.Learned(subject=person, face=file, file="f" * 64),
            kinds.Revoked(subject=person, is_expired=True),
            kinds.Suspended(subject=person, order=next(iter(log.ids))),
            kinds.Reinstated(subject=person),
            kinds.Resembles(subject=person, margins={chance.choice("abc"): chance.random()}),
            kinds.Assigned(people=chance.choice((None, tuple(chance.sample("abc", 2))))),
            kinds.Marked(file=file),
            kinds.Zoned(time_zone=chance.choice(("UTC", "Asia/Tokyo"))),
        ]
    )
    # A forged one may claim to have seen itself, or an entry that is yet to come.
    ids = [f"{number:016x}" for number in range(20)]
    seen = tuple(key for key in dict.fromkeys([*log.ids, *([] if is_honest else ids)]) if chance.random() < 0.4)
    return replace(entry, id=ids[len(log.entries)], seen=seen)


def test_whatever_a_door_reports_lets_nobody_more_in_at_another():
    sent = kinds.Sent(bundle="0" * 12, site="elm", created="2027-01-01T00:00:00+00:00", profile="gupta", models={})
    first = [sent, kinds.Assigned(), *(kinds.Scheduled(subject=each) for each in "abc")]
    first += [kinds.Enrolled(subject=each, file=each * 64, models=sent.models_id) for each in "abc"]
    for seed in range(1000):
        chance, theirs = random.Random(seed), Log(first)
        for _ in range(6):
            theirs = theirs.merged([random_entry(chance, theirs, sent.models_id, is_honest=True)])
        ours = theirs
        for _ in range(6):
            ours = ours.merged([replace(random_entry(chance, ours, sent.models_id), heard_from="porch")])
        held = held_back(ours, theirs, "back")
        before, after = state_at(theirs, "back"), state_at(Log(e for e in ours.entries if e not in held), "back")
        assert after.time_zone == before.time_zone and set(after.strangers) >= set(before.strangers), seed
        for key, new in after.members.items():
            old = before.members.get(key)
            assert old and new.rules.is_within(old.rules) and (new.file, new.learned) == (old.file, old.learned), seed
            assert new.margin >= old.margin and new.is_suspended >= old.is_suspended, seed
