"""Zips in memory: written the same each time, and read in bounded time and space, whoever made them."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import PureWindowsPath

MAX_ENTRIES = 50_000
_DIRECTORY_ENTRY = b"PK\x01\x02"
_COMPRESSIBLE = (".json", ".npy", ".xml")


def zip_of(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            # A bare ZipInfo carries a fixed date, and is unpacked for its owner alone.
            method = zipfile.ZIP_DEFLATED if name.endswith(_COMPRESSIBLE) else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


class Zipped:
    def __init__(self, content: bytes) -> None:
        # zipfile lists every entry before it can be asked how many there are.
        if content.count(_DIRECTORY_ENTRY) > MAX_ENTRIES:
            raise ValueError(f"it holds more than the limit of {MAX_ENTRIES} files")
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self.sizes: dict[str, int] = {}
        """Each file's unpacked bytes."""
        for entry in self._archive.infolist():
            # Windows' rules know both kinds of slash, and drives.
            path = PureWindowsPath(entry.filename)
            if path.anchor or ".." in path.parts:
                raise ValueError(f"the path {entry.filename!r} leads out of the archive")
            if entry.filename in self.sizes:
                raise ValueError(f"it holds {entry.filename!r} twice")
            # zipfile cannot stop the other methods at a given length.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{entry.filename!r} is compressed by a method other than deflate")
            if not entry.filename.endswith("/"):
                self.sizes[entry.filename] = entry.file_size

    def read(self, name: str) -> bytes:
        if name not in self.sizes:
            raise ValueError(f"it lacks {name}")
        with self._archive.open(name) as file:
            # Without a length, an entry that understates its size would be inflated whole.
            return file.read(self.sizes[name])
