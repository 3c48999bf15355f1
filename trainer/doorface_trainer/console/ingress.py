"""Serves the console in the frame of Home Assistant, whose ingress signs people in and puts a prefix on every path."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from flask import abort, request

_PREFIX = re.compile(r"(/[\w-]{1,128}){1,8}", re.ASCII)

Application = Callable[[dict[str, Any], Any], Iterable[bytes]]


def with_prefix(application: Application) -> Application:
    """Makes every address that a page holds start with the prefix."""

    def prefixed(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if _PREFIX.fullmatch(prefix := environ.get("HTTP_X_INGRESS_PATH", "").rstrip("/")):
            environ["SCRIPT_NAME"] = prefix
        return application(environ, start_response)

    return prefixed


def own_origins() -> list[str]:
    """The hub's own, which may be http or https behind a proxy."""
    if not request.script_root:
        abort(403, "Open this console from Home Assistant's sidebar.")
    hosts = (request.headers.get(name, "").lower() for name in ("Host", "X-Forwarded-Host"))
    return [f"{scheme}://{host}" for host in hosts if host for scheme in ("http", "https")]


def user() -> str | None:
    name = request.headers.get("X-Remote-User-Display-Name") or request.headers.get("X-Remote-User-Name")
    # WSGI hands headers over as Latin-1.
    return name and name.encode("latin-1").decode(errors="replace")
