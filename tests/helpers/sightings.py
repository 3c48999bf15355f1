"""Visits at the doors of `local_doors`, whose sightings hold features in place of a picture."""

import itertools
import math
import time
from contextlib import suppress

import numpy as np

from doorface.store.history.database import HISTORY_FILE, open_history
from doorface.store.history.visit import Visit
from doorface.vision.model.manifold import unit
from doorface_trainer.enrol.findings import Findings
from doorface_trainer.enrol.reading import Reader
from doorface_trainer.site.local_files import save
from local_doors import made_up
from support import appearance

MARK = b"features:"
_numbers = itertools.count(1)


def looks(seed, light=0, likeness=0.9):
    """The made-up face of that seed, in a light of its own."""
    face = made_up("someone", seed).manifold.means[0]
    other = np.random.default_rng([7, light]).standard_normal(len(face))
    return likeness * face + math.sqrt(1 - likeness**2) * unit(other - (other @ face) * face)


def scripted(features):
    return MARK + features.astype(np.float32).tobytes()


def script_sightings(monkeypatch):
    """Makes enrolment read such a file as a photo of one face."""
    real = Reader.extract

    def extract(reader, file):
        with suppress(OSError):
            if (content := file.read_bytes()).startswith(MARK):
                return Findings([appearance([np.frombuffer(content[len(MARK) :], np.float32)], file)])
        return real(reader, file)

    monkeypatch.setattr(Reader, "extract", extract)


def come(doors, person_id, features, door="porch", verdict="authenticated"):
    """Writes the visit and its sighting as a door's service does. `features` may be a JPEG. Returns DOOR@SIGHTING."""
    store, number, now_ms = doors.store(door), next(_numbers), round(time.time() * 1000)
    name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{number}.{person_id}.jpg"
    save(store.sightings / name, features if isinstance(features, bytes) else scripted(features))
    with open_history(store.folder / HISTORY_FILE, create=True, is_door=True) as history:
        history.add([Visit(f"v{number}", door, now_ms, now_ms, verdict, "someone", person_id, sighting=name)])
    return f"{door}@{name}"
