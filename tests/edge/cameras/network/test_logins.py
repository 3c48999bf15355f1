"""Logins to network cameras, and what the owner is told when one fails."""

import logging
import socketserver
import ssl
import threading
from contextlib import closing, contextmanager

import pytest

from broker import certificate
from clock import Clock
from door import eventually
from doorface.cameras import supervisor
from doorface.cameras.faults import Cause, refusal, silent
from doorface.cameras.network.http import open_http
from doorface.cameras.opening import open_camera
from doorface.cameras.settings import CameraSettings
from doorface.cameras.source import Source
from doorface.service.check.probe import probe_camera
from http_camera import BASIC, MD5, SHA256, http_address, http_camera


@pytest.fixture
def server():
    with http_camera() as server:
        yield server


@pytest.mark.parametrize("login", ["digest", "sha256", "any"])
def test_a_camera_that_offers_digest_never_gets_the_password_in_clear(server, login):
    with closing(open_http(Source.parse(http_address(server.server_port, f"{login}/snapshot?a=1")), 100)) as camera:
        for _ in range(4):
            camera.receive(is_idle=False)
    assert [header.split()[0] for header in server.logins] == ["Digest"] * 4


@pytest.mark.parametrize(
    ("login", "named"), [("sha512", "SHA-512-256"), ("token", "neither Basic nor Digest"), ("faulty", "faulty")]
)
def test_a_login_that_the_door_cannot_make_is_not_blamed_on_the_password(server, login, named):
    found = probe_camera(http_address(server.server_port, f"{login}/snapshot"))
    assert (found.cause, server.logins) == (Cause.LOGIN_METHOD, [])
    assert named in found.problem and "MD5" in found.problem


@contextmanager
def refusing_rtsp_camera(offers):
    class Refuser(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                if line.startswith(b"CSeq"):
                    number = line.decode()
                if line.startswith(b"Authorization"):
                    server.logins.append(line)
                if line == b"\r\n":
                    challenges = "".join(f"WWW-Authenticate: {offer}\r\n" for offer in offers)
                    self.wfile.write(f"RTSP/1.0 401 Unauthorized\r\n{number}{challenges}\r\n".encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refuser) as server:
        server.logins = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"rtsp://admin:s3cret@127.0.0.1:{server.server_address[1]}/door", server.logins
        server.shutdown()


@pytest.mark.parametrize(
    ("offers", "cause", "tries"),
    [
        ([MD5], Cause.LOGIN, 1),
        ([BASIC], Cause.LOGIN, 1),
        ([SHA256, MD5], Cause.LOGIN, 1),
        ([SHA256], Cause.LOGIN_METHOD, 0),
        ([MD5, SHA256], Cause.LOGIN_METHOD, 0),
    ],
)
def test_an_rtsp_camera_that_asks_for_sha_256_has_its_setting_named(offers, cause, tries):
    with refusing_rtsp_camera(offers) as (address, logins):
        found = probe_camera(address)
    assert (found.cause, len(logins)) == (cause, tries)
    assert ("SHA-256" in found.problem) == (cause is Cause.LOGIN_METHOD) and "s3cr" not in found.problem


def test_a_wrong_password_is_tried_once_and_a_new_one_at_once(server, monkeypatch):
    monkeypatch.setattr(supervisor, "REOPEN_INTERVAL_S", 0)
    wrong, right = (http_address(server.server_port, "digest/snapshot", each) for each in ("wrong", "s3cr%2Ft"))
    with closing(open_camera(Source.parse(wrong), CameraSettings())) as camera:
        eventually(lambda: camera.health().cause is Cause.LOGIN)
        assert camera.read(0.3) is None and len(server.logins) == 1
    with closing(open_camera(Source.parse(right), CameraSettings())) as camera:
        assert camera.read(supervisor.LOGIN_WAITS_S[0] / 2)


def times_tried(answers):
    """Runs a supervisor whose camera raises each answer in turn, or opens and breaks for None."""
    clock, tried_s = Clock(), []

    def open_camera():
        tried_s.append(clock())
        if len(tried_s) == len(answers):
            keeper._closing.set()
        if error := answers[len(tried_s) - 1]:
            raise error

    def drain(_):
        raise silent("x")

    def wait(wait_s):
        for _ in range(round(wait_s)):
            clock.sleep(1)
            keeper.replace_hung_thread()

    keeper = supervisor.Supervisor(open_camera, drain, clock)
    keeper._closing.wait = wait
    keeper.start()
    eventually(keeper._closing.is_set)
    return tried_s


def test_refused_logins_back_off_to_beyond_a_lockout_and_other_faults_do_not():
    refused, missing = refusal("x", "401"), refusal("x", "404")
    assert times_tried([refused] * 5) == [0, 30, 330, 2190, 4050]
    assert times_tried([refused, missing, refused, refused]) == [0, 30, 31, 331]
    assert times_tried([refused, None, refused, refused]) == [0, 30, 31, 61]


def test_a_password_in_the_path_reaches_no_log(server, caplog):
    caplog.set_level(logging.DEBUG)
    found = probe_camera(http_address(server.server_port, "basic/page?password=s3cret"))
    assert found.cause is Cause.NOT_VIDEO and "s3cr" not in found.problem + caplog.text


def test_https_is_verified_against_the_systems_authorities_and_no_proxy_is_used(tmp_path, server, monkeypatch):
    public, tls = certificate(tmp_path)[0], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(public, public.with_suffix(".key"))
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "")
    with http_camera(tls) as secure:
        address = http_address(secure.server_port, "basic/snapshot").replace("http:", "https:")
        assert (probe_camera(address).cause, secure.logins) == (Cause.CERTIFICATE, [])
        monkeypatch.setenv("SSL_CERT_FILE", str(public))
        assert open_http(Source.parse(address), 15).receive(is_idle=False).is_key
