"""What confirming one sighting in sunglasses or a mask does, for the resident and for strangers."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2

from doorface.cameras.video_file import VideoFile
from doorface.vision.model.resident import Resident
from doorface_trainer.enrol.people import find_people
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.evaluate.playback import play_images
from doorface_trainer.evaluate.results import Result
from doorface_trainer.evaluate.visits import Kind, Visit
from measure.albums import Albums, albums_of, count, lfw_albums
from measure.occlusion import COVERS, wearing
from measure.study import Study, images_of
from measure.tables import table

PEOPLE = 80
VISIT_SETS = ("nrc", "vidtimit")
HEADER = ["Before", "After"]


def photos(study: Study) -> str:
    """Each person is enrolled alone from three photos, and confirmed in a fourth. Everyone's fifth visits."""
    albums, people, rows = albums_of(study, "learned"), lfw_albums(study, PEOPLE), []
    with tempfile.TemporaryDirectory() as folder:
        for cover, parts in COVERS.items():
            dress = wearing(parts, albums.profile)
            covered = {
                photo: Path(folder) / f"{cover}-{photo.parent.name}-{photo.stem}.png"
                for album in people
                for photo in album[3:]
            }
            for photo, path in covered.items():
                cv2.imwrite(str(path), dress(read_photo(photo)))
            cases: defaultdict[str, list[list[bool]]] = defaultdict(lambda: [[], []])
            for album in (each for each in people if albums.alone(each[:3])):
                others = [each[4] for each in people if each is not album]
                visits = {
                    "The resident, wearing it": [covered[album[4]]],
                    "Strangers": others,
                    "Strangers wearing the same": [covered[photo] for photo in others],
                }
                for stage, confirmed in enumerate(([], [covered[album[3]]])):
                    outcome = albums.enrol({"ann": album[:3]}, confirmed=confirmed)
                    for title, files in visits.items():
                        cases[title][stage] += albums.matches(outcome, files)
            rows += [[cover, title, *map(count, results)] for title, results in cases.items()]
    return table(["Cover", "Photos that match", *HEADER], rows)


def _play(albums: Albums, household: Sequence[Resident], clip: Path, cover: str | None) -> Result:
    visitor = next((each.person for each in household if each.person.name == clip.parent.name), None)
    images = images_of(clip) if cover is None else list(map(wearing(COVERS[cover], albums.profile), images_of(clip)))
    played = play_images(albums.profile, household, images, VideoFile(clip).fps)
    return Result(Visit(clip, Kind.RESIDENT if visitor else Kind.STRANGER, visitor), played)


def _confirm(albums: Albums, files: Sequence[Path], missed: Result, folder: Path) -> Resident:
    """The resident, with the door's own picture of the missed visit confirmed."""
    sighting = folder / f"{len(list(folder.iterdir()))}.jpg"
    sighting.write_bytes(next(iter(missed.played.portraits.values())))
    return albums.enrol({missed.visit.file.parent.name: files}, confirmed=[sighting]).residents[0]


def visits(study: Study) -> str:
    """Whole replays. Every other person is enrolled, and each has their first missed visit confirmed."""
    albums, rows = albums_of(study, "learned"), []
    with tempfile.TemporaryDirectory() as folder:
        for cover in COVERS:
            cases: defaultdict[str, list[list[bool]]] = defaultdict(lambda: [[], []])
            for name in VISIT_SETS:
                root = study.data / "visits" / name
                people = {each.person.name: each.files for each in find_people(root / "enrol")[::2]}
                household, clips = albums.enrol(people).residents, sorted(root.glob("probe/*/*.mp4"))
                before = [_play(albums, household, clip, cover) for clip in clips]
                missed = [
                    each for each in before if each.visit.resident and not each.is_named and each.played.portraits
                ]
                first = {each.visit.resident: each for each in reversed(missed)}
                taught = [
                    _confirm(albums, people[each.person.name], first[each.person], Path(folder))
                    if each.person in first
                    else each
                    for each in household
                ]
                for earlier in before:
                    clip = earlier.visit.file
                    for stage, result in enumerate((earlier, _play(albums, taught, clip, cover))):
                        cases["Wrong names, everyone wearing it"][stage].append(bool(result.wrong_names))
                        if earlier.visit.resident:
                            which = "The confirmed visits" if earlier in first.values() else "Residents' other visits"
                            cases[f"{which} named"][stage].append(result.is_named)
                        else:
                            plain = _play(albums, taught if stage else household, clip, None)
                            cases["Strangers named, not wearing it"][stage].append(bool(plain.names))
            rows += [[cover, title, *map(count, results)] for title, results in sorted(cases.items())]
    return table(["Cover", "Visits", *HEADER], rows)


SECTIONS = {"confirmed-photos": photos, "confirmed-visits": visits}
