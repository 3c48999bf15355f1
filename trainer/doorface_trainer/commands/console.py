"""`doorface-train console`"""

import hashlib
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface.service.systemd import Systemd
from doorface_trainer.commands._doors import (
    say,
)
from doorface_trainer.commands._options import weights_option
from doorface_trainer.commands._site import folder_option

if TYPE_CHECKING:
    from doorface_trainer.console.access import Access


@click.command()
@folder_option
@click.option(
    "--network", is_flag=True, help="Serve the home network. It makes a certificate, and asks for a password."
)
@click.option("--show-address", is_flag=True, help="With --network: print the address and its QR code, and end.")
@click.option("--reset-password", is_flag=True, help="The same, with a new one-time key in place of the password.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8770, or a free one]")
@click.option("--listen", metavar="IP", help="[default: 127.0.0.1, or with --network or --ingress 0.0.0.0]")
@click.option("--password-file", type=PATH, metavar="FILE", help="A password of your own, on one line.")
@click.option("--tls-cert", type=PATH, metavar="FILE", help="A PEM certificate of your own.")
@click.option("--tls-key", type=PATH, metavar="FILE", help="The certificate's private key.")
@click.option("--proxy", metavar="IP", help="A reverse proxy that provides TLS. Nothing else may then connect.")
@click.option("--url", "urls", multiple=True, metavar="https://NAME", help="What browsers open; may be repeated.")
@click.option("--ingress", metavar="IP", help="Home Assistant's ingress. Nothing else may then connect.")
@weights_option
def command(
    folder: Path,
    network: bool,
    show_address: bool,
    reset_password: bool,
    port: int | None,
    listen: str | None,
    password_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    proxy: str | None,
    urls: tuple[str, ...],
    ingress: str | None,
    weights: Path | None,
) -> None:
    """In a site folder, or an empty one: serve the web console, run this machine's doors, and print the address."""
    from doorface_trainer.console.access import DEFAULT_PORT, EVERY_ADDRESS, LOOPBACK, Access, read_password

    password = read_password(password_file) if password_file else None
    if network or show_address or reset_password:
        from doorface_trainer.console.network import network_access

        if ingress:
            raise click.UsageError("--ingress and --network do not go together")
        access = network_access(listen, port, urls, password, tls_cert, tls_key, proxy)
    else:
        listen = listen or (EVERY_ADDRESS if ingress else LOOPBACK)
        access = Access(listen, port, urls, password, tls_cert, tls_key, proxy, ingress=ingress)
        # scripts/start keeps the key when it starts the console again.
        access = replace(access, key=os.environ.pop("DOORFACE_CONSOLE_KEY", "") or access.key)
    if reset_password:
        if not access.stored_login:
            raise click.UsageError("the password is in --password-file; change it there")
        access.stored_login.reset()
    if show_address or reset_password:
        _show(access, access.address(port or DEFAULT_PORT))
    else:
        _serve(folder, access, weights)


def _serve(folder: Path, access: "Access", weights: Path | None) -> None:
    from doorface_trainer.console.server import ending_quietly, serving, wait_for_ever
    from doorface_trainer.console.state import Console
    from doorface_trainer.console.time_zone import adopt_time_zone
    from doorface_trainer.console.work.hub import follow_hubs_broker
    from doorface_trainer.enrol.background import working_apart
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.settings import create_site

    systemd = Systemd()
    if not folder.is_dir():
        raise DoorfaceError(f"there is no folder {folder}")
    site = create_site(folder, weights=weights) if weights else Site(folder.absolute())
    adopt_time_zone(site)
    follow_hubs_broker(site)
    with ending_quietly(), working_apart(), serving(Console(site), access) as address:
        if access.ingress:
            say(f"The console of {site.folder} is in Home Assistant's sidebar.")
        else:
            _show(access, address)
            say(f"It is the console of {site.folder}. Ctrl-C stops it, and any door that it runs.")
        systemd.ready()
        wait_for_ever()


def _show(access: "Access", address: str) -> None:
    click.echo(address)
    if access.own_names:
        import segno

        segno.make(address, error="l").terminal(sys.stderr, compact=True)
    say("Open that address in a browser.")
    if access.authority:
        fingerprint = hashlib.sha256(access.authority).hexdigest().upper()
        say(f"The browser warns until you install the certificate that the first page offers. SHA-256: {fingerprint}")
    if access.stored_login and access.stored_login.first_key:
        say("The address works once, to choose the password. Nobody gets in before that.")
