"""Serves the console over HTTP or TLS."""

import logging
import signal
import ssl
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from cheroot import wsgi
from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter

from doorface.errors import DoorfaceError
from doorface_trainer.console.access import DEFAULT_PORT, Access, parse_ip
from doorface_trainer.console.app import create_app
from doorface_trainer.console.state import Console

THREADS = 16
TIMEOUT_S = 30
MAX_HEADER_BYTES = 64 * 1024

log = logging.getLogger(__name__)


class _Gateway(wsgi.Gateway_10):
    def respond(self) -> None:
        # To keep a connection open, cheroot would read the whole of a refused request's body into memory.
        if self.req.inheaders.get(b"Content-Length", b"0") != b"0" or self.req.chunked_read:
            self.req.close_connection = True
        super().respond()


class _Connection(HTTPConnection):
    def communicate(self) -> bool:
        """Ends quietly if the TLS handshake fails. cheroot would go on to write an error page to the dead socket."""
        if isinstance(self.socket, ssl.SSLSocket):
            try:
                self.socket.do_handshake()
            except OSError:
                return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]

    def close(self) -> None:
        """Drops what could not be sent, which Python would otherwise try again, and complain of, at any later time."""
        super().close()
        with suppress(OSError):
            self.wfile.close()


class _Server(wsgi.Server):
    ConnectionClass = _Connection
    max_request_header_size = MAX_HEADER_BYTES
    keep_alive_conn_limit = 100

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: Any = False) -> None:
        """Logs an error, unless a browser has only hung up or distrusted the certificate."""
        is_news = level >= logging.ERROR and not isinstance(sys.exc_info()[1], OSError)
        log.log(level if is_news else logging.DEBUG, "%s", msg, exc_info=bool(traceback))


class _Tls(BuiltinSSLAdapter):
    def wrap(self, sock: Any) -> tuple[Any, dict[str, str]]:
        """Leaves the handshake to the connection's own thread. Else one silent client would hold up all the others."""
        secured = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return secured, {"wsgi.url_scheme": "https", "HTTPS": "on"}


@contextmanager
def serving(console: Console, access: Access) -> Iterator[str]:
    """Yields the address to open, once the console answers there."""
    server = _listen(create_app(console, access), access)
    thread = threading.Thread(target=server.serve, name="console", daemon=True)
    thread.start()
    try:
        with console.supervisor, console.monitor, console.learning:
            yield access.address(int(server.bind_addr[1]))
    finally:
        server.stop()
        thread.join()


@contextmanager
def ending_quietly() -> Iterator[None]:
    """Makes Ctrl-C, a `kill` and a closed terminal all leave the block in good order."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # `nohup` asks for a hang-up to be ignored.
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def wait_for_ever() -> None:
    while True:
        time.sleep(3600)


def _listen(app: Any, access: Access) -> _Server:
    may_move = access.port is None and not (access.has_password or access.ingress)
    for port in (DEFAULT_PORT, 0) if may_move else (DEFAULT_PORT if access.port is None else access.port,):
        place = (str(parse_ip(access.listen)), port)
        server = _Server(place, app, THREADS, "doorface", request_queue_size=128, timeout=TIMEOUT_S, shutdown_timeout=2)
        server.gateway = _Gateway
        if access.certificate:
            server.ssl_adapter = _tls(access)
        with suppress(OSError):
            server.prepare()
            return server
    raise DoorfaceError(f"cannot listen on {access.listen}, port {port}: it is in use, or is not this machine's")


def _tls(access: Access) -> _Tls:
    try:
        return _Tls(str(access.certificate), str(access.private_key))
    except OSError as error:
        raise DoorfaceError(
            f"cannot use the certificate {access.certificate} with the key {access.private_key}:"
            f" both must be PEM files that belong together ({error.strerror})"
        ) from error
