"""Edits the TOML files that people also edit, keeping their comments and order."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.text_files import read_text, read_toml
from doorface_trainer.site.local_files import make_private_folder


@contextmanager
def editing_toml(path: Path, check: Callable[[Path], object] | None = None, new: str = "") -> Iterator[Any]:
    """Yields the document, or `new` if there is no file, and saves any change that `check` accepts.

    The caller holds the site's lock.
    """
    before = None
    if path.exists():
        read_toml(path, "the file")  # for its messages
        before = read_text(path, "the file")
    document = tomlkit.parse(new if before is None else before)
    yield document
    if (after := tomlkit.dumps(document)) == before:
        return
    make_private_folder(path.parent)
    with replacing(path.resolve()) as draft:
        draft.write_bytes(after.encode())
        try:
            if check:
                check(draft)
        except DoorfaceError as error:
            raise DoorfaceError(str(error).replace(str(draft), str(path))) from None


def set_values(table: Any, values: Mapping[str, object]) -> None:
    """None removes a key. A value that is already there keeps its spelling."""
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        elif table.get(key) != value:
            table[key] = value
