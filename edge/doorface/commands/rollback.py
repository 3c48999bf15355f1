"""`doorface rollback`"""

from pathlib import Path

import click

from doorface.commands._options import state_dir_option
from doorface.errors import DoorfaceError


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Also go back to another face, longer dates or fewer marked strangers.")
@state_dir_option
def command(yes: bool, state_dir: Path) -> None:
    """Return to the bundle before the current one."""
    from doorface.store.chores import roll_back
    from doorface.store.owner import open_store

    done, proposal = roll_back(open_store(state_dir), yes)
    click.echo(done)
    if proposal.doubts and not yes:
        raise DoorfaceError(f"held back, since it {'; '.join(proposal.doubts)}; --yes does that too")
