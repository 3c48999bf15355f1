"""The door that a request is for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from doorface.service.config import load_settings
from doorface.service.installed import InstalledDoor
from doorface.service.settings import Settings
from doorface.store.store import Store


@dataclass(frozen=True)
class ThisDoor:
    store: Store
    config: Path | None = None

    @classmethod
    def of(cls, store: Store, config: Path | None = None) -> "ThisDoor":
        """Without `config`, an installed door's is found from its store."""
        installed = InstalledDoor.of_folder(store.folder)
        is_installed = installed.state_dir == store.folder and installed.config.exists()
        return cls(store, config or (installed.config if is_installed else None))

    def settings(self) -> Settings:
        """Read only when needed, so that a broken config cannot hold up a revocation."""
        return load_settings(self.config, {"state_dir": self.store.folder})


Request = Mapping[str, Any]
Handler = Callable[[ThisDoor, Request, IO[bytes]], bytes]
"""Takes a request's fields and bytes, and returns the reply from `protocol.encode`."""
