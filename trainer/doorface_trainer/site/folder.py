"""The site folder: where each thing lies in it, and the locks that let commands and the console share it."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.store.files import Files
from doorface_trainer.site.hosts import HOSTS_FILE, Hosts, read_hosts
from doorface_trainer.site.local_files import locked, make_private_folder
from doorface_trainer.site.log_file import LogFile

SETTINGS_FILE = "site.toml"
PEOPLE = "people"
SCRATCH_LIFE_S = 24 * 3600


@dataclass(frozen=True)
class Site:
    """A site folder. It caches nothing, so one object can be kept for as long as the process runs."""

    folder: Path
    bare_hosts: Path | None = None
    """For `push` and the like outside a site: the hosts file, which need not exist. Only a log is kept beside it."""

    @classmethod
    def of_hosts(cls, hosts: Hosts) -> "Site":
        """The site whose hosts file this is, or else a bare one."""
        file = hosts.file.absolute()
        is_site = file.name == HOSTS_FILE and (file.parent / SETTINGS_FILE).exists()
        return cls(file.parent, None if is_site else file)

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
        return self.bare_hosts or self.folder / HOSTS_FILE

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
    def learned(self) -> Path:
        """The sightings that the doors have learned from, in a folder for each person's id."""
        return self.folder / "learned"

    @property
    def history(self) -> Path:
        """A folder."""
        return self.folder / "history"

    @property
    def bundle(self) -> Path:
        """The last one built."""
        return self.folder / "site.doorface"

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
        return self.folder / (f".{self.hosts_file.stem}.records" if self.bare_hosts else "records")

    @property
    def files(self) -> Files:
        """The models and faces that the log points at."""
        return Files(self.records / "files")

    @cached_property
    def log(self) -> LogFile:
        is_kept_whole = not self.bare_hosts or self.bare_hosts.exists()
        return LogFile(self.beside_hosts, self.editing, is_kept_whole)

    def beside_hosts(self, name: str) -> Path:
        """A file that belongs with the hosts file. Several sites' hosts files may share a folder."""
        file = self.hosts_file
        return file.with_name(name if file.name == HOSTS_FILE else f"{file.stem}.{name}")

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

    def building(self) -> AbstractContextManager[object]:
        """Hold it for a build. It waits for another, since an open console starts one after each change."""
        return locked(self.records / "applying.lock", "another build is still running in this site folder")
