"""The console in a browser, against real daemons, sshd and mosquitto."""

import shlex
from unittest.mock import Mock

import pytest
from playwright.sync_api import expect

from broker import free_port
from browsing import PHONE, daemon, dialog, follow, go, press, sees
from doorface.service.installed import KEYS_FILE, key_line
from doorface.store.store import Store
from doorface_trainer.console.pages import changes
from doorface_trainer.networks.weights import WeightsUnavailableError
from doorface_trainer.site.folder import Site
from doorface_trainer.site.settings import create_site
from enrolling import ANN, album
from sshd import Site as SshSite
from sshd import sshd
from support import BIN


@pytest.fixture
def network(tmp_path):
    for name in ("sshd", "site"):
        (tmp_path / name).mkdir()
    with sshd(tmp_path / "sshd") as server:
        yield SshSite(tmp_path / "site", server)


def residents(state):
    return {each.person.name for each in Store(state).read().state.members.values()}


def test_an_empty_folder_leads_to_a_first_recognised_visit(network, visit, people, visits, tmp_path, monkeypatch):
    download = Mock(side_effect=WeightsUnavailableError("cannot download"))
    monkeypatch.setattr("doorface_trainer.networks.profile_models.pretrained_models", download)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    (tmp_path / "sshd" / "doorface.toml").write_text("device_id = 'porch'")
    state = network.add("porch", tmp_path / "porch")
    network.write()
    # All that the folder holds is how ssh reaches the test's own server, whose key it does not know yet.
    (network.folder / "doors.toml").write_text("ssh_config = 'ssh_config'\n")
    (tmp_path / "sshd" / "known_hosts").write_text("")
    (tmp_path / "sshd" / KEYS_FILE).write_text("")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "notes.txt").write_text("not a picture")
    (tmp_path / "broken.jpg").write_text("not a picture")
    page = visit(Site(network.folder), viewport=PHONE, has_touch=True, is_mobile=True)

    press(page, "Add someone")
    dialog(page).get_by_label("Name").fill("Carl")
    press(page, "Continue")
    page.get_by_label("Take a video").set_input_files(people / "carl" / "clip.mp4")
    sees(page, "This computer needs the face models")
    download.assert_not_called()
    press(page, "Download them")
    sees(page, "The download failed.")
    press(page, "Use the built-in models")
    page.get_by_label("Choose files").set_input_files([tmp_path / "notes.txt", tmp_path / "broken.jpg"])
    sees(page, "notes.txt is not a photo or a video")
    sees(page.locator("#files li", has_text="clip.mp4"), "Used")
    sees(page.locator("#files li", has_text="broken.jpg"), "damaged or is not a photo")
    press(page, "Delete broken.jpg")
    press(dialog(page), "Delete")
    expect(page.locator("#files li")).to_have_count(1)

    with daemon("porch", state, visits, sightings=True):
        go(page, "Doors")
        follow(page, "Add a door")
        own_key = shlex.split(page.locator("#install pre").inner_text())[-1]
        page.get_by_label("The door's name").fill("porch")
        page.get_by_label("Its address").fill("porch.test")
        press(page, "Connect")
        sees(page, "SHA256:")
        assert not Site(network.folder).hosts().listed
        press(page, "They match")
        sees(page, "It does not accept this console's key.")
        (tmp_path / "sshd" / KEYS_FILE).write_text(key_line(own_key, str(BIN / "doorface")))
        press(page, "Connect")
        follow(page, "Look at the door")
        press(page, "Send to porch")
        sees(page, "1 person")
        go(page, "Visits")
        expect(page.locator(".visit:has(img)", has_text="Carl").first).to_contain_text("Recognised")
        expect(page.locator("#first-steps")).to_have_count(0)


def test_a_site_with_a_broker_and_a_door_offline(network, visit, port, people, long_visit, monkeypatch):
    monkeypatch.setattr(changes, "CANARY_CHOICES_S", (1, 2))
    front, back = network.add("front"), network.add("back")
    network.add("shed")
    network.settings["mqtt"], network.ssh_options["shed"] = f"mqtt://127.0.0.1:{port}", f"Port {free_port()}"
    network.write()
    site = create_site(network.folder, "elm", "classic")
    (site.people / "Carl").symlink_to(people / "carl")
    album(site.people / "Ann", ANN, 2)
    with daemon("front", front, long_visit, port=port), daemon("back", back, long_visit, port=port) as second:
        page = visit(site)
        go(page, "Doors")
        for name, word in (("front", "Knows nobody yet"), ("back", "Knows nobody yet"), ("shed", "Cannot be reached")):
            sees(page.locator(f"#door-{name}"), word)

        go(page, "Changes")
        page.get_by_label("Try one door first").check()
        press(page, "Send to 2 doors")
        sees(page, "2 of 3 doors confirmed")
        sees(page, "It was watched, and stayed well.")
        sees(page, "Bring shed into line")
        assert residents(front) == residents(back) == {"Ann", "Carl"}

        go(page, "Visits")
        sees(page, "Nothing new is coming from shed")
        for name in ("front", "back"):
            expect(page.locator(".visit", has_text="Carl").filter(has_text=name).first).to_be_visible()

        go(page, "People")
        follow(page, "Ann")
        sees(page, "Not at shed")
        press(page, "Remove Ann")
        press(page, "Remove now")
        for text in ("front: erased", "back: erased", "shed: not confirmed"):
            sees(page, text)
        assert residents(front) == {"Carl"}

        go(page, "Doors")
        second.stop()
        expect(page.locator("#door-back .chip.bad")).to_be_visible()
