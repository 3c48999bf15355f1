"""`doorface repair`"""

from pathlib import Path

import click

from doorface.commands._options import bundle_path, open_archive, state_dir_option


@click.command()
@click.argument("bundle", type=bundle_path, required=False)
@state_dir_option
def command(bundle: Path | None, state_dir: Path) -> None:
    """Mend a damaged state file, keeping revoked people out. BUNDLE is needed only if its spare copy is lost too.

    It also makes the door believe its clock again, after that has run ahead and been put back.
    """
    from doorface.store.chores import repair
    from doorface.store.owner import open_store

    archive = open_archive(bundle) if bundle else None
    click.echo(repair(open_store(state_dir), archive))
