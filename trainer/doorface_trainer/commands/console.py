"""`doorface-train console`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    say,
)
from doorface_trainer.commands._options import weights_option
from doorface_trainer.commands._site import folder_option


@click.command()
@folder_option
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8770, or a free one]")
@click.option("--listen", default="127.0.0.1", metavar="IP", help="0.0.0.0 serves the network.  [default: 127.0.0.1]")
@click.option("--password-file", type=PATH, metavar="FILE", help="One line. The network needs it.")
@click.option("--tls-cert", type=PATH, metavar="FILE", help="A PEM certificate. The network needs it, or --proxy.")
@click.option("--tls-key", type=PATH, metavar="FILE", help="The certificate's private key.")
@click.option("--proxy", metavar="IP", help="A reverse proxy that provides TLS. Nothing else may then connect.")
@click.option("--url", "urls", multiple=True, metavar="https://NAME", help="What browsers open; may be repeated.")
@weights_option
def command(
    folder: Path,
    port: int | None,
    listen: str,
    password_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    proxy: str | None,
    urls: tuple[str, ...],
    weights: Path | None,
) -> None:
    """In a site folder, or an empty one: serve the web console, and print its address."""
    from doorface.errors import DoorfaceError
    from doorface_trainer.console.access import Access, read_password

    password = read_password(password_file) if password_file else None
    access = Access(listen, port, urls, password, tls_cert, tls_key, proxy)
    if not folder.is_dir():
        raise DoorfaceError(f"there is no folder {folder}")

    from doorface_trainer.console.server import ending_quietly, serving, wait_for_ever
    from doorface_trainer.console.state import Console
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.settings import create_site

    site = create_site(folder, weights=weights) if weights else Site(folder.absolute())
    with ending_quietly(), serving(Console(site), access) as address:
        click.echo(address)
        say(f"Open that address in a browser. It is the console of {site.folder}; Ctrl-C stops it.")
        wait_for_ever()
