"""Refuses every request that is not from the console's own pages, in a browser that has the key or the password."""

import re
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from flask import Flask, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.files.names import ACTING_USER, normal_name
from doorface_trainer.console import ingress
from doorface_trainer.console.access import Access, host_name, parse_ip
from doorface_trainer.console.login import MIN_PASSWORD_CHARS, SESSION_S, Login, is_same

TRIES_EACH, TRIES_IN_ALL, TRIES_WINDOW_S = 5, 30, 15 * 60
# A browser sends a cookie to every port of a host. So the pages lie under a secret path, and the cookie is for that
# path alone, which no other server on the machine knows. `static/root.js` leads a plain link there.
SECRET_ROOT = re.compile(r"/~[0-9a-f]{24}(?=/|$)")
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
IN_THE_HUBS_FRAME = HEADERS | {
    "Content-Security-Policy": HEADERS["Content-Security-Policy"].replace("ancestors 'none'", "ancestors 'self'"),
    "X-Frame-Options": "SAMEORIGIN",
}


class Tries:
    """Limits guesses at the password: for each client, and for all together, since a client can change its address."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._made: list[tuple[float, str]] = []

    def take(self, client: str) -> bool:
        """Counts a try before the password is checked, so that sending many at once gains nothing."""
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
        self._login = access.stored_login or Login(access.password)
        app.before_request(self._admit)
        app.after_request(self._finish)
        app.add_url_rule("/sign-in", "sign_in", self._sign_in, methods=["GET", "POST"])
        app.add_url_rule("/sign-out", "sign_out", self._sign_out, methods=["POST"])
        app.add_url_rule("/doorface.crt", "authority", self._authority)
        app.jinja_env.globals.update(
            has_password=access.has_password,
            has_authority=bool(access.authority),
            min_password_chars=MIN_PASSWORD_CHARS,
        )
        with_root = ingress.with_prefix if access.ingress else _with_secret_root
        app.wsgi_app = with_root(app.wsgi_app)  # type: ignore[method-assign, assignment]

    def _admit(self) -> ResponseReturnValue | None:
        self._check_source()
        ACTING_USER.set(ingress.user() if self._access.ingress else None)
        if request.endpoint in ("static", "sign_in", "authority"):
            # The server would hold a chunk of any size in memory.
            return abort(411) if "Transfer-Encoding" in request.headers else None
        if not self._access.ingress and not self._has_session():
            if self._access.has_password or not is_same(request.args.get("key", ""), self._access.key):
                return self._locked(401)
            query = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "key"])
            return self._let_in(self._session_of_key, quote(request.path) + (query and f"?{query}"))
        g.is_admitted = True
        return None

    def _has_session(self) -> bool:
        token = request.cookies.get(self._cookie, "")
        return self._login.has_session(token) if self._access.has_password else is_same(token, self._session_of_key)

    @property
    def _session_of_key(self) -> str:
        """It lasts as long as the key does, so an open page carries on when the console is started again with it."""
        return sha256(self._access.key.encode())

    def _check_source(self) -> None:
        if self._access.peer and parse_ip(request.remote_addr or "") != parse_ip(self._access.peer):
            abort(
                403, f"This console answers only through {'Home Assistant' if self._access.ingress else 'its proxy'}."
            )
        own = ingress.own_origins() if self._access.ingress else [self._own_origin()]
        origin, is_reading = request.headers.get("Origin"), request.method in ("GET", "HEAD")
        is_link = is_reading and request.headers.get("Sec-Fetch-Dest") == "document"
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link
        if is_foreign or (origin not in own and (origin or not is_reading)):
            abort(403, "This console takes requests only from its own pages.")

    def _own_origin(self) -> str:
        # A name that someone else controls can be pointed at this machine, and its pages then count as our own.
        host = request.headers.get("Host", "").lower()
        name = host_name(f"//{host}")
        if name not in self._host_names and not (self._access.own_names and _is_ip_address(name)):
            abort(403, "This console does not answer to that name. Open the address that it printed.")
        return f"{'https' if self._access.is_https else 'http'}://{host}"

    def _locked(self, status: int, problem: str | None = None) -> ResponseReturnValue:
        step = "password" if self._access.has_password else "key"
        if first_key := self._login.first_key:
            step = "first" if is_same(request.values.get("key", ""), first_key) else "key"
        return render_template("locked.html", step=step, problem=problem), status

    def _sign_in(self) -> ResponseReturnValue:
        if request.method != "POST":
            return redirect(url_for("visits.index"), 303)
        if not self._access.has_password:
            abort(404)
        given, client = normal_name(request.form.get("password", "")), self._client()
        if "key" in request.form:
            try:
                if given != normal_name(request.form.get("again", given)):
                    raise DoorfaceError("the two passwords differ")
                self._login.set_password(request.form["key"], given)
            except DoorfaceError as error:
                return self._locked(401, f"{str(error).capitalize()}.")
        elif not self._tries.take(client):
            return self._locked(429, f"Too many wrong passwords. Try again in {TRIES_WINDOW_S // 60} minutes.")
        elif not self._login.is_right(given):
            return self._locked(401, "That is not the password.")
        self._tries.forgive(client)
        return self._let_in(self._login.start_session(), "/")

    def _let_in(self, token: str, path: str) -> ResponseReturnValue:
        """Sets the session's cookie, and leads to `path` under the session's own root."""
        root = f"/~{sha256(f'root of {token}'.encode())[:24]}"
        response, secure = redirect(root + path, 303), self._access.is_https
        response.set_cookie(self._cookie, token, SESSION_S, path=root, secure=secure, httponly=True, samesite="Lax")
        return response

    def _sign_out(self) -> ResponseReturnValue:
        self._login.end_session(request.cookies.get(self._cookie, ""))
        return redirect(url_for("visits.index"), 303)

    def _authority(self) -> ResponseReturnValue:
        return Response(self._access.authority or abort(404), mimetype="application/x-x509-ca-cert")

    def _finish(self, response: Response) -> Response:
        response.headers.update(IN_THE_HUBS_FRAME if self._access.ingress else HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        return response

    def _client(self) -> str:
        """The client's address. Only the last forwarded one is from the proxy; a client can forge the others."""
        forwarded = request.headers.get("X-Forwarded-For", "") if self._access.proxy else ""
        return forwarded.rpartition(",")[2].strip() or request.remote_addr or ""

    @property
    def _cookie(self) -> str:
        return "__Secure-doorface" if self._access.is_https else "doorface"


def _with_secret_root(application: ingress.Application) -> ingress.Application:
    """Takes the root off a request's path, and makes every address that the page holds start with it."""

    def rooted(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if root := SECRET_ROOT.match(path := environ.get("PATH_INFO", "")):
            environ["SCRIPT_NAME"], environ["PATH_INFO"] = root[0], path[root.end() :] or "/"
        return application(environ, start_response)

    return rooted


def _is_ip_address(name: str | None) -> bool:
    with suppress(DoorfaceError):
        return bool(parse_ip(name or ""))
    return False
