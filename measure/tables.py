"""The tables of the docs."""

from functools import partial

from doorface_trainer import tables

table = partial(tables.table, style="github")
