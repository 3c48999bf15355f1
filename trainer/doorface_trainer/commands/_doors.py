"""What the commands that reach doors share."""

import click

from doorface.commands._group import PATH
from doorface_trainer.sync.hosts import DEFAULT_HOSTS

hosts_option = click.option(
    "--hosts",
    type=PATH,
    metavar="FILE",
    envvar="DOORFACE_HOSTS",
    help=f"The hosts file. Without a HOST, all its doors are meant.  [default: {DEFAULT_HOSTS}]",
)
doors_argument = click.argument("doors", metavar="[HOST]...", nargs=-1)
