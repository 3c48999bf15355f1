"""The commands that reach doors."""

import click

COMMANDS: list[click.Command] = []
