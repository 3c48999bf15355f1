"""The `doorface-train` command. `commands/` has a file for each of its commands."""

import click

from doorface.commands._group import Commands


@click.group(cls=Commands, package="doorface_trainer.commands")
@click.version_option(package_name="doorface")
def commands() -> None:
    """Turn videos and photos of the residents into a bundle for the door."""
