"""Reads a data folder's `labels.csv`, as spreadsheets save it."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from doorface.errors import DoorfaceError

LABELS = "labels.csv"
MAX_MB = 200
DELIMITERS = ",;\t"


@dataclass(frozen=True)
class Row:
    table: Path
    line: int
    cells: dict[str, str]
    decimal_comma: bool

    @property
    def photo(self) -> Path:
        return self.table.parent / self.text("file").replace("\\", "/")

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise DoorfaceError(f"{self.table}, line {self.line}: {column} is empty")
        return self.cells[column]

    def number(self, column: str) -> float:
        text = self.text(column).replace("\N{MINUS SIGN}", "-")
        try:
            value = float(text.replace(",", ".") if self.decimal_comma else text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise DoorfaceError(f"{self.table}, line {self.line}: {column} is {text!r}; write a number such as 12.5")
        return value

    def number_or_nan(self, column: str) -> float:
        return self.number(column) if self.cells.get(column) else math.nan


def read_labels(folder: Path, columns: Sequence[str]) -> list[Row]:
    """The rows below the header, which must have these columns. A row may stop short of the header's end."""
    path = folder / LABELS
    try:
        if path.stat().st_size > MAX_MB * 2**20:
            raise DoorfaceError(f"{path} is larger than the limit of {MAX_MB} MB")
        text = path.read_text(encoding="utf-8-sig")
        rows = next(filter(None, (_parse(path, text, delimiter, columns) for delimiter in DELIMITERS)), None)
    except OSError as error:
        raise DoorfaceError(f"cannot read {path}: {error.strerror}") from error
    except (UnicodeError, csv.Error) as error:
        raise DoorfaceError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    if not rows:
        raise DoorfaceError(f"{path} needs a header line with a column 'file', and a row for each photo")
    return rows


def _parse(path: Path, text: str, delimiter: str, columns: Sequence[str]) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    names = ([cell.strip().lower() for cell in cells] for cells in reader)
    header = next((cells for cells in names if "file" in cells and len(cells) > 1), None)
    if not header:
        return []
    for column in columns:
        if header.count(column) != 1:
            raise DoorfaceError(f"{path} needs exactly one column {column!r}")
    rows = []
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        if any(cells[len(header) :]):
            raise DoorfaceError(f"{path}, line {reader.line_num}: more values than columns; is a comma unquoted?")
        if any(cells):
            rows.append(Row(path, reader.line_num, dict(zip(header, cells, strict=False)), delimiter != ","))
    return rows
