"""Writes the reports: self-contained pages that only their owner can read, since they hold faces."""

import base64
from collections.abc import Sequence
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.outputs import check_outputs
from doorface_trainer.enrol.people import is_photo, is_video


def render(template: str, **values: object) -> str:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("doorface_trainer"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["data_uri"] = _data_uri
    return pages.get_template(template).render(values)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        # A file's name need not be UTF-8.
        draft.write_text(text, encoding="utf-8", errors="replace")


def check_results(outputs: Sequence[Path], inputs: Sequence[Path] = ()) -> None:
    """Refuses, besides what `check_outputs` does, a name that could be one of the user's videos or photos."""
    for output in outputs:
        if is_photo(output) or is_video(output):
            raise DoorfaceError(f"{output} is named like a video or photo; choose another name")
    check_outputs(outputs, inputs)


def _data_uri(content: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
