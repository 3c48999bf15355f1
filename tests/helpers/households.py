"""A site of made-up faces, which enrol in no time and need no download."""

import shutil
from functools import cache

from doorface.bundle.person_file import to_arrays
from doorface.files.npz import to_npz
from doorface.store.loader import BundleLoader
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol.recovered import save_recovered
from doorface_trainer.site.settings import create_site
from drawn import kept
from local_doors import made_up
from sshd import train
from support import succeeded

PAST, FUTURE = "until = 2020-01-01\n", "until = 2099-01-01\n"


@cache
def _profile():
    return load_profile("gupta", kept().models)


@cache
def _face(seeds):
    return made_up("someone", *seeds)


def put_face(folder, *seeds):
    """Faces that share no seed are unlike, and twins share all but one of many."""
    save_recovered(folder, to_npz(to_arrays(_face(seeds))), _profile())
    return folder


def is_face(resident, *seeds):
    return resident.manifold.means[0] @ _face(seeds).manifold.means[0] > 0.999


def admitted(loader):
    """The residents whom a daemon would authenticate now."""
    loader.poll()
    return [each for each in (loader.current.residents if loader.current else ()) if not loader.objection(each.person)]


class Household:
    """Each person's face is known by its seed."""

    def __init__(self, doors, *names, **people):
        self.doors, self.site, self.people = doors, doors.site.folder, doors.site.people
        create_site(self.site, "elm", "gupta")
        for name, content in kept().models.items():
            (path := doors.site.recovered_models / "gupta" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        for name in names:
            doors.add(name)
        for name, seed in people.items():
            put_face(self.people / name, seed)
        self.must("apply")

    def run(self, *words, site=None, answer=None):
        self.doors.enter(site or self.site)
        return train(*words, answer=answer)

    def must(self, *words, **options):
        return succeeded(self.run(*words, **options))

    def rules(self, name, text, site=None):
        ((site or self.site) / "people" / name / "person.toml").write_text(text)

    def copy(self, name="copy"):
        return shutil.copytree(self.site, self.doors.root / name)

    def image(self, door):
        """Returns a function that restores the door's card to what it is now."""
        folder, image = self.doors.store(door).folder, self.doors.root / door / "image"
        shutil.copytree(folder, image)

        def restore():
            shutil.rmtree(folder)
            shutil.copytree(image, folder)

        return restore

    def lets_in(self, door="porch"):
        """The seeds of the faces, each with its name."""
        residents = admitted(BundleLoader(self.doors.store(door)))
        return {next(seed for seed in range(20) if is_face(each, seed)): each.person.name for each in residents}

    def traces(self, text):
        """The files of the site and of its doors whose path or content has this text, in any case."""
        root, wanted = self.doors.root, text.lower() if isinstance(text, str) else None
        paths = [path for path in root.rglob("*") if "history" not in path.name]
        if not wanted:
            return [path for path in paths if path.is_file() and text in path.read_bytes()]
        named = [path for path in paths if wanted in str(path.relative_to(root)).lower()]
        texts = [path for path in paths if path.is_file() and "models" not in str(path) and path.stat().st_size < 10**7]
        return named + [path for path in texts if wanted.encode() in path.read_bytes().lower()]
