"""The site folder: where each thing lies in it, and the locks that let commands and the console share it."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface_trainer.sync.hosts import HOSTS_FILE, Hosts, read_hosts
from doorface_trainer.sync.local_files import locked, make_private_folder

SETTINGS_FILE = "site.toml"
PEOPLE = "people"
SCRATCH_LIFE_S = 24 * 3600


@dataclass(frozen=True)
class Site:
    """Only paths. Everything is read from the folder when it is needed, so one object can serve for ever."""

    folder: Path

    @classmethod
    def open(cls, folder: Path = Path()) -> "Site":
        if site := cls.find(folder):
            return site
        raise DoorfaceError(f"{folder.absolute()} is not a site folder; make it one with `doorface-train init`")

    @classmethod
    def find(cls, folder: Path = Path()) -> "Site | None":
        """A people folder or a hosts file is enough."""
        is_site = any((folder / name).exists() for name in (SETTINGS_FILE, PEOPLE, HOSTS_FILE))
        return cls(folder.absolute()) if is_site else None

    @property
    def settings_file(self) -> Path:
        return self.folder / SETTINGS_FILE

    @property
    def hosts_file(self) -> Path:
        return self.folder / HOSTS_FILE

    @property
    def people(self) -> Path:
        return self.folder / PEOPLE

    @property
    def strangers(self) -> Path:
        return self.folder / "strangers"

    @property
    def pulled(self) -> Path:
        """Sightings and clips from the doors, until someone says who they show."""
        return self.folder / "pulled"

    @property
    def history(self) -> Path:
        """A folder."""
        return self.folder / "history"

    @property
    def bundle(self) -> Path:
        """The last one built."""
        return self.folder / "site.doorface"

    @property
    def draft_bundle(self) -> Path:
        return self.records / self.bundle.name

    @property
    def report(self) -> Path:
        return self.folder / "site.doorface.html"

    @property
    def recovered_models(self) -> Path:
        """A folder of the models that recovered faces were computed with."""
        return self.folder / "recovered-models"

    @property
    def records(self) -> Path:
        """A folder of what doorface notes for itself, such as what each door has confirmed."""
        return self.folder / "records"

    def door_config(self, device_id: str) -> Path:
        return self.folder / "doors" / f"{device_id}.toml"

    def hosts(self, chosen: Sequence[str] = ()) -> Hosts:
        """The doors, or the chosen ones. A new site has none."""
        return read_hosts(self.hosts_file, chosen, may_be_empty=True)

    def scratch(self) -> AbstractContextManager[str]:
        """A temporary folder on the site's disk. Those that a crash has left may hold faces, and are deleted."""
        make_private_folder(parent := self.records / "scratch")
        for folder in parent.iterdir():
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > SCRATCH_LIFE_S:
                    shutil.rmtree(folder)
        return tempfile.TemporaryDirectory(dir=parent)

    def editing(self) -> AbstractContextManager[object]:
        """Hold it for a quick change to the folder's files. A thread may take it again."""
        return locked(self.records / "editing.lock")

    def applying(self) -> AbstractContextManager[object]:
        """Hold it for a build or a rollout. It refuses at once if another is running."""
        return locked(self.records / "applying.lock", busy="another build or rollout is running in this site folder")
