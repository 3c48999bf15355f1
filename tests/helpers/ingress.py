"""Stands in for Home Assistant's ingress, on loopback: a page with a frame, a path prefix, and chunked uploads."""

import http.client
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PEER = "127.0.0.2"
PREFIX = "/api/hassio_ingress/AbC-12_x"
USER = "Zoë"
TOKEN = "supervisor-token"


@contextmanager
def ingress(console_port, broker=None):
    """Yields its port. It is the Supervisor too, which knows of `broker`, a JSON text."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path.startswith(PREFIX):
                with suppress(OSError, http.client.HTTPException):
                    self._forward()
            elif self.path == "/services/mqtt" and broker and self.headers["Authorization"] == f"Bearer {TOKEN}":
                self._answer(200, [], f'{{"result": "ok", "data": {broker}}}'.encode())
            elif self.path == "/":
                frame = f'<iframe src="{PREFIX}/" style="width: 98vw; height: 96vh; border: 0"></iframe>'
                self._answer(200, [("Content-Type", "text/html")], frame.encode())
            else:
                self._answer(404, [], b"")

        do_POST = do_GET

        def _forward(self):
            headers = {key: value for key, value in self.headers.items() if key.lower() != "content-length"}
            headers |= {"X-Ingress-Path": PREFIX, "X-Remote-User-Display-Name": USER.encode()}
            with closing(http.client.HTTPConnection("127.0.0.1", console_port, source_address=(PEER, 0))) as console:
                body = self._chunks() if self.command == "POST" else None
                # The console may refuse, and hang up, before it has the whole body.
                with suppress(BrokenPipeError, ConnectionResetError):
                    console.request(self.command, self.path.removeprefix(PREFIX), body, headers)
                answer = console.getresponse()
                self._answer(answer.status, answer.getheaders(), answer.read())

        def _chunks(self):
            left = int(self.headers.get("Content-Length", 0))
            while left and (chunk := self.rfile.read(min(left, 2**16))):
                left -= len(chunk)
                yield chunk

        def _answer(self, status, headers, body):
            self.send_response(status)
            for key, value in headers:
                if key.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(key, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
