"""`console --network`: its own certificate, and the first visit that sets the password. It listens on loopback."""

import ssl
import subprocess
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
from cryptography import x509
from playwright.sync_api import expect

from broker import free_port
from browsing import Client, press, sees
from doorface_trainer.console.certificate import own_certificate
from doorface_trainer.console.network import network_access
from doorface_trainer.console.server import serving
from doorface_trainer.console.state import Console
from doorface_trainer.site.settings import create_site
from sshd import train
from support import program, succeeded

PASSWORD = "correct horse"


@pytest.fixture
def console(tmp_path, monkeypatch):
    """Starts it. Yields a client that trusts only its authority, and its address."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    site, port = create_site(tmp_path / "site", "elm", "classic"), free_port()

    @contextmanager
    def start():
        access = network_access("127.0.0.1", port, (), None, None, None, None)
        (tmp_path / "authority.pem").write_text(ssl.DER_cert_to_PEM_cert(access.authority))
        with serving(Console(site), access) as address:
            yield Client(address, certificate=tmp_path / "authority.pem"), address

    return start


def test_nobody_gets_in_before_the_one_time_key_has_set_the_password(console):
    with console() as (client, address):
        (key,) = parse_qs(urlsplit(address).query)["key"]
        assert f"?key={key}" in succeeded(train("console", "--show-address")).stdout
        for path in ("/", "/people", "/?key=", f"/?key={key}"):
            assert client.get(path).status == 401
        for form in ({}, {"key": ""}, {"key": key[:-1]}, {"key": key, "again": "other"}):
            assert client.post("/sign-in", {"password": PASSWORD, **form}).status == 401
        assert client.post("/sign-in", {"password": ""}).status == 401
        assert "at least 10" in client.post("/sign-in", {"key": key, "password": "short"}).text
        assert client.get("/people").status == 401
        assert client.post("/sign-in", {"key": key, "password": PASSWORD}).status == 303
        assert client.get("/people").status == 200
        cookie, client.cookie = client.cookie, None
        assert client.post("/sign-in", {"key": key, "password": "mallory's own"}).status == 401
    with console() as (client, address):
        assert "key" not in address
        assert client.get("/people", Cookie=cookie).status == 200
        assert client.get("/people", Cookie=cookie, Host="192.168.7.7:1").status == 200
        assert client.get("/people", Cookie=cookie, Host="rebound.test").status == 403
        assert client.post("/sign-in", {"password": PASSWORD}).status == 303
        assert "?key=" in succeeded(train("console", "--reset-password")).stdout
        assert client.get("/people").status == client.post("/sign-in", {"password": PASSWORD}).status == 401


def test_the_first_visit_and_a_later_link_in_a_browser(console, visit, caplog):
    with console() as (_, address):
        page = visit(address, ignore_https_errors=True)
        for label in ("Password", "The same again"):
            page.get_by_label(label).first.fill(PASSWORD)
        press(page, "Set the password")
        sees(page, "Welcome.")
        press(page, "Sign out")
        page.goto("/doors")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")
        expect(page.get_by_role("heading", level=1)).to_have_text("Doors")
        page.goto("/sign-in")
        expect(page.get_by_role("heading", level=1)).to_have_text("Visits")
    assert "Traceback" not in caplog.text


def test_the_certificate_is_as_an_iphone_asks_and_its_authority_outlasts_a_new_address(tmp_path):
    path, authority = own_certificate(tmp_path, ["porch.local", "192.168.1.5", "203.0.113.9"])
    first = path.read_bytes()
    assert own_certificate(tmp_path, ["porch.local"])[1] == authority and path.read_bytes() == first
    assert own_certificate(tmp_path, ["porch.local", "10.0.0.9"])[1] == authority and path.read_bytes() != first
    server = x509.load_pem_x509_certificate(path.read_bytes())
    assert (server.not_valid_after_utc - server.not_valid_before_utc).days <= 825
    uses = server.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    assert list(uses) == [x509.ExtendedKeyUsageOID.SERVER_AUTH]
    verify = [program("openssl"), "verify", "-x509_strict", "-purpose", "sslserver", "-CAfile", "authority.pem"]
    succeeded(subprocess.run([*verify, "-verify_ip", "10.0.0.9", path], cwd=tmp_path, capture_output=True))


def test_the_authority_cannot_vouch_for_a_public_site(tmp_path):
    own_certificate(tmp_path, ["porch.local"])
    forge = "req -x509 -newkey rsa:2048 -nodes -keyout key -out forged -subj /CN=x -CA authority.pem"
    for arguments in (f"{forge} -addext subjectAltName=DNS:bank.test", "verify -CAfile authority.pem forged"):
        result = subprocess.run([program("openssl"), *arguments.split()], cwd=tmp_path, capture_output=True, text=True)
    assert "permitted subtree violation" in result.stderr
