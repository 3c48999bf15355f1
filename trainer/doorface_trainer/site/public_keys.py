"""Files of colleagues' public ssh keys."""

from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.text_files import read_text
from doorface.link.public_key import PublicKey


def read_keys(path: Path) -> list[PublicKey]:
    lines = [line for line in map(str.strip, read_text(path, "the key file").splitlines()) if line and line[0] != "#"]
    try:
        return [PublicKey.parse(line) for line in lines]
    except DoorfaceError as error:
        raise DoorfaceError(f"{path} has a line that cannot be used: {error}") from None
