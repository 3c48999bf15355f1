"""Where scripts/install.sh puts each door of a machine.

The first door's unit, user and folders are all named `doorface`, and those of an added door `doorface-ID`.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

ETC = Path("/etc")
STATES = Path("/var/lib")
RUNTIMES = Path("/run")
PROGRAM = "/usr/local/bin/doorface"
KEYS_FILE = Path("login/.ssh/authorized_keys")
"""From the config's folder."""
_SERVICE = re.compile(r"doorface(?:-([a-z0-9][a-z0-9_-]*))?")


def key_line(public_key: str, program: str = PROGRAM) -> str:
    """The line of authorized_keys that lets a key run `doorface sync` and nothing else."""
    return f'restrict,command="{program} sync" {public_key}'


@dataclass(frozen=True)
class InstalledDoor:
    name: str = ""
    """The id that an added door was installed with. The first door has none."""

    @classmethod
    def of_service(cls, service: str) -> "InstalledDoor":
        """Any name but an added door's gives the first door."""
        match = _SERVICE.fullmatch(service)
        return cls(match[1] or "") if match else cls()

    @classmethod
    def of_user(cls) -> "InstalledDoor":
        """The door whose user is logged in, as over ssh. For anyone else, the first door."""
        return cls.of_service(os.environ.get("LOGNAME", ""))

    @classmethod
    def of_folder(cls, folder: Path) -> "InstalledDoor":
        """The door that keeps its config or its store in a folder. For any other folder, the first door."""
        folder = Path(os.path.normpath(folder.absolute()))
        return cls.of_service(folder.name) if folder.parent in (ETC, STATES) else cls()

    @property
    def service(self) -> str:
        """The name of its unit, its user and its folders."""
        return f"doorface-{self.name}" if self.name else "doorface"

    @property
    def config(self) -> Path:
        return ETC / self.service / "doorface.toml"

    @property
    def state_dir(self) -> Path:
        return STATES / self.service

    @property
    def runtime_dir(self) -> Path:
        return RUNTIMES / self.service

    @property
    def link_socket(self) -> Path:
        """Where systemd starts `doorface sync` for the console's unit."""
        return RUNTIMES / f"{self.service}.link"

    @property
    def default_settings(self) -> dict[str, object]:
        """What keeps an added door apart from the first, whatever its config leaves out."""
        return {"device_id": self.name, "state_dir": self.state_dir} if self.name else {}


def installed_doors() -> list[InstalledDoor]:
    """The first door, then the others. Found by their units, since a copy of a config's folder is no door."""
    units = [path.stem for path in (ETC / "systemd/system").glob("doorface*.service") if _SERVICE.fullmatch(path.stem)]
    return [door for door in map(InstalledDoor.of_service, sorted(units)) if door.config.exists()]
