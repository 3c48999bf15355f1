"""Makes family photos from the sample faces, and enrols folders of them."""

import zipfile
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np

from doorface.files.atomic import replacing
from doorface.vision.model.events import Person
from doorface.vision.model.geometry import rescale
from doorface.vision.model.manifold import unit
from doorface.vision.profiles import LEARNED_THRESHOLDS
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.demo import samples
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.enrol.findings import Findings
from doorface_trainer.enrol.outcome import enrol_household
from doorface_trainer.enrol.people import CONFIRMED, RECOVERED, PersonFolder, find_people, is_photo
from doorface_trainer.enrol.photo import read_photo
from support import appearance

# People of the ORL set.
ANN, BOB, CAL, EVE = 10, 5, 12, 6


def portrait(person, shot=0, scale=1.5):
    return rescale(read_photo(samples.orl_photos(person)[shot]), scale)


def together(*portraits):
    """Side by side, on a grey wall."""
    height = max(len(each) for each in portraits) + 40
    margins = [((height - len(each)) // 2, (height - len(each) + 1) // 2) for each in portraits]
    framed = zip(portraits, margins, strict=True)
    return np.hstack([np.pad(each, (margin, (20, 20), (0, 0)), constant_values=90) for each, margin in framed])


def save(path, image):
    """Never shows half a file, since a console may be watching the folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return path


def album(folder, person, shots=3):
    return [save(folder / f"{shot}.png", together(portrait(person, shot))) for shot in range(shots)]


def enrolled(root, profile, strangers=()):
    folders = find_people(root)
    findings = {file: extract(file, profile) for folder in folders for file in folder.files}
    lenient = [*strangers, *(file for folder in folders for file in folder.confirmed)]
    findings |= {file: extract(file, profile, profile.thresholds.readable) for file in lenient}
    return enrol_household(folders, findings, profile.thresholds, strangers)


def household(files, recovered=(), prominence=lambda file, face: 1, anchors=()):
    """Enrols scripted features, given by their files' names: a photo's are its faces, and a video's its views."""
    findings = {}
    for file, rows in files.items():
        faces = [[row] for row in rows] if is_photo(Path(file)) else [rows]
        findings[Path(file)] = Findings(
            [appearance(each, file, prominence=prominence(file, each[0])) for each in faces]
        )
    kept = {Path("people", each.person.name, RECOVERED): each for each in recovered}
    for file, each in kept.items():
        findings[file] = Findings([appearance(unit(each.manifold.means), file)], recovered=each)
    folders = []
    for name in sorted({file.parts[1] for file in findings if file.parts[0] == "people"}):
        path = Path("people", name)
        ordinary = [file for file in findings if file.parent == path and file not in kept]
        confirmed = [file for file in findings if file.parent == path / CONFIRMED]
        ready = path / RECOVERED if path / RECOVERED in kept else None
        folders.append(PersonFolder(Person(name, name), path, ordinary, (), confirmed, ready))
    marked = [file for file in findings if file.parts[0] == "strangers"]
    return enrol_household(
        folders, findings, LEARNED_THRESHOLDS, marked, (), {each.person.id: each for each in anchors}
    )


def remarks(verdicts):
    return {verdict.file.name: verdict.remark for verdict in verdicts if verdict.remark}


def score(resident, features):
    gallery = Gallery([resident.manifold])
    return gallery.score(features, gallery.prior, 0)[0][0]


def people_files(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith("people/")}


class Page(HTMLParser):
    """A report, as a browser would take it apart."""

    def __init__(self, path):
        super().__init__()
        self.texts, self.tags, self.addresses = [], set(), []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)

    def pictures(self, kind="jpeg"):
        return [address for address in self.addresses if address.startswith(f"data:image/{kind};")]

    @property
    def is_self_contained(self):
        return all(address.startswith(("data:", "#")) for address in self.addresses) and "script" not in self.tags
