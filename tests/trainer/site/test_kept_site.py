"""A site folder of version 1 opens in every later release."""

import shutil

from doorface.access.state import state_at
from doorface.bundle.rules import Rules
from doorface.vision.profiles import load_profile
from doorface_trainer.doors.standing import read_standing
from doorface_trainer.enrol.recovered import read_recovered
from doorface_trainer.site.folder import Site
from doorface_trainer.site.members import read_people
from doorface_trainer.site.settings import read_settings
from drawn import KEPT, kept


def test_the_kept_site_opens_whole(tmp_path):
    site, bundle = Site.open(shutil.copytree(KEPT.parent / "site-1", tmp_path / "site")), kept()
    assert (read_settings(site).name, read_settings(site).profile) == ("home", "gupta")
    assert ([door.name for door in site.hosts().listed], read_standing(site, "porch").machine) == (
        ["porch"],
        "74f4373ea84fd854",
    )
    assert state_at(site.log.read(), "a new door").revoked == ("cleo",)
    assert {each.person.name: each.rules for each in read_people(site).members} == {
        "Ben": Rules(until="2027-01-10"),
        "anna": Rules(),
    }
    profile, stored = load_profile(bundle.profile, bundle.models), {each.person.id: each for each in bundle.residents}
    for member in read_people(site).members:
        recovered = read_recovered(member.folder.recovered, member.person, profile).recovered
        assert (recovered.manifold.means == stored[member.person.id].manifold.means).all()
