"""The tables of the docs."""

from functools import partial

from doorface_trainer.evaluate import tables

table = partial(tables.table, style="github")
