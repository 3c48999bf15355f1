"""Refuses every request that is not from the console's own pages, in a browser that has the key or the password."""

import secrets
import threading
import time
from collections.abc import Callable

from flask import Flask, Response, abort, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from doorface.names import normal_name
from doorface_trainer.console.access import Access, host_name, parse_ip

TRIES_EACH, TRIES_IN_ALL, TRIES_WINDOW_S = 5, 30, 15 * 60
SESSION_S = 30 * 24 * 3600
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Tries:
    """Limits guesses at the password: for each client, and for all together, since a client can change its address."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._made: list[tuple[float, str]] = []

    def take(self, client: str) -> bool:
        """A try counts before it is checked, so that guesses sent at once gain nothing."""
        with self._lock:
            self._made = [each for each in self._made if each[0] > self._clock() - TRIES_WINDOW_S]
            if len(self._made) >= TRIES_IN_ALL or sum(who == client for _, who in self._made) >= TRIES_EACH:
                return False
            self._made.append((self._clock(), client))
            return True

    def forgive(self, client: str) -> None:
        with self._lock:
            self._made = [each for each in self._made if each[1] != client]


class Guard:
    def __init__(self, app: Flask, access: Access) -> None:
        self._access, self._host_names, self._tries = access, access.host_names, Tries()
        self._sessions: dict[str, float] = {}  # when each ends
        app.before_request(self._admit)
        app.after_request(self._finish)
        app.add_url_rule("/sign-in", "sign_in", self._sign_in, methods=["POST"])
        app.add_url_rule("/sign-out", "sign_out", self._sign_out, methods=["POST"])
        app.jinja_env.globals["has_password"] = access.password is not None

    def _admit(self) -> ResponseReturnValue | None:
        self._check_source()
        if request.endpoint in ("static", "sign_in"):
            return None
        if self._sessions.get(request.cookies.get(self._cookie, ""), 0) < time.time():
            if self._access.password is not None or not _is_same(request.args.get("key", ""), self._access.key):
                return render_template("locked.html", problem=None), 401
            self._start_session()
        g.is_admitted = True
        return None

    def _check_source(self) -> None:
        if self._access.proxy and parse_ip(request.remote_addr or "") != parse_ip(self._access.proxy):
            abort(403, "This console answers only through its proxy.")
        # A name that someone else controls can be pointed at this machine, and its pages then count as our own.
        host = request.headers.get("Host", "").lower()
        if host_name(f"//{host}") not in self._host_names:
            abort(403, "This console does not answer to that name. Open the address that it printed.")
        own, origin = f"{'https' if self._access.is_https else 'http'}://{host}", request.headers.get("Origin")
        is_reading = request.method in ("GET", "HEAD")
        is_link = is_reading and request.headers.get("Sec-Fetch-Dest") == "document"
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link
        if is_foreign or (origin != own and (origin or not is_reading)):
            abort(403, "This console takes requests only from its own pages.")

    def _sign_in(self) -> ResponseReturnValue:
        if self._access.password is None:
            abort(404)
        given, client = normal_name(request.form.get("password", "")), self._client()
        if not self._tries.take(client):
            problem = f"Too many wrong passwords. Try again in {TRIES_WINDOW_S // 60} minutes."
            return render_template("locked.html", problem=problem), 429
        if not _is_same(given, self._access.password):
            return render_template("locked.html", problem="That is not the password."), 401
        self._tries.forgive(client)
        self._start_session()
        return redirect("/", 303)

    def _sign_out(self) -> ResponseReturnValue:
        self._sessions.pop(request.cookies.get(self._cookie, ""), None)
        return redirect("/", 303)

    def _start_session(self) -> None:
        g.new_session = secrets.token_urlsafe(32)
        self._sessions[g.new_session] = time.time() + SESSION_S

    def _finish(self, response: Response) -> Response:
        response.headers.update(HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        if token := g.get("new_session"):
            secure = self._access.is_https
            response.set_cookie(self._cookie, token, SESSION_S, secure=secure, httponly=True, samesite="Lax")
        return response

    def _client(self) -> str:
        """Only the last forwarded address is the proxy's own word."""
        forwarded = request.headers.get("X-Forwarded-For", "") if self._access.proxy else ""
        return forwarded.rpartition(",")[2].strip() or request.remote_addr or ""

    @property
    def _cookie(self) -> str:
        """Browsers share cookies between a host's ports, where several consoles may run."""
        return f"{'__Host-' if self._access.is_https else ''}doorface-{request.environ['SERVER_PORT']}"


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
