"""Tables for a terminal, and for the docs."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate

from doorface.files.names import printable


def table(header: Sequence[str], rows: Iterable[Iterable[object]], style: str = "plain") -> str:
    """Every cell is text, so that a person called 007 keeps their zeros. `style` is one of tabulate's."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    return tabulate(cells, header, style, disable_numparse=True)
