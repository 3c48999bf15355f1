"""Whom enrolment lets into a manifold, whom it turns away, and what marking a stranger does."""

import itertools
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2

from doorface.store.comparing import is_same_person
from doorface.vision.model.manifold import unit
from doorface_trainer.enrol.people import find_people
from measure.albums import Albums, albums_of, count, lfw_albums
from measure.study import Study, images_of
from measure.tables import table

PEOPLE = 40
FAMILIES = 60
VISIT_SETS = ("nrc", "nuaa")
TWINS = ("247", "248")


def _families(study: Study) -> list[list[list[Path]]]:
    """Each member's photos, by family."""
    families = sorted(path for path in (study.data / "families").iterdir() if path.is_dir())[:FAMILIES]
    return [[sorted(member.glob("*.jpg")) for member in sorted(family.iterdir())] for family in families]


def _enters(albums: Albums, own: Sequence[Path], photo: Path, others: Mapping[str, Sequence[Path]]) -> bool:
    selection = albums.enrol({"ann": [*own, photo], **others}).enrolments[0].selection
    return any(face.file == photo for face in selection.subject)


def misfiled(study: Study) -> str:
    albums = albums_of(study, "learned")
    lfw = itertools.permutations(lfw_albums(study, PEOPLE), 2)
    pairs = [pair for family in _families(study) for pair in itertools.permutations(family[:3], 2)]
    relatives = [(own[:3], other) for own, other in pairs if len(own) >= 3 and len(other) >= 3]
    rows = [
        ["`learned`, three LFW photos", "Not enrolled", count([_enters(albums, a[:3], b[0], {}) for a, b in lfw])],
        [
            "`learned`, three family photos",
            "A relative, not enrolled",
            count([_enters(albums, own, other[0], {}) for own, other in relatives]),
        ],
        [
            "",
            "A relative, enrolled",
            count([_enters(albums, own, other[0], {"bea": other[1:4]}) for own, other in relatives]),
        ],
    ]
    return table(["The folder", "One more photo, of someone", "Entered the manifold"], rows + _classic_misfiled(study))


def _classic_misfiled(study: Study) -> list[list[str]]:
    albums, outsiders, residents = albums_of(study, "classic"), [], []
    with tempfile.TemporaryDirectory() as folder:
        for name in VISIT_SETS:
            people = find_people(study.data / "visits" / name / "enrol")
            for other in people:
                images, frame = images_of(other.files[0]), Path(folder) / f"{name}-{other.person.id}.png"
                cv2.imwrite(str(frame), images[len(images) // 2])
                for own in (each for each in people if each is not other and albums.face(frame) is not None):
                    outsiders.append(_enters(albums, own.files, frame, {}))
                    residents.append(_enters(albums, own.files, frame, {"bea": other.files}))
    return [["`classic`, the visit sets' videos", "Not enrolled", count(outsiders)], ["", "Enrolled", count(residents)]]


def everyday_photos(study: Study) -> str:
    albums, rows = albums_of(study, "learned"), []
    members = [member for family in _families(study) for member in family if len(member) >= 3]
    for (title, people), photos in itertools.product(
        {"LFW": lfw_albums(study, PEOPLE), "Families": members}.items(), (2, 3)
    ):
        enrolments = [albums.enrol({"ann": album[:photos]}).enrolments[0] for album in people]
        unused = [not verdict.views for each in enrolments if each.resident for verdict in each.verdicts]
        rows.append([f"{title}, {photos} photos", count([bool(each.problem) for each in enrolments]), count(unused)])
    return table(["Each person's folder", "Left out", "Photos left out of the rest"], rows)


def marked(study: Study) -> str:
    albums, muct = albums_of(study, "learned"), study.data / "muct"
    cases: dict[str, list[list[bool]]] = {}

    def add(title: str, own: Sequence[Path], mark: Path, visits: Sequence[Path]) -> None:
        for results, marks in zip(cases.setdefault(title, [[], []]), ([], [mark]), strict=True):
            if (outcome := albums.enrol({"ann": own}, marks)).residents:
                results += albums.matches(outcome, visits)

    for one, other in itertools.permutations(TWINS):
        own, sisters = (sorted(muct.glob(f"i{twin}*")) for twin in (one, other))
        add("MUCT's twins, each enrolled in turn: the other's photos", own[:5], sisters[0], sisters[5:])
        add("The enrolled twin's photos", own[:5], sisters[0], own[5:])
    for album in lfw_albums(study, PEOPLE):
        add("LFW, with the resident's own photo marked by mistake: a further one", album[:3], album[3], album[4:])
    rows = [[title, *map(count, results)] for title, results in cases.items()]
    return table(["Photos that match", "Nothing marked", "One photo marked"], rows)


def versions(study: Study) -> str:
    albums = albums_of(study, "learned")

    def row(title: str, pairs: Sequence[tuple[Sequence[Path], Sequence[Path]]]) -> list[str]:
        residents = [(albums.alone(old), albums.alone(new)) for old, new in pairs]
        poses = [(unit(new.manifold.means), unit(old.manifold.means)) for old, new in residents if old and new]
        return [title, count([is_same_person(*pair, albums.profile.thresholds) for pair in poses])]

    lfw, families = lfw_albums(study, PEOPLE), _families(study)
    members = [member for family in families for member in family if len(member) >= 5]
    relatives = [pair for family in families for pair in itertools.combinations(family[:3], 2)]
    rows = [
        row("Two more of their own, LFW", [(album[:3], album) for album in lfw]),
        row("Two more of their own, families", [(album[:3], album[:5]) for album in members]),
        row("Two others of their own instead, families", [(album[:3], album[3:5]) for album in members]),
        row("A relative's instead", [(old[:3], new[:3]) for old, new in relatives]),
        row("Someone else's instead, LFW", [(old[:3], new[:3]) for old, new in itertools.combinations(lfw, 2)]),
    ]
    return table(["Three photos, and then", "Taken for the same person"], rows)


SECTIONS = {"misfiled": misfiled, "everyday-photos": everyday_photos, "marked-strangers": marked, "versions": versions}
