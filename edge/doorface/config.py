"""The TOML config, in which any option of `doorface run` can stand."""

import sys
from pathlib import Path

import click

from doorface.errors import DoorfaceError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 2**20


def apply_config(context: click.Context, option: click.Parameter, path: Path | None) -> None:
    """Makes the file's values the defaults, so that they are checked like the command line's, which wins."""
    if path is None:
        return
    if path.stat().st_size > MAX_BYTES:
        raise DoorfaceError(f"the config {path} is larger than the limit of 1 MB")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError as error:
        raise DoorfaceError(f"the config {path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise DoorfaceError(f"the config {path} is not valid TOML: {error}") from error
    known = sorted(str(other.name) for other in context.command.params if other is not option)
    for key, value in settings.items():
        if key not in known:
            raise DoorfaceError(f"the config {path} has an unknown key {key!r}; the keys are {', '.join(known)}")
        if type(value) not in (str, int, float):
            raise DoorfaceError(f"in the config {path}, {key} must be text or a number")
    context.default_map = {key: str(value) for key, value in settings.items()}
