"""Editing the hosts file."""

import pytest

from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts_editing import add_door


@pytest.mark.parametrize(
    "text",
    [
        '[doors.a]\nhost = "a"\n[doors.b]\nhost = "b"\n',
        'doors.a.host = "a"\ndoors.b.host = "b"\n',
        "[doors]\na = {}\nb = {}\n",
    ],
)
def test_a_door_is_added_however_the_others_are_written(tmp_path, text):
    (tmp_path / "doors.toml").write_text(text)
    add_door(Site.open(tmp_path), "c", "c")
    assert sorted((door.name, door.host) for door in Site.open(tmp_path).hosts().listed) == [
        (each, each) for each in "abc"
    ]
