"""`doorface install`"""

from pathlib import Path

import click

from doorface.commands._options import bundle_path, open_archive, state_dir_option


@click.command()
@click.argument("bundle", type=bundle_path)
@click.option("--force", is_flag=True, help="Even from another site, or older than the current one.")
@state_dir_option
def command(bundle: Path, force: bool, state_dir: Path) -> None:
    """Check BUNDLE (- for standard input), and switch the door over to it."""
    from doorface.store.chores import install
    from doorface.store.owner import open_store

    # Read first: the stick may be readable by root alone.
    archive = open_archive(bundle)
    click.echo(install(open_store(state_dir), archive, force))
