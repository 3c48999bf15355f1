"""Says of each file whether it was used, and if not, why."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from doorface_trainer.enrol.findings import Appearance, Findings, why_no_face
from doorface_trainer.enrol.people import is_recovered
from doorface_trainer.enrol.strangers import MAX_STRANGERS, Strangers
from doorface_trainer.enrol.subject import Selection


@dataclass(frozen=True)
class FileVerdict:
    file: Path
    views: int
    """How many of its views were used."""
    remark: str
    """Why it was left out, or a warning about a file that was used."""
    picture: bytes = b""
    other_faces: Sequence[tuple[bytes, str]] = ()
    """The picture of each face in it that was left out, and why."""


def person_verdicts(selection: Selection) -> list[FileVerdict]:
    def why_not(face: Appearance) -> str:
        if selection.problem:
            return f"it is not clear that this is {selection.name}"
        return selection.why_not.get(face, f"the face does not match {selection.name}'s other pictures")

    used = {*selection.subject, *selection.confirmed}
    warning = f"it is so unlike {selection.name}'s other pictures that it may be someone else"
    warnings = {face.file: warning for face in selection.unlikely}
    return _verdicts(selection.findings, selection.folder.other_files, used, why_not, warnings)


def stranger_verdicts(
    findings: Mapping[Path, Findings], others: Sequence[Path], strangers: Strangers, mistaken: Mapping[Appearance, str]
) -> list[FileVerdict]:
    def why_not(face: Appearance) -> str:
        if face in mistaken:
            return f"this is {mistaken[face]}, whom it would lock out"
        return f"only the {MAX_STRANGERS} faces that are most like a resident are kept"

    warnings = {
        face.file: f"it looks like {name}; if it is {name}, remove it, or the door may be slow to name them"
        for face, name in strangers.resembles.items()
        if not is_recovered(face.file)
    }
    return _verdicts(findings, others, strangers.kept, why_not, warnings)


def _verdicts(
    findings: Mapping[Path, Findings],
    others: Sequence[Path],
    used: Collection[Appearance],
    why_not: Callable[[Appearance], str],
    warnings: Mapping[Path, str],
) -> list[FileVerdict]:
    verdicts = []
    for file, found in findings.items():
        faces = sorted(found.appearances, key=lambda face: -face.prominence)
        taken = [face for face in faces if face in used]
        rest = [(face.picture, why_not(face)) for face in faces if face not in used]
        if taken:
            views = sum(len(face.views) for face in taken)
            verdicts.append(FileVerdict(file, views, warnings.get(file, ""), taken[0].picture, rest))
        elif rest:
            verdicts.append(FileVerdict(file, 0, rest[0][1], rest[0][0], rest[1:]))
        else:
            # The file's name is shown beside the remark, and need not be in it.
            verdicts.append(FileVerdict(file, 0, why_no_face([found]).replace(f" {file}", ""), found.picture))
    return verdicts + [FileVerdict(file, 0, "it is not a known kind of video or photo") for file in others]
