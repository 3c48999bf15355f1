"""`console --network`: serves the home network with a certificate and a password of the console's own."""

import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import ifaddr

from doorface_trainer.console.access import EVERY_ADDRESS, LOOPBACK, Access, host_name, machine_names
from doorface_trainer.console.certificate import own_certificate
from doorface_trainer.console.login import Login
from doorface_trainer.site.box import box_folder


def network_access(
    listen: str | None,
    port: int | None,
    urls: Sequence[str],
    password: str | None,
    certificate: Path | None,
    private_key: Path | None,
    proxy: str | None,
) -> Access:
    """Makes whichever of the password and the certificate is not given."""
    names, authority = [*filter(None, map(host_name, urls)), *_addresses(), *machine_names()], None
    if not (certificate or private_key or proxy):
        certificate, authority = own_certificate(box_folder() / "console", names)
        private_key = certificate
    login = Login(file=box_folder() / "console" / "login.json") if password is None else None
    place = (listen or EVERY_ADDRESS, port, urls)
    return Access(
        *place, password, certificate, private_key, proxy, stored_login=login, own_names=names, authority=authority
    )


def _addresses() -> list[str]:
    """This machine's IPv4 addresses, first the one by which it reaches its router."""
    found = [each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips if isinstance(each.ip, str)]
    with suppress(OSError), closing(socket.socket(type=socket.SOCK_DGRAM)) as probe:
        # This only looks the route up. Nothing is sent.
        probe.connect(("192.0.2.1", 9))
        found.insert(0, probe.getsockname()[0])
    return [each for each in dict.fromkeys(found) if each != LOOPBACK]
