"""The address of a broker or a camera, which may hold a password."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from doorface.errors import DoorfaceError


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str, default_ports: Mapping[str, int], subject: str, has_path: bool = False) -> "Address":
        """Parses an address. An error never quotes it, since it may hold a password."""
        schemes = " or ".join(f"{scheme}://" for scheme in default_ports)
        refusal = DoorfaceError(
            f"{subject} must have the form [USER:PASSWORD@]HOST[:PORT]{'/PATH' if has_path else ''} after {schemes},"
            " with any of / ? # @ and spaces in the password percent-encoded"
        )
        try:
            parts = urlsplit(text)
            port = parts.port
            # A name that cannot be encoded would otherwise fail later, in a network thread.
            (parts.hostname or "").encode("idna")
        except ValueError:
            raise refusal from None
        rest = parts.path.strip("/") + parts.query + parts.fragment
        if parts.scheme not in default_ports or not parts.hostname or port == 0 or text.split() != [text]:
            raise refusal
        # After a bare slash in a password, its first half would pass for the port.
        if rest and (not has_path or "@" in rest):
            raise refusal
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return cls(parts.scheme, parts.hostname, port or default_ports[parts.scheme], username, password)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_broker(text: str) -> Address:
    return Address.parse(text, {"mqtt": 1883, "mqtts": 8883}, "the broker's address")
