"""The store's models and residents' files, each named by its hash."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from doorface.bundle.archive import Bundle, assemble
from doorface.bundle.manifest import Listed, Manifest, sha256
from doorface.bundle.person_file import from_arrays
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.npz import from_npz
from doorface.store.state import State
from doorface.vision.model.resident import Resident


class Files:
    def __init__(self, store_folder: Path) -> None:
        self.folder = store_folder / "files"

    def content(self, digest: str) -> bytes | None:
        """None if the file is missing or damaged."""
        with suppress(OSError):
            content = (self.folder / digest).read_bytes()
            return content if sha256(content) == digest else None
        return None

    def write(self, content: bytes) -> None:
        self.folder.mkdir(0o700, exist_ok=True)
        with replacing(self.folder / sha256(content)) as draft:
            draft.write_bytes(content)

    def is_whole(self, manifest: Manifest) -> bool:
        return all(self.content(digest) is not None for digest in manifest.files.values())

    def read_all(self, manifest: Manifest) -> dict[str, bytes]:
        """By the name in the zip. They are not checked."""
        try:
            return {name: (self.folder / digest).read_bytes() for name, digest in manifest.files.items()}
        except OSError as error:
            raise DoorfaceError(
                f"cannot read {error.filename} of the bundle {manifest.id}: {error.strerror}"
            ) from error

    def load(self, manifest: Manifest) -> Bundle:
        return assemble(manifest, self.read_all(manifest), manifest.id)

    def residents(self, people: Iterable[Listed]) -> list[Resident]:
        """Those of them whose files are here and whole."""
        contents = ((listed.person, self.content(listed.sha256)) for listed in people)
        residents = []
        for person, content in contents:
            # A hash in a revocation comes from the workstation, and may be that of any file.
            with suppress(ValueError, BadZipFile):
                residents += [from_arrays(person, from_npz(content))] if content else []
        return residents

    def unerased(self, state: State) -> list[Resident]:
        """The revoked people whose files are still here."""
        here = {path.name for path in self.unused(state)}
        return self.residents(
            Listed(revocation.name, key, digest)
            for key, revocation in state.revoked.items()
            for digest in here.intersection(revocation.hashes)
        )

    def unused(self, state: State) -> list[Path]:
        wanted = state.hashes
        return [path for path in self.folder.glob("*") if path.name not in wanted]
