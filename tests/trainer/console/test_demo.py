"""`doorface-train demo --console`, with no download."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from broker import PATIENCE_S
from browsing import Client, go, sees
from support import BIN


def test_the_demo_has_its_resident_when_it_prints_the_address_and_leaves_nothing_behind(tmp_path, visit):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    # What a run that was killed leaves behind.
    (tmp_path / "demo-output" / "site-earlier").mkdir(parents=True)
    command = [BIN / "doorface-train", "demo", "--console"]
    with subprocess.Popen(command, cwd=tmp_path, env=offline, stdout=subprocess.PIPE, start_new_session=True) as demo:
        try:
            address = demo.stdout.readline().decode().strip()
            client = Client(address).signed_in()
            assert "<bdi>Resident</bdi>" in client.get("/").text
            page = visit(address)
            expect(page.locator(".visit", has_text="Not someone the door knows").first).to_be_visible()
            go(page, "Doors")
            sees(page, "1 of 1 working well")
            demo.terminate()
            assert demo.wait(PATIENCE_S) == 0
            with pytest.raises(ProcessLookupError):
                os.killpg(demo.pid, 0)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(demo.pid, signal.SIGKILL)
    assert [path.name for path in (tmp_path / "demo-output").iterdir()] == ["site-earlier"]
