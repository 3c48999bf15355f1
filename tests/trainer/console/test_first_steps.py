"""From an empty folder to a named visit, with one command and a browser, on a real RTSP server."""

import json
import os

from box import processes, started
from broker import Subscriber, free_port, login_of, logins, mosquitto
from browsing import PHONE, Client, dialog, follow, go, press, sees
from door import eventually
from doorface_trainer.site.folder import Site
from doorface_trainer.site.settings import read_settings
from first_steps import add_carl, sees_carls_visit, use_camera
from ingress import PEER, PREFIX, TOKEN, USER, ingress
from mediamtx import PASSWORD


def test_a_household_gets_from_an_empty_folder_to_a_named_visit(folder, camera, photos, weights, visit, tmp_path):
    port = free_port()
    with started(folder, "--port", 0, "--weights", weights, TZ="UTC") as script:
        page = visit(script.stdout.readline().strip(), viewport=PHONE, timezone_id="Asia/Tokyo")
        follow(page, "Add a camera")
        page.get_by_label("whose make and address I know").check()
        page.get_by_role("combobox", name="Make").select_option("tapo")
        page.get_by_label("Its address").fill(f"127.0.0.1:{camera.port}")
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill("wrong")
        press(page, "Test the camera")
        sees(page, "refuses the login")
        assert not Site(folder).hosts().listed
        page.get_by_label("Password").fill(PASSWORD)
        use_camera(page)
        (worker,) = processes(script.pid, "enrol.background")
        assert os.getpriority(os.PRIO_PROCESS, worker) > os.getpriority(os.PRIO_PROCESS, script.pid)

        with mosquitto(tmp_path, port, logins(tmp_path, "house")), Subscriber(port, login_of("house")) as hub:
            follow(page, "Connect a broker")
            press(page, "Connect a broker")
            dialog(page).get_by_label("Its address").fill(f"127.0.0.1:{port}")
            press(dialog(page), "Test and save")
            sees(dialog(page), "check the user name and password")
            for label, value in zip(("User name", "Password"), login_of("house"), strict=True):
                dialog(page).get_by_label(label).fill(value)
            press(dialog(page), "Test and save")
            sees(page, "front-door is connected")
            go(page, "Visits")
            add_carl(page, photos)
            sees_carls_visit(page)
            eventually(lambda: json.loads(hub.until("doorface/front-door/event")[-1].payload)["person"] == "Carl")
        go(page, "Doors")
        follow(page, "front-door")
        sees(page, "384 × 314")  # noqa: RUF001
        doors = processes(script.pid, "doorface run")
    assert len(doors) == 1 and not processes(doors[0], "doorface run")
    assert read_settings(Site(folder)).time_zone == "Asia/Tokyo"
    secrets = (b"s3cr", login_of("house")[1].encode())
    files = [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size < 10**6]
    assert not [path for path in files if any(each in path.read_bytes() for each in secrets)]


def test_the_same_works_as_an_app_behind_ingress(folder, camera, photos, weights, visit, tmp_path, port):
    own_port, large = free_port(), tmp_path / "large.mp4"
    large.write_bytes(os.urandom(10**6) * 100)
    (tmp_path / "hub").mkdir()
    options = ("--port", own_port, "--weights", weights, "--ingress", PEER, "--listen", "127.0.0.1")
    with ingress(own_port, json.dumps({"host": "127.0.0.1", "port": port})) as hub_port:
        app = {"SUPERVISOR_TOKEN": TOKEN, "DOORFACE_SUPERVISOR": f"127.0.0.1:{hub_port}"}
        with started(folder, *options, **app, DOORFACE_HUB_CONFIG=str(tmp_path / "hub")):
            through = Client(f"http://127.0.0.1:{hub_port}/")
            eventually(lambda: through.answers(f"{PREFIX}/"))
            direct = Client(f"http://127.0.0.1:{own_port}/")
            assert direct.get("/", X_Ingress_Path=PREFIX, X_Forwarded_For=PEER).status == 403
            assert through.post(f"{PREFIX}/people", {"name": "Mallory"}, Origin="http://other.test").status == 403

            tab, strays = visit(f"http://127.0.0.1:{hub_port}/"), []
            tab.on("request", lambda sent: sent.frame.parent_frame and PREFIX not in sent.url and strays.append(sent))
            page = tab.frames[1]
            follow(page, "Add a camera")
            page.get_by_label("An address that I paste").check()
            page.get_by_label("The stream's address").fill(f"- ffmpeg:{camera.address('stream1')}#video=copy")
            use_camera(page)
            add_carl(page, photos)
            page.get_by_label("Choose files").set_input_files(large)
            sees(page.locator("#files"), "large.mp4")
            assert (folder / "people" / "Carl" / "large.mp4").read_bytes() == large.read_bytes()
            sees_carls_visit(page)
            go(page, "Changes")
            sees(page.locator("#log li", has_text="Added Carl"), f"by {USER}")
            go(page, "Doors")
            follow(page, "Hub and pictures")
            sees(page, "front-door is connected")
            press(page, "Install the blueprints")
            sees(page, "The blueprints are installed")
    assert not strays
    assert (tmp_path / "hub/blueprints/automation/doorface/unlock.yaml").is_file()
