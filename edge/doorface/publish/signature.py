"""Signs `authenticated`, so that no other client of the broker can forge it. See `docs/reference/mqtt.md`."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.text_files import read_text

SIGNED_KEYS = ("event_type", "device", "person", "person_id", "time")
# Long enough that one overheard signature allows no guessing, and plain enough that a hub reads it unchanged.
SECRET = re.compile(r"[A-Za-z0-9+/=_-]{32,256}")


@dataclass(frozen=True)
class Signer:
    secret: str = field(repr=False)

    def sign(self, payload: Mapping[str, object]) -> str:
        """HMAC's two nested, keyed hashes, in text: Home Assistant's `sha256` takes no bytes, which HMAC itself needs.

        Each key fills one block of SHA-256. The outer hash prevents length extension, and each value is hashed to a
        fixed length, so that no two events give the same message.
        """
        message = "".join(_sha256(str(payload[key])) for key in SIGNED_KEYS)
        inner_key, outer_key = _sha256(f"inner{self.secret}"), _sha256(f"outer{self.secret}")
        return _sha256(outer_key + _sha256(inner_key + message))


def load_signer(secret_file: Path | None) -> Signer | None:
    """Returns None if there is no secret. An error never repeats the file's content."""
    secret = read_text(secret_file, "the event secret").strip() if secret_file else ""
    if secret and not SECRET.fullmatch(secret):
        raise DoorfaceError(
            f"the event secret {secret_file} must be one line of 32 to 256 letters, digits or any of + / = _ -;"
            " `openssl rand -hex 32` makes one"
        )
    return Signer(secret) if secret else None


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
