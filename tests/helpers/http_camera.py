"""An HTTP camera on loopback, with each kind of login and of address."""

import hashlib
import itertools
import threading
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import av
import cv2

from streams import FPS, SIZE, numbered

PASSWORD = "s3cr/t"
BASIC = 'Basic realm="cam"'
# Each algorithm has a nonce of its own, as on a camera that offers several.
MD5, SHA256, SHA512 = (
    f'Digest realm="cam", nonce="{name}", qop="auth"{algorithm}'
    for name, algorithm in (("md5", ""), ("sha256", ", algorithm=SHA-256"), ("sha512", ", algorithm=SHA-512-256"))
)
OFFERS = {
    "basic": [BASIC],
    "digest": [MD5],
    "sha256": [SHA256],
    "any": [BASIC, SHA512, SHA256, MD5],
    "sha512": [SHA512],
    "token": ['Bearer realm="cam"'],
    "faulty": ['Digest qop="auth"'],
}


def http_address(port, path, password="s3cr%2Ft"):
    return f"http://admin:{password}@127.0.0.1:{port}/{path}"


def jpeg(index):
    return cv2.imencode(".jpg", numbered(index))[1].tobytes()


class HttpCamera(BaseHTTPRequestHandler):
    """/LOGIN/KIND. Its pictures are numbered from the start of the request."""

    def do_GET(self):
        _, login, kind = self.path.partition("?")[0].split("/")
        if header := self.headers.get("Authorization", ""):
            self.server.logins.append(header)
        if not self.knows(header, OFFERS[login]):
            self.answer(401, [("WWW-Authenticate", offer) for offer in OFFERS[login]])
        elif kind == "snapshot":
            self.answer(200, [("Content-Type", "image/jpeg")], jpeg(int(time.monotonic() * FPS) % 1024))
        elif kind == "page":
            self.answer(200, [("Content-Type", "text/html"), ("Not a header", "at all")], b"<html>")
        elif kind == "moved":
            self.answer(302, [("Location", "snapshot")])
        elif kind in ("stream", "stamped"):
            self.stream(kind == "stamped")
        elif kind in ("flv", "flv-that-leaves-only-sound"):
            self.flv(pictures=10**6 if kind == "flv" else FPS)
        else:
            self.answer(404, [])

    def knows(self, header, offers):
        if not header.startswith("Digest "):
            return BASIC in offers and header == "Basic " + b64encode(f"admin:{PASSWORD}".encode()).decode()
        given = parse_keqv_list(parse_http_list(header.removeprefix("Digest ")))

        def digest(*words):
            return hashlib.new(given["nonce"], ":".join(words).encode()).hexdigest()

        secret, asked = digest("admin", "cam", PASSWORD), digest("GET", self.path)
        return given["response"] == digest(secret, given["nonce"], given["nc"], given["cnonce"], "auth", asked)

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def paced(self):
        started_s = time.monotonic()
        for index in itertools.count():
            time.sleep(max(0, started_s + index / FPS - time.monotonic()))
            yield index

    def stream(self, is_stamped):
        self.answer(200, [("Content-Type", "multipart/x-mixed-replace; boundary=frame")])
        with suppress(OSError):
            for index in self.paced():
                picture = jpeg(index)
                headers = f"Content-Length: {len(picture)}\r\nX-Timestamp: {9 + index / FPS:.6f}\r\n" * is_stamped
                self.wfile.write(f"--frame\r\nContent-Type: image/jpeg\r\n{headers}\r\n".encode() + picture + b"\r\n")

    def flv(self, pictures):
        """H.264 with sound, which comes first."""
        self.answer(200, [("Content-Type", "application/octet-stream")])
        written = []
        sink = type("Sink", (), {"write": lambda _, data: written.append(bytes(data))})()
        container = av.open(sink, "w", "flv", container_options={"flush_packets": "1", "max_interleave_delta": "1"})
        sound = container.add_stream("aac", 16000, layout="mono")
        video = container.add_stream("libx264", FPS, {"preset": "ultrafast", "tune": "zerolatency", "threads": "1"})
        video.width, video.height, video.gop_size = *SIZE, FPS
        with suppress(OSError):
            for index in self.paced():
                silence = av.AudioFrame("s16", "mono", 16000 // FPS)
                silence.planes[0].update(bytes(silence.planes[0].buffer_size))
                silence.sample_rate, silence.pts = 16000, index * silence.samples
                container.mux(sound.encode(silence))
                if index < pictures:
                    container.mux(video.encode(av.VideoFrame.from_ndarray(numbered(index), "gray")))
                while written:
                    self.wfile.write(written.pop(0))

    def log_message(self, *_):
        pass


@contextmanager
def http_camera(tls=None):
    """The server's `logins` are the Authorization headers that it has been sent."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HttpCamera) as server:
        server.logins = []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
