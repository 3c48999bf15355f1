"""The installer and the units, under a running systemd. scripts/test-install boots the machine and runs this.

The default tests leave it out. The tests run in order, and each starts from what the one before left.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from broker import Subscriber, free_port, login_of, logins, mosquitto
from browsing import follow, go, press, sees
from door import eventually
from doorface.files.framing import frame, read_frame
from doorface.link.messages import GREETING, GetLog, read_greeting
from doorface.service.hub import NO_SECRET
from first_steps import add_carl, sees_carls_visit, use_camera
from machine import Machine
from support import succeeded

BOARD, ADDRESS = os.environ["DOORFACE_BOARD"], os.environ["DOORFACE_MACHINE"]
WORK = Path(os.environ["DOORFACE_WORK"])
CAMERA = "rtsp://admin:s3cr%40t@127.0.0.1:8554/stream1"
PASSWORD = "correct horse"
PYTHON = "/opt/doorface/current/bin/python"
CONSOLE, SITE = "doorface-console", "/var/lib/doorface-console/site"
FIRST_CONFIG = f"""# Written by the household
source = "{CAMERA}"
mqtt = "mqtt://127.0.0.1:1883"
mqtt_username = "porch"
sightings = true
discovery_prefix = "ha"
"""


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("broker"), free_port()
    with mosquitto(folder, port, logins(folder, "hub", "porch", "back")):
        yield port


@pytest.fixture
def hub(broker):
    with Subscriber(broker, login_of("hub")) as subscriber:
        yield subscriber


@pytest.fixture(scope="module")
def machine(camera, broker):
    with Machine(ADDRESS, WORK / "root", {8554: camera.port, 1883: broker}, WORK / "ssh").connected() as machine:
        yield machine


@pytest.fixture(autouse=True)
def journal(machine):
    """Shown with a failure. A traceback in it is one."""
    cursor = machine.attempt("journalctl -n0 --show-cursor").stdout.rpartition("cursor: ")[2]
    yield
    text = machine.run(f"journalctl --after-cursor '{cursor}' -u 'doorface*'")
    assert "Traceback" not in text


def installer(options="", version="new"):
    """As a user types it, in a checkout in a private home."""
    return f"cd /home/household/{version} && runuser -u household -- sudo scripts/install.sh --board {BOARD} {options}"


def kept_by(machine, door):
    return machine.run(f"cd /etc/{door} && sha256sum doorface.toml mqtt-password event-secret login/.ssh/*")


def next_name(hub, door):
    """Of the next person whom the door recognises."""
    hub.so_far()

    def name():
        event = json.loads(hub.until(f"doorface/{door}/event")[-1].payload)
        return event["event_type"] == "recognized" and event["person"]

    return eventually(name, "a named visit")


def qr_code_in(text):
    """Reads a code that is drawn in half blocks, light on dark."""
    lines = [line for line in text.splitlines() if "▀" in line or "█" in line]
    rows = [[each in light for each in line] for line in lines for light in ("▀█", "▄█")]
    picture = np.pad(np.array(rows[:-1], np.uint8) * 255, 4, constant_values=255)
    return cv2.QRCodeDetector().detectAndDecode(picture.repeat(6, 0).repeat(6, 1))[0]


def set_password(machine, visit, said):
    """Follows what the installer has said. Returns the page, signed in."""
    address = re.search(r"The console: (\S+)", said)[1]
    assert address.startswith(f"https://{ADDRESS}:8770/?key=") and qr_code_in(said) == address
    assert machine.show(CONSOLE, "ActiveState") == "active"
    machine.run(f"sudo -u {CONSOLE} doorface-train init {SITE} --weights /srv/weights")
    sees(visit(address.partition("?")[0], ignore_https_errors=True), "This console is locked")
    page = visit(address, ignore_https_errors=True)
    for label in ("Password", "The same again"):
        page.get_by_label(label).first.fill(PASSWORD)
    press(page, "Set the password")
    go(page, "People")
    sees(visit(address, ignore_https_errors=True), "Sign in to doorface")
    return page


def sign_in(visit):
    page = visit(f"https://{ADDRESS}:8770/", ignore_https_errors=True)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    return page


def connect_door(page, name):
    go(page, "Doors")
    follow(page, "Add a door")
    page.get_by_label("The door's name").fill(name)
    page.get_by_label("on the same computer").check()
    press(page, "Connect")
    follow(page, "Look at the door")


def assert_sandboxed(machine, unit):
    pid = machine.show(unit, "MainPID")
    status = machine.attempt(f"cat /proc/{pid}/status").stdout
    assert all(line in status for line in ("Seccomp:\t2", "NoNewPrivs:\t1", "CapBnd:\t0000000000000000"))
    assert machine.run(f"stat -c %U /proc/{pid}") == unit
    assert machine.run(f"findmnt --task {pid} --noheadings --output OPTIONS /").startswith("ro,")
    assert machine.run(f"cat /sys/fs/cgroup/system.slice/{unit}.service/memory.max").isdigit()


def assert_nothing_is_left(machine, but=""):
    assert machine.run("find /etc /opt /run /usr/local /var/cache /var/lib -name 'doorface*' -prune") == but
    assert "doorface" not in machine.run("cat /etc/passwd /etc/group; systemctl list-units --all -t service,socket")


def test_the_console_alone_leads_from_a_fresh_machine_to_a_named_visit(machine, visit, photos):
    page = set_password(machine, visit, machine.run(installer("--console")))
    assert machine.show("doorface", "LoadState") == "not-found"
    assert_sandboxed(machine, CONSOLE)
    go(page, "Visits")
    follow(page, "Add a camera")
    page.get_by_label("An address that I paste").check()
    page.get_by_label("The stream's address").fill(CAMERA)
    use_camera(page)
    add_carl(page, photos)
    sees_carls_visit(page)
    go(page, "Doors")
    follow(page, "Add a door")
    sees(page, "--ssh-key 'ssh-ed25519")


def test_the_console_and_its_own_door_come_back_after_a_reboot(machine, visit):
    machine.reboot()
    page = sign_in(visit)
    sees_carls_visit(page)
    expect(page.locator(".visit", has_text="Carl").nth(page.locator(".visit").count() + 1)).to_be_visible()


def test_a_purge_removes_the_console(machine):
    machine.run(installer("--purge"))
    assert_nothing_is_left(machine)


def test_the_release_names_a_visitor(machine, hub, people, tmp_path):
    """Its bundle is built by the release's own trainer."""
    released = {"PYTHONPATH": f"{WORK}/released/edge:{WORK}/released/trainer"}
    shutil.copytree(people / "carl", tmp_path / "people" / "Old Carl")
    shutil.copytree(people / "Olga Ö", tmp_path / "people" / "Olga")
    build = ["build", tmp_path / "people", "-o", tmp_path / "bundle", "--weights", WORK / "weights"]
    succeeded(subprocess.run([sys.executable, "-m", "doorface_trainer", *build], env=os.environ | released))
    machine.put("/srv/home.doorface", (tmp_path / "bundle").read_bytes())
    machine.put("/srv/first.toml", FIRST_CONFIG)
    machine.put("/srv/password", login_of("porch")[1])
    machine.put("/srv/technician.pub", (WORK / "technician.pub").read_bytes())
    options = "--config /srv/first.toml --password-file /srv/password --ssh-key /srv/technician.pub"
    machine.run(installer(options, "released"))
    machine.run("doorface install /srv/home.doorface && doorface revoke Olga")
    assert next_name(hub, "porch") == "Old Carl"
    eventually(lambda: machine.attempt("ls /var/lib/doorface/sightings/*.jpg").returncode == 0, "a sighting")


def test_an_upgrade_restarts_the_door_and_keeps_all_that_it_had(machine, hub):
    before, released = kept_by(machine, "doorface"), machine.run("readlink /opt/doorface/current")
    pictures = machine.run("sha256sum /var/lib/doorface/sightings/*.jpg")
    wheel = "--onnxruntime-wheel /srv/wheels/onnxruntime-1.20.1-*.whl" if BOARD == "jetson" else ""
    said = machine.run(installer(wheel))
    assert "doorface is active" in said and machine.run("cat /etc/doorface/event-secret") not in said
    program = machine.run("echo /opt/doorface/venv.*")
    assert program != released and program in machine.run(f"cat /proc/{machine.show('doorface', 'MainPID')}/cmdline")
    assert kept_by(machine, "doorface") == before
    machine.run("sha256sum --check", pictures.encode())
    assert "Olga" in machine.run("doorface info | grep revoked")
    assert next_name(hub, "porch") == "Old Carl"
    assert_sandboxed(machine, "doorface")
    if BOARD == "pi":
        assert "openblas" in machine.run("realpath /usr/lib/*/libblas.so.3")
        numpy, av = machine.run(f"{PYTHON} -c 'import av, numpy; print(numpy.__file__, av.__file__)'").split()
        assert numpy.startswith("/usr/lib/") and av.startswith("/opt/")
    elif BOARD == "jetson":
        assert machine.run("dpkg-query -Wf '${Version} ' nvidia-l4t-core nvidia-l4t-gstreamer") == "36.4.0 36.4.0"
        assert "onnxruntime 1.20.1" in machine.attempt("doorface check").stdout


def test_the_door_gets_credentials_that_its_user_cannot_read(machine):
    for name in ("mqtt-password", "event-secret"):
        assert "Permission denied" in machine.refuses(f"runuser -u doorface -- cat /etc/doorface/{name}")
    assert NO_SECRET not in machine.run("journalctl -u doorface")
    said = machine.attempt("doorface check").stdout
    assert all(re.search(rf"ok +{part}", said) for part in ("config", "runtime", "bundle", "camera", "broker")), said


def test_a_technicians_key_opens_a_link_and_nothing_else(machine):
    ssh = machine.ssh("doorface", WORK / "technician")
    with subprocess.Popen([*ssh, "doorface sync"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as link:
        link.stdin.write(GREETING + frame({"number": 0, "request": GetLog()}))
        read_greeting(link.stdout)
        assert read_frame(link.stdout)[0]["reply"]
    assert subprocess.run([*ssh, "id"], input=b"", capture_output=True).stdout == b""
    assert b"Permission denied" in subprocess.run(machine.ssh("doorface", WORK / "root"), capture_output=True).stderr


def test_the_watchdog_replaces_a_hung_door(machine, hub):
    assert machine.show("doorface", "NRestarts") == "0"
    machine.run("systemctl kill --kill-who=main --signal=STOP doorface")
    hub.until("doorface/porch/availability", b"offline")
    hub.until("doorface/porch/availability", b"online")
    assert "Watchdog timeout" in machine.run("journalctl -u doorface")
    assert machine.show("doorface", "NRestarts") == "1" and next_name(hub, "porch") == "Old Carl"


def test_a_refused_second_door_changes_nothing(machine):
    state = "echo /opt/doorface/venv.* /etc/doorface*; systemctl show --property MainPID doorface"
    before = machine.run(state)
    assert "needs a camera" in machine.refuses(installer("--door back"))
    assert "would share the id 'porch'" in machine.refuses(installer("--door porch --source /dev/video2"))
    assert machine.run(state) == before


def test_a_console_beside_the_door_takes_a_person_to_it(machine, visit, hub, photos):
    machine.run("doorface revoke 'Old Carl'")
    page = set_password(machine, visit, machine.run(installer("--console")))
    connect_door(page, "porch")
    go(page, "People")
    add_carl(page, photos, "porch")
    assert next_name(hub, "porch") == "Carl"
    sees_carls_visit(page)
    assert machine.run("stat -c '%U:%G %a' /run/doorface.link") == f"root:{CONSOLE} 660"


def test_a_second_door_is_added_at_a_terminal_and_kept_apart(machine, visit, hub):
    before = kept_by(machine, "doorface")
    machine.put("/srv/password", login_of("back")[1])
    machine.run("cp -a /etc/doorface /etc/doorface-backup")
    adding = installer(f"--door back --source {CAMERA} --password-file /srv/password --local-user household")
    said = machine.run(f"script -qec '{adding}' /dev/null", b"y\n")
    assert "Allow that?" in said and "doorface-back is active" in said and "?key=" not in said
    assert kept_by(machine, "doorface") == before
    assert machine.run("cat /etc/doorface/event-secret") != machine.run("cat /etc/doorface-back/event-secret")
    for path in ("/etc/doorface/doorface.toml", "/var/lib/doorface/", SITE):
        machine.refuses(f"runuser -u doorface-back -- test -r {path}")
    assert "none is installed" in machine.run("doorface info --door back")
    assert "its doors are porch, back" in machine.refuses("doorface info --door backup")
    assert_sandboxed(machine, "doorface-back")
    machine.run("runuser -u household -- sudo -n -u doorface-back /usr/local/bin/doorface sync", GREETING)

    page = sign_in(visit)
    connect_door(page, "back")
    press(page, "Send to back")
    assert next_name(hub, "back") == "Carl"
    expect(page.get_by_alt_text("The door's live picture")).not_to_have_js_property("naturalWidth", 0)
    press(page, "Run the checks")
    sees(page, "checks passed")


def test_all_comes_back_after_a_reboot_and_a_removal_reaches_both_doors(machine, visit, hub):
    machine.reboot()
    assert machine.run("systemctl is-system-running") == "running"
    assert next_name(hub, "porch") == next_name(hub, "back") == "Carl"
    page = sign_in(visit)
    go(page, "People")
    follow(page, "Carl")
    press(page, "Remove Carl")
    press(page, "Remove now")
    for door in ("porch", "back"):
        sees(page, f"{door}: erased")


def test_uninstalling_keeps_the_data_and_a_purge_leaves_nothing(machine):
    before = kept_by(machine, "doorface"), kept_by(machine, "doorface-back")
    machine.run(installer("--door back --uninstall"))
    assert machine.run(f"systemctl is-active doorface {CONSOLE} doorface.link.socket").split() == ["active"] * 3
    assert machine.show("doorface-back", "LoadState") == "not-found"
    machine.run(installer("--uninstall"))
    assert machine.run("find /opt /usr/local/bin /etc/systemd -name 'doorface*' ! -name '*.d'") == ""
    assert (kept_by(machine, "doorface"), kept_by(machine, "doorface-back")) == before
    machine.run(f"test -s {SITE}/site.toml")
    machine.run(installer("--purge"))
    assert_nothing_is_left(machine, but="/etc/doorface-backup")
