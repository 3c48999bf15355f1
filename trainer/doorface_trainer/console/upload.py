"""The body of a request that carries one file."""

from collections.abc import Mapping
from typing import Any

from flask import abort
from werkzeug.exceptions import ClientDisconnected
from werkzeug.wsgi import LimitedStream, get_content_length

from doorface.errors import DoorfaceError


class Upload:
    """Its length may be unknown, as behind Home Assistant's ingress. `read` raises unless all of it arrives."""

    def __init__(self, environ: Mapping[str, Any], max_bytes: int) -> None:
        size = get_content_length(dict(environ))
        if size and size > max_bytes:
            abort(413)
        is_chunked = environ.get("wsgi.input_terminated")
        self._body = environ["wsgi.input"] if is_chunked else LimitedStream(environ["wsgi.input"], size or 0)
        self._max_bytes, self._count = max_bytes, 0

    def read(self, size: int) -> bytes:
        try:
            content: bytes = self._body.read(size)
        except (OSError, ValueError):
            raise ClientDisconnected from None
        self._count += len(content)
        if self._count > self._max_bytes:
            abort(413)
        if not self._count:
            raise DoorfaceError("the file is empty")
        return content
