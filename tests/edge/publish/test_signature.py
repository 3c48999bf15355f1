"""The signature of `authenticated`, and the secret's file."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.errors import DoorfaceError
from doorface.publish.signature import SIGNED_KEYS, Signer, load_signer
from support import CHECKOUT, program

SECRET = "0123456789abcdef" * 4
EVENT = dict.fromkeys(SIGNED_KEYS, "x")


def test_the_documented_example_is_what_the_door_and_the_documented_commands_compute():
    section = (CHECKOUT / "docs" / "reference" / "mqtt.md").read_text().split("### The signature")[1]
    event = json.loads(re.search(r"```json\n(.*?)```", section, re.S)[1])
    script = re.search(r"```sh\n(.*?)```", section, re.S)[1]
    assert Signer(SECRET).sign(event) == event["signature"]
    assert subprocess.check_output([program("bash"), "-c", script], text=True).strip() == event["signature"]


def test_the_secret_and_every_signed_key_change_the_signature():
    events = [EVENT, *(EVENT | {key: "y"} for key in ("event_type", "device", "person", "person_id", "time"))]
    assert len({Signer(secret).sign(event) for secret in (SECRET, SECRET[:-1]) for event in events}) == 12


@given(st.text(), st.text(), st.text("\n|, \0:é", min_size=1))
def test_text_cannot_move_from_one_value_to_the_next(person, person_id, moved):
    first = EVENT | {"person": person + moved, "person_id": person_id}
    second = EVENT | {"person": person, "person_id": moved + person_id}
    assert Signer(SECRET).sign(first) != Signer(SECRET).sign(second)


def test_a_secret_saved_on_windows_is_the_same_and_an_empty_one_is_none(tmp_path):
    (tmp_path / "secret").write_text(f" {SECRET}\n\n", encoding="utf-8-sig", newline="\r\n")
    signer = load_signer(tmp_path / "secret")
    assert signer == Signer(SECRET) and SECRET not in repr(signer)
    (tmp_path / "secret").write_text("\n")
    assert load_signer(tmp_path / "secret") is None


@pytest.mark.parametrize("text", [SECRET[:31], f'"{SECRET}"', f"{SECRET}\n{SECRET}", SECRET * 5])
def test_a_weak_or_damaged_secret_is_refused_and_not_shown(tmp_path, text):
    (tmp_path / "secret").write_text(text)
    with pytest.raises(DoorfaceError, match="32 to 256") as refusal:
        load_signer(tmp_path / "secret")
    assert SECRET[:8] not in str(refusal.value)
