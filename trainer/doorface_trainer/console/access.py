"""Where the console listens, and what a browser must know to get in."""

import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from urllib.parse import urlsplit

from doorface.errors import DoorfaceError
from doorface.files.names import normal_name
from doorface.files.text_files import read_text
from doorface_trainer.console.login import Login, checked_password

DEFAULT_PORT = 8770
LOOPBACK, EVERY_ADDRESS = "127.0.0.1", "0.0.0.0"


@dataclass(frozen=True)
class Access:
    """By default only this computer gets in, with the key. Any wider choice is refused unless it is safe."""

    listen: str = LOOPBACK
    port: int | None = None
    """None is `DEFAULT_PORT`, or on loopback any free port if that is taken."""
    urls: Sequence[str] = ()
    """The addresses that browsers on the network use."""
    password: str | None = field(default=None, repr=False)
    certificate: Path | None = None
    private_key: Path | None = None
    proxy: str | None = None
    """The IP address of a reverse proxy that provides TLS. Nothing else may then connect."""
    key: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    ingress: str | None = None
    """The IP address of Home Assistant's ingress, which signs people in. Nothing else may then connect."""
    stored_login: Login | None = None
    """In place of `password`."""
    own_names: Sequence[str] = ()
    """With these, it also answers to any IP address, which unlike a name cannot be someone else's."""
    authority: bytes | None = None
    """The certificate that a browser must trust, if the console has made its own."""

    def __post_init__(self) -> None:
        is_shared = not parse_ip(self.listen).is_loopback or self.urls or self.proxy
        if self.peer:
            parse_ip(self.peer)
        if self.ingress:
            if self.has_password or self.is_https or self.urls:
                raise DoorfaceError("with --ingress, Home Assistant provides the address, the login and TLS")
            return
        if is_shared and not self.has_password:
            raise DoorfaceError("serving the network needs a password: give --network, or --password-file FILE")
        if is_shared and not self.is_https:
            raise DoorfaceError("serving the network needs TLS: give --tls-cert and --tls-key, or --proxy ADDRESS")
        if self.password is not None:
            checked_password(self.password)
        if bool(self.certificate) != bool(self.private_key):
            raise DoorfaceError("--tls-cert and --tls-key go together")
        if self.proxy and not self.urls:
            raise DoorfaceError("with --proxy, give the address that browsers use, as --url https://NAME")
        for url in self.urls:
            if not host_name(url) or urlsplit(url).scheme != "https" or urlsplit(url).path.strip("/"):
                raise DoorfaceError("--url must be https://NAME or https://NAME:PORT, with no path")

    @property
    def peer(self) -> str | None:
        """The only machine that may connect, if there is one."""
        return self.ingress or self.proxy

    @property
    def has_password(self) -> bool:
        return self.password is not None or bool(self.stored_login)

    @property
    def is_https(self) -> bool:
        """As the browser sees it."""
        return bool(self.certificate or self.proxy)

    @property
    def host_names(self) -> list[str]:
        """All that the console answers to, the one that it prints first."""
        address = parse_ip(self.listen)
        if self.urls and not self.own_names:
            return [name for url in self.urls if (name := host_name(url))]
        if address.is_unspecified:
            return list(self.own_names or machine_names())
        return [str(address), "localhost"] if address.is_loopback else [str(address)]

    def address(self, port: int) -> str:
        """What to open in a browser. Once there is a password, there is no key."""
        name = self.host_names[0]
        own = f"{'https' if self.is_https else 'http'}://{f'[{name}]' if ':' in name else name}:{port}"
        key = self.stored_login.first_key if self.stored_login else None if self.password or self.ingress else self.key
        return f"{self.urls[0].rstrip('/') if self.urls else own}/{f'?key={key}' if key else ''}"


def machine_names() -> list[str]:
    own = socket.gethostname().lower()
    return [own, f"{own.split('.')[0]}.local", "localhost", LOOPBACK]


def read_password(path: Path) -> str:
    return normal_name(read_text(path, "the password file"))


def host_name(url: str) -> str | None:
    """None for an address that is malformed or holds a login."""
    try:
        parts = urlsplit(url)
        return parts.hostname if parts.username is None and parts.port != 0 else None
    except ValueError:
        return None


def parse_ip(text: str) -> IPv4Address | IPv6Address:
    try:
        address = ip_address(LOOPBACK if text == "localhost" else text)
    except ValueError:
        raise DoorfaceError(f"{text[:60]!r} is not an IP address, such as 192.168.1.20, or 0.0.0.0 for all") from None
    return getattr(address, "ipv4_mapped", None) or address
