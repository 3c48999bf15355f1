"""`doorface-train demo`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._options import weights_option


@click.command()
@weights_option
@click.option(
    "-o", "--output", type=PATH, metavar="DIR", default="demo-output", show_default=True, help="For its files."
)
@click.option("--console", is_flag=True, help="Serve the web console, with a simulated door, and print its address.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="For --console.  [default: 8770, or a free one]"
)
def command(weights: Path | None, output: Path, console: bool, port: int | None) -> None:
    """Enrol a sample face, then run the door's loop on that person and on strangers."""
    if port is not None and not console:
        raise click.UsageError("--port is for --console")
    if not console:
        from doorface_trainer.demo.replay import run_demo

        return run_demo(output, weights)

    from doorface_trainer.console.access import Access
    from doorface_trainer.console.server import ending_quietly, serving, wait_for_ever
    from doorface_trainer.console.state import Console
    from doorface_trainer.demo.site import await_resident, demo_site

    with (
        ending_quietly(),
        demo_site(output, weights) as site,
        serving(Console(site, is_demo=True), Access(port=port)) as address,
    ):
        await_resident(site)
        click.echo(address)
        click.echo(f"Open that address in a browser. Ctrl-C stops the demo, and deletes {site.folder}.", err=True)
        return wait_for_ever()
