"""An OpenSSH public key."""

import base64
import hashlib
import re
from dataclasses import dataclass

from doorface.errors import DoorfaceError

KEY = re.compile(r"((?:ssh|ecdsa|sk)-[a-z0-9@.-]+) +([A-Za-z0-9+/]{16,4000}={0,2})(?: +(.{0,500}))?")


@dataclass(frozen=True)
class PublicKey:
    kind: str
    blob: str
    comment: str = ""

    @classmethod
    def parse(cls, line: str) -> "PublicKey":
        """Parses one bare key. Options or a second line are refused, since they could give the key a shell."""
        match = KEY.fullmatch(line.strip())
        if not match or not match[0].isprintable() or not _is_of_kind(match[2], match[1]):
            raise DoorfaceError("it is not one OpenSSH public key; give the file that ends in .pub")
        return cls(match[1], match[2], match[3] or "")

    @property
    def fingerprint(self) -> str:
        """As `ssh-keygen -l` prints it."""
        return "SHA256:" + base64.b64encode(hashlib.sha256(base64.b64decode(self.blob)).digest()).decode().rstrip("=")

    def __str__(self) -> str:
        return f"{self.kind} {self.blob} {self.comment}".rstrip()


def _is_of_kind(blob: str, kind: str) -> bool:
    """A key's bytes begin with its kind."""
    return len(blob) % 4 == 0 and base64.b64decode(blob).startswith(len(kind).to_bytes(4, "big") + kind.encode())
