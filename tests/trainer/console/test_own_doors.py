"""The doors that the console runs: killed, hung, on a full disk, with a wrong address, and in a copy of the site."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from playwright.sync_api import expect

from box import family, is_alive, kill, processes, started
from broker import free_port
from browsing import Client, console_of, dialog, follow, press, sees
from door import eventually, rtsp_address, rtsp_camera
from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface.store.store import Store
from doorface_trainer.console.work.cameras import try_camera
from doorface_trainer.doors import supervisor
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.own_doors import (
    config_of,
    delete_door,
    own_doors,
    set_camera,
    set_pictures,
    set_second_camera,
)
from doorface_trainer.site.edits import edits
from doorface_trainer.site.folder import Site
from doorface_trainer.site.members import find_person, read_people
from doorface_trainer.site.people import add_person
from doorface_trainer.site.progress import quiet
from doorface_trainer.site.settings import create_site, read_settings
from enrolling import ANN, BOB, album
from sshd import train
from stores import fill, small_disk
from support import command, succeeded


@pytest.fixture
def site(tmp_path, visits):
    site = create_site(tmp_path / "site", "elm", "classic")
    for name, person in (("Ann", ANN), ("Bob", BOB)):
        album(site.people / name, person, 2)
    set_camera(site, "porch", Source.parse(str(visits)))
    succeeded(train("apply", "-C", site.folder))
    return site


def residents(site):
    (door,) = own_doors(site)
    return {each.person.name for each in Store(config_of(door).parent / "state").read().state.members.values()}


def shows(client, path, text):
    eventually(lambda: client.answers(path) and text in client.get(path).text, text)


def another_door(pid, earlier=None):
    (door,) = eventually(lambda: [each for each in processes(pid, "doorface run") if each != earlier], "a door")
    return door


def test_whatever_is_killed_comes_back_and_a_removal_is_not_lost(site):
    with started(site.folder, "--port", free_port()) as script:
        client = Client(script.stdout.readline().strip()).signed_in()
        kill([door := another_door(script.pid)])
        door = another_door(script.pid, door)
        shows(client, "/doors/porch", "2 people")

        # The link is held, so that the removal is in the log and not yet at the door.
        bob, links = find_person(site, "Bob"), processes(script.pid, "doorface sync")
        kill(links, signal.SIGSTOP)
        client.post(f"/people/{bob.id}/remove")
        eventually(lambda: site.log.read().is_removed(bob.id))
        assert residents(site) == {"Ann", "Bob"}
        kill([*processes(script.pid, "doorface-train console"), *links])
        eventually(lambda: not is_alive(door), "the end of the killed console's door")
        shows(client, "/doors/porch", "1 person")
        shows(client, "/doors", "1 of 1 working well")
        assert residents(site) == {"Ann"} and len(processes(script.pid, "doorface run")) == 1
        everything = family(script.pid)
    assert script.returncode == 0
    eventually(lambda: not any(map(is_alive, everything)), "the end of every process")


def test_a_hung_door_is_replaced_and_a_second_console_runs_no_second_door(site, monkeypatch):
    monkeypatch.setattr(supervisor, "WATCHDOG_S", 8)
    monkeypatch.setattr(supervisor, "STOP_TIMEOUT_S", 0.2)
    own = os.getpid()
    with console_of(site) as address, console_of(site):
        client = Client(address).signed_in()
        shows(client, "/doors", "1 of 1 working well")
        kill([door := another_door(own)], signal.SIGSTOP)
        eventually(lambda: not is_alive(door))
        another_door(own, door)
        folder = config_of(own_doors(site)[0]).parent
        assert client.post("/doors/porch/forget").status == 200
        assert not processes(own, "doorface run") and not folder.exists()


def test_a_door_is_deleted_only_after_its_links_have_ended_so_that_none_brings_its_faces_back(site):
    (door,) = own_doors(site)
    with ThreadPoolExecutor() as pool, closing(Contact(site, door)) as contact:
        contact.send()
        deletion = pool.submit(delete_door, site, door)
        wait([deletion], timeout=1)
        contact.send()
    deletion.result()
    assert not config_of(door).parent.exists()
    with pytest.raises(DoorfaceError):
        Contact(site, door).send()


def test_a_wrong_address_is_explained_and_its_password_stays_out_of_the_site(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    site, address = Site(tmp_path / "site"), f"rtsp://admin:s3cret@127.0.0.1:{free_port()}/s3cret"
    added = succeeded(train("add-door", "porch", "--camera", address, "-C", site.folder))
    assert "gives no picture: cannot open the camera" in added.stderr
    assert "there is no video" in train("add-door", "back", "--camera", "cam", "-C", site.folder).stderr
    with console_of(site) as console:
        shows(client := Client(console).signed_in(), "/doors/porch", "check that it is on, and its host and port")
        assert "s3cret" not in client.get("/doors/porch").text + added.stderr
        for way in ({"way": "pasted", "address": "/etc/passwd"}, {"way": "own /etc/passwd"}):
            assert client.post("/add-camera/try", way).status == 400
    assert not [path for path in site.folder.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another machine"))
    with console_of(Site(shutil.copytree(site.folder, tmp_path / "copy"))) as console:
        shows(Client(console).signed_in(), "/doors/porch", "Not on this computer")


def test_a_second_camera_is_added_shown_and_removed_and_its_password_stays_out_of_the_site(site, visits, visit):
    with rtsp_camera(port := free_port(), visits):
        page = visit(site)
        page.goto("/doors/porch")
        follow(page, "Add a second camera")
        page.get_by_label("An address that I paste").check()
        page.get_by_placeholder("rtsp://").fill(rtsp_address(port))
        press(page, "Test the camera")
        press(page, "Use this camera")
        expect(page.get_by_alt_text("The second camera's live picture")).to_be_visible()
        sees(page, f"rtsp://127.0.0.1:{port}")
        assert "s3cr" not in page.content()
        assert not [path for path in site.folder.rglob("*") if path.is_file() and b"s3cr" in path.read_bytes()]
    sees(page, "Second camera fault")
    with pytest.raises(DoorfaceError, match="same as the first"):
        set_second_camera(site, "porch", Source.parse(str(visits)))
    press(page, "Remove the second camera")
    press(dialog(page), "Remove")
    sees(page, "Add a second camera")
    assert "s3cr" not in config_of(own_doors(site)[0]).read_text()


def test_on_a_full_disk_the_door_runs_a_removal_reaches_it_and_an_upload_says_why_it_fails(site, tmp_path, monkeypatch):
    ann, bob, inside = find_person(site, "Ann"), find_person(site, "Bob"), tmp_path / "disk"
    with small_disk(inside, 32) as disk:
        shutil.copytree(site.folder, disk / "site")
        shutil.copytree(site.hosts().box, disk / "doorface" / site.hosts().box.name)
        monkeypatch.setenv("XDG_STATE_HOME", str(disk))
        enter = [
            "nsenter",
            "--mount",
            "--target",
            disk.parts[2],
            *(["--user", "--preserve-credentials"] * bool(os.geteuid())),
        ]
        with started("/", "-C", inside / "site", "--port", 0, prefix=enter, XDG_STATE_HOME=str(inside)) as script:
            client = Client(script.stdout.readline().strip()).signed_in()
            shows(client, "/doors/porch", "2 people")
            fill(disk)
            assert "the disk is full" in client.post(f"/people/{ann.id}/files?name=a.jpg", b"x" * 10**5).text
            client.post(f"/people/{bob.id}/remove")
            eventually(lambda: residents(site) == {"Ann"})
            shows(client, "/doors/porch", "1 person")


def test_the_console_loads_nothing_that_only_fitting_or_evaluation_needs():
    code = (
        "import importlib, pkgutil, sys, doorface_trainer as own\n"
        "for each in pkgutil.walk_packages(own.__path__, 'doorface_trainer.'):\n"
        "    if each.name.split('.')[1] in ('console', 'doors', 'site', 'enrol', 'networks'):\n"
        "        importlib.import_module(each.name)\n"
        "print(*sys.modules)"
    )
    loaded = set(succeeded(command("python", "-c", code)).stdout.split())
    assert "flask" in loaded and not {"sklearn", "skl2onnx", "matplotlib"} & loaded


def test_a_new_door_whose_camera_is_off_is_not_called_live_and_its_checks_name_no_config(tmp_path, visit):
    site = create_site(tmp_path / "site", profile="classic")
    set_camera(site, "porch", Source.parse(f"rtsp://127.0.0.1:{free_port()}/door"))
    ann, page = add_person(site, "Ann"), visit(site)
    page.goto("/doors/porch")
    sees(page, "It cannot see")
    press(page, "Run the checks")
    sees(page.locator("#checks"), "connect one under Doors, Hub and pictures")
    sees(page.locator("#checks"), "It knows nobody yet")
    expect(page.get_by_role("button", name="Record someone")).to_have_count(0)
    page.goto(f"/people/{ann.id}")
    expect(page.get_by_role("button", name="Stand at porch")).to_have_count(0)
    page.goto("/")
    sees(page, "No door is watching")
    sees(page, "Nothing new is coming from porch")


def test_the_hubs_page_asks_before_it_deletes_pictures_and_explains_a_web_address(tmp_path, visit):
    set_pictures(site := create_site(tmp_path / "site"), True)
    page = visit(site)
    page.goto("/hub")
    expect(page.locator("#pictures")).not_to_contain_text("sent to the hub")
    press(page, "Stop keeping pictures")
    sees(dialog(page), "deleted too")
    assert read_settings(site).pictures
    press(page, "Stop and delete")
    sees(page, "Neither kept nor sent.")
    press(page, "Connect a broker")
    dialog(page).get_by_label("Its address").fill("http://127.0.0.1:8123")
    press(page, "Test and save")
    sees(dialog(page), "not its web address")


def test_a_face_is_measured_before_the_face_models_are_downloaded(tmp_path, carl_visit, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    (trial,) = try_camera(tmp_path, [Source.parse(str(carl_visit))], quiet)
    assert trial.face_share


def test_other_face_models_wait_under_that_name(home):
    create_site(home.site.folder, profile="learned")
    assert list(map(str, edits(home.site, read_people(home.site).members))) == ["Change the face models"]
