"""A folder of models and residents' files, each named by its hash. A door has one, and so does a site."""

from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from doorface.bundle.manifest import sha256
from doorface.files.atomic import replacing


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checked: dict[str, object] = {}
        """The files that have matched their hash, each with its size and time then. Clear it to check them again."""

    def content(self, digest: str) -> bytes | None:
        """None if the file is missing or damaged."""
        with suppress(OSError):
            content = (self.folder / digest).read_bytes()
            return content if sha256(content) == digest else None
        return None

    def has(self, digest: str) -> bool:
        """Quick, since it does not check the content."""
        return (self.folder / digest).exists()

    def lacking(self, hashes: Iterable[str]) -> list[str]:
        return sorted(digest for digest in hashes if not self._is_whole(digest))

    def write(self, content: bytes) -> None:
        if self.lacking([digest := sha256(content)]):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(self.folder / digest) as draft:
                draft.write_bytes(content)

    def unused(self, wanted: Container[str]) -> list[Path]:
        return [path for path in self.folder.glob("*") if path.name not in wanted]

    def _is_whole(self, digest: str) -> bool:
        with suppress(OSError):
            found = (self.folder / digest).stat()
            stamp = found.st_ino, found.st_size, found.st_ctime_ns
            if self.checked.get(digest) == stamp or self.content(digest) is not None:
                self.checked[digest] = stamp
                return True
        return False
