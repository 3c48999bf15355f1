"""Options that several commands share."""

import click

from doorface.commands._group import PATH

weights_option = click.option(
    "--weights", type=PATH, metavar="DIR", help="A folder with the YuNet and SFace files, instead of a download."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="How many processes to use.  [default: one for each core]"
)
models_option = click.option(
    "--models", type=PATH, metavar="DIR", help="A folder of models from `fit`, which replace the built-in ones."
)
