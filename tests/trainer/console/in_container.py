"""The image, under buildah. scripts/test-container builds it and runs this, which the default tests leave out."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from box import family, kill, processes
from broker import free_port
from browsing import follow, go, press, sees
from door import eventually
from first_steps import add_carl, sees_carls_visit, use_camera

PASSWORD = "correct horse"


def buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


@contextmanager
def container(volume, port, weights):
    """Yields the console's address. At the end, all in it is killed and it is deleted."""
    image = os.environ["DOORFACE_IMAGE"]
    name, config = buildah("from", image), json.loads(buildah("inspect", "--type", "image", image))["Docker"]["config"]
    run = [
        "run",
        "--volume",
        f"{volume}:/data",
        "--volume",
        f"{weights}:/weights:ro",
        "--env",
        f"DOORFACE_PORT={port}",
        name,
    ]
    is_healthy = ["buildah", *run, *config["Healthcheck"]["Test"][1:]]
    assert list(config["Volumes"]) == ["/data"] and subprocess.run(is_healthy).returncode
    command = ["buildah", *run, *config["Entrypoint"], "--listen", "127.0.0.1", "--weights", "/weights"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        try:
            address = running.stdout.readline().strip()
            (console,) = processes(running.pid, "bin/doorface-train console")
            assert Path(f"/proc/{console}").stat().st_uid == 1000 and not subprocess.run(is_healthy).returncode
            yield address
        finally:
            kill(family(running.pid))
            eventually(lambda: not subprocess.run(["buildah", "rm", name]).returncode)


def test_a_named_visit_and_then_a_new_container_on_the_same_volume(folder, camera, photos, weights, visit):
    os.chown(folder, 1000, 1000)
    port = free_port()
    with container(folder, port, weights) as address:
        page = visit(address, ignore_https_errors=True)
        for label in ("Password", "The same again"):
            page.get_by_label(label).first.fill(PASSWORD)
        press(page, "Set the password")
        follow(page, "Add a camera")
        page.get_by_label("An address that I paste").check()
        page.get_by_label("The stream's address").fill(camera.address("stream1"))
        use_camera(page)
        add_carl(page, photos)
        sees_carls_visit(page)
        visits, authority = page.locator(".visit").count(), page.request.get("/doorface.crt").body()
    with container(folder, port, weights) as address:
        assert "key" not in address
        page.reload()
        assert page.request.get("/doorface.crt").body() == authority
        expect(page.locator(".visit", has_text="Carl").nth(visits + 1)).to_be_visible()
        go(page, "People")
        follow(page, "Carl")
        sees(page, "Confirmed by front-door")
        expect(page.locator("#files li", has_text="Used")).to_have_count(len(photos))
