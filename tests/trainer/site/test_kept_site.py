"""A site folder of version 1 opens in every later release."""

import shutil

from doorface.bundle.rules import Rules
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol.recovered import read_recovered
from doorface_trainer.site.confirmed import read_confirmed
from doorface_trainer.site.folder import Site
from doorface_trainer.site.people import members
from doorface_trainer.site.removing import revoked_people
from doorface_trainer.site.settings import read_settings
from drawn import KEPT, kept


def test_the_kept_site_opens_whole(tmp_path):
    site, bundle = Site.open(shutil.copytree(KEPT.parent / "site-1", tmp_path / "site")), kept()
    assert (read_settings(site).name, read_settings(site).profile) == ("home", "gupta")
    assert [door.name for door in site.hosts().listed] == list(read_confirmed(site)) == ["porch"]
    assert [(each.person.name, each.is_everywhere) for each in revoked_people(site)] == [("cleo", True)]
    assert {each.person.name: each.rules for each in members(site)} == {
        "Ben": Rules(until="2027-01-10"),
        "anna": Rules(),
    }
    profile, stored = load_profile(bundle.profile, bundle.models), {each.person.id: each for each in bundle.residents}
    for member in members(site):
        recovered = read_recovered(member.folder.recovered, member.person, profile).recovered
        assert (recovered.manifold.means == stored[member.person.id].manifold.means).all()
