"""Who gets into the console, and what it keeps to itself. The client is plain HTTP, to a real server."""

import logging
import re
import socket
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from broker import PATIENCE_S, certificate, free_port
from browsing import Client, console_of, person_folders, sees
from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person
from doorface_trainer.console import guard
from doorface_trainer.console.access import Access
from doorface_trainer.console.app import create_app
from doorface_trainer.console.pages.person import MAX_UPLOAD_BYTES
from doorface_trainer.console.server import serving
from doorface_trainer.console.state import Console
from doorface_trainer.site.people import make_folder
from doorface_trainer.site.settings import create_site
from ingress import PEER, PREFIX, ingress
from sshd import train
from support import BIN

PASSWORD = "correct hörse battery"
PAGES = ("/", "/review", "/people", "/doors", "/add-door", "/changes")


@pytest.fixture
def site(tmp_path):
    site = create_site(tmp_path / "site", "elm", "classic")
    make_folder(site, Person("ann", "ann"))
    return site


@pytest.fixture
def stranger(site):
    with console_of(site) as address:
        yield Client(address)


@pytest.fixture
def client(stranger):
    return stranger.signed_in()


@pytest.fixture
def proxied(site):
    port = free_port()
    access = Access(port=port, urls=["https://doors.test"], password=PASSWORD, proxy="127.0.0.1")
    with serving(Console(site), access) as address:
        yield Client(address, port)


def names(site):
    return [each.person.name for each in person_folders(site)]


def test_the_command_prints_its_address_with_a_key_listens_on_loopback_and_writes_nothing(tmp_path):
    command = [BIN / "doorface-train", "console", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?key=[\w-]{32}", address)
            client = Client(address).signed_in()
            assert [client.get(path).status for path in PAGES] == [200] * len(PAGES)
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.2", client.port), PATIENCE_S)
        finally:
            process.terminate()
        assert process.wait(PATIENCE_S) == 0
        assert address.partition("key=")[2] not in process.stderr.read()
    assert list(tmp_path.iterdir()) == []


def test_without_the_key_no_route_answers(site, stranger):
    rules = [each for each in create_app(Console(site), Access()).url_map.iter_rules() if each.endpoint != "static"]
    assert len(rules) > 30
    for rule in rules:
        path = re.sub(r"<[^>]*>", "ann", re.sub(r"<any\((\w+).*>", r"\1", rule.rule))
        for query in ("", "?key=", "?key=wr%C3%B6ng"):
            answer = stranger.post(path + query) if "POST" in rule.methods else stranger.get(path + query)
            assert answer.status == (404 if rule.endpoint in ("sign_in", "authority") else 401), path
            assert "elm" not in answer.text
    assert stranger.get("/", Cookie="doorface=guess").status == 401
    assert names(site) == ["ann"]


def test_the_key_becomes_a_cookie_that_scripts_cannot_read_and_is_in_no_page(stranger):
    answer, key = stranger.get(f"/?{stranger.address.query}"), stranger.address.query.removeprefix("key=")
    assert "HttpOnly" in answer.getheader("Set-Cookie")
    assert key not in answer.text + str(answer.getheaders())
    assert "default-src 'none'" in answer.getheader("Content-Security-Policy")
    assert "frame-ancestors 'none'" in answer.getheader("Content-Security-Policy")
    assert answer.getheader("Cache-Control") == "no-store"


def test_another_server_on_this_machine_gets_no_cookie_and_a_plain_link_still_opens(site, visit):
    heard = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers.get("Cookie"))
            self.send_error(404)

    page = visit(site)
    sees(page, "Visits")
    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.context.new_page().goto(f"http://127.0.0.1:{server.server_port}/people")
        server.shutdown()
    assert heard and not any(heard)
    page.goto("/people")
    sees(page, "ann")


@pytest.mark.parametrize("host", ["evil.test", "127.0.0.1.evil.test", "evil.test@127.0.0.1", "localhost:x", "["])
def test_another_host_name_is_refused_even_with_the_key(client, host):
    answer = client.get(f"/?{client.address.query}", Host=host)
    assert answer.status == 403
    assert "elm" not in answer.text


def test_another_origin_can_neither_act_nor_read(site, client):
    for origin in (None, "null", "http://evil.test", "http://127.0.0.1:1", f"https://127.0.0.1:{client.port}"):
        assert client.post("/people", {"name": "mallory"}, Origin=origin).status == 403
    assert client.get("/people", Origin="http://evil.test").status == 403
    assert client.get("/people", Sec_Fetch_Site="same-site", Sec_Fetch_Dest="image").status == 403
    assert client.get("/people", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status == 200
    assert names(site) == ["ann"]
    assert client.post("/people", {"name": "bob"}).status == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"listen": "0.0.0.0"}, "needs a password"),
        ({"listen": "192.168.1.5", "certificate": "c", "private_key": "k"}, "needs a password"),
        ({"urls": ["https://doors.test"], "proxy": "127.0.0.1"}, "needs a password"),
        ({"listen": "::", "password": PASSWORD}, "needs TLS"),
        ({"urls": ["https://doors.test"], "password": PASSWORD}, "needs TLS"),
        ({"password": "short"}, "at least 10"),
        ({"password": ""}, "at least 10"),
        ({"password": PASSWORD, "proxy": "127.0.0.1"}, "--url"),
        ({"password": PASSWORD, "proxy": "127.0.0.1", "urls": ["http://doors.test"]}, "https://NAME"),
        ({"certificate": "c"}, "go together"),
        ({"listen": "porch.local"}, "not an IP address"),
    ],
)
def test_an_unsafe_way_to_serve_is_refused(options, cause):
    with pytest.raises(DoorfaceError, match=cause):
        Access(**options)


def test_the_command_refuses_a_bad_certificate_and_a_taken_port_in_one_line(site, stranger, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "junk").write_text("junk")
    tls = ("--tls-cert", tmp_path / "junk", "--tls-key", tmp_path / "junk")
    assert "must be PEM files" in train("console", "-C", site.folder, "--port", 0, *tls).stderr
    assert "it is in use" in train("console", "-C", site.folder, "--port", stranger.port).stderr


def test_over_tls_the_password_signs_in_until_signing_out(site, tmp_path):
    public, _ = certificate(tmp_path)
    access = Access(port=0, password=PASSWORD, certificate=public, private_key=public.with_suffix(".key"))
    with serving(Console(site), access) as address:
        client = Client(address, certificate=public)
        silent = socket.create_connection(("127.0.0.1", client.port))
        assert address == f"https://127.0.0.1:{client.port}/"
        assert client.get(f"/?key={access.key}").status == 401
        assert client.post("/sign-in", {"password": "wrong"}).status == 401
        assert "Secure" in client.post("/sign-in", {"password": PASSWORD}).getheader("Set-Cookie")
        assert "ann" in client.get("/people").text
        client.post("/sign-out")
        assert client.get("/people").status == 401
        # It has held nobody up: the server is still waiting for it.
        with silent, pytest.raises(BlockingIOError):
            silent.recv(1, socket.MSG_DONTWAIT)


def test_tries_are_limited_for_each_client_whatever_it_claims_to_be(proxied):
    def attempt(password, forwarded):
        return proxied.post("/sign-in", {"password": password}, X_Forwarded_For=forwarded).status

    assert [attempt("wrong", f"10.9.9.{n}, 10.0.0.1") for n in range(6)] == [401] * 5 + [429]
    assert attempt(PASSWORD, "10.0.0.1") == 429
    assert attempt(PASSWORD, "10.0.0.2") == 303


def test_tries_are_limited_in_all_and_come_back_in_time():
    now = [0.0]
    tries = guard.Tries(lambda: now[0])
    assert sum(tries.take(f"client {n}") for n in range(100)) == guard.TRIES_IN_ALL
    now[0] += guard.TRIES_WINDOW_S + 1
    assert tries.take("client 0")


def test_with_a_proxy_nothing_else_may_connect(site):
    port = free_port()
    with serving(Console(site), Access(port=port, urls=["https://doors.test"], password=PASSWORD, proxy="127.0.0.9")):
        assert Client("https://doors.test", port).post("/sign-in", {"password": PASSWORD}).status == 403


@pytest.mark.parametrize("name", ["..%2F..%2F..%2Fout.jpg", "%2Ftmp%2Fout.jpg", "C:%5Cx%5C..%5Cout.jpg", ".out.jpg"])
def test_an_upload_stays_in_the_persons_folder(site, client, tmp_path, name):
    assert client.post(f"/people/ann/files?name={name}", b"picture").status == 200
    assert list(tmp_path.rglob("*.jpg")) == [site.people / "ann" / "out.jpg"]


def test_an_upload_of_another_kind_or_past_the_limit_or_cut_short_is_not_kept(site, client):
    assert "not a photo or a video" in client.post("/people/ann/files?name=person.toml", b"x" * 3_000_000).text
    assert client.post("/people/ann/files?name=a.mp4", b"", Content_Length=str(MAX_UPLOAD_BYTES + 1)).status == 413
    connection = client.connect()
    headers = {"Origin": client.origin, "Cookie": client.cookie, "Content-Length": "5000"}
    connection.request("POST", "/people/ann/files?name=a.mp4", b"half", headers)
    connection.sock.shutdown(socket.SHUT_WR)
    assert connection.getresponse().status == 400
    connection.close()
    assert {path.name for path in (site.people / "ann").iterdir()} == {".id", ".name"}


def test_a_refused_request_is_answered_without_reading_its_body(stranger):
    assert stranger.post("/people/ann/files?name=a.mp4", b"", Content_Length=str(10**9)).status == 401


def test_no_path_or_command_comes_from_the_browser(site, client):
    assert client.post("/people", {"name": "two\nlines"}).status == 400
    for name in ("../mallory", "a/b", ".hidden"):
        client.post("/people", {"name": name})
    assert {path.parent.parent for path in site.folder.parent.rglob(".id")} == {site.people}
    assert client.post("/review/delete", {"picture": "../site.toml"}).status == 400
    assert client.get("/pictures/..%2Fsite.toml.jpg").status == 404
    assert "is not a host" in client.post("/add-door", {"name": "x", "host": "-oProxyCommand=false"}).text
    assert sorted(names(site)) == ["../mallory", ".hidden", "a/b", "ann"]


def test_the_brokers_password_reaches_no_page_and_no_log(site, caplog):
    caplog.set_level(logging.DEBUG)
    line = f'mqtt = "mqtt://tech:s3cret@127.0.0.1:{free_port()}"'
    site.hosts_file.write_text(line)
    with console_of(site) as address:
        client = Client(address).signed_in()
        pages = [client.get(path).text for path in PAGES]
        for damaged in (line[:-1], line.replace("mqtt =", "mqqt =")):
            site.hosts_file.write_text(damaged)
            pages += [client.get(path).text for path in PAGES]
            assert "doors.toml" in client.get("/doors").text
    assert "s3cret" not in "".join(pages) + caplog.text


def test_a_chunked_upload_is_kept_only_if_it_ends_and_needs_a_session(site, client, stranger):
    for path, body, status in (
        ("/people/ann/files?name=whole.jpg", b"2\r\nab\r\n1\r\nc\r\n0\r\n\r\n", 200),
        ("/people/ann/files?name=cut.jpg", b"2\r\nab\r\n9\r\nc", 400),
        ("/people/ann/files?name=ended.jpg", b"2\r\nab\r\n", 400),
        ("/people/ann/files?name=empty.jpg", b"0\r\n\r\n", 400),
        ("/sign-in", b"ffffffff\r\n", 411),
    ):
        connection = client.connect()
        headers = {"Origin": client.origin, "Cookie": client.cookie, "Transfer-Encoding": "chunked"}
        connection.request("POST", path, body, headers)
        with suppress(OSError):
            connection.sock.shutdown(socket.SHUT_WR)
        assert connection.getresponse().status == status
        connection.close()
    assert {path.name: path.read_bytes() for path in site.people.rglob("*.jpg")} == {"whole.jpg": b"abc"}


def test_only_the_ingress_gets_in_without_a_key_and_only_it_may_frame_the_console(site, stranger):
    claims = {"X-Ingress-Path": PREFIX, "X-Remote-User-Id": "1"}
    ordinary = stranger.get("/", **claims)
    assert (ordinary.status, ordinary.getheader("X-Frame-Options")) == (401, "DENY") and PREFIX not in ordinary.text
    with console_of(site, ingress=PEER) as address, ingress(Client(address).port) as port:
        assert Client(address).get("/", **claims).status == 403
        hub = Client(f"http://127.0.0.1:{port}/")
        assert hub.get(f"{PREFIX}/people").getheader("X-Frame-Options") == "SAMEORIGIN"
        for headers in ({"Origin": "http://other.test"}, {"Origin": None}, {"Sec-Fetch-Site": "cross-site"}):
            assert hub.post(f"{PREFIX}/people", {"name": "mallory"}, **headers).status == 403
        assert hub.post(f"{PREFIX}/people", {"name": "bob"}).status == 200
    assert names(site) == ["ann", "bob"]
