"""The console's password, the one-time key that sets it, and the browsers that are signed in."""

import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from werkzeug.security import check_password_hash, generate_password_hash

from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface_trainer.site.local_files import read_json, save_json

MIN_PASSWORD_CHARS = 10
SESSION_S = 30 * 24 * 3600


class _Record(msgspec.Struct):
    version: int = 1
    password_hash: str | None = None
    key: str | None = None
    """Sets the password, once."""
    sessions: dict[str, float] = {}
    """When each ends, by the hash of its cookie."""


class Login:
    """With a `password`, it keeps nothing. With a `file`, the first visitor who has the key chooses one."""

    def __init__(self, password: str | None = None, file: Path | None = None) -> None:
        self._password, self._file = password, file
        self._lock, self._record = threading.RLock(), _Record()
        self._content: bytes | None = None
        if file and not file.exists():
            self.reset()

    @property
    def first_key(self) -> str | None:
        """None once there is a password."""
        return self._read().key

    def reset(self) -> None:
        """Forgets the password and signs everyone out, also in a console that is running."""
        self._write(_Record(key=secrets.token_urlsafe(24)))

    def set_password(self, key: str, password: str) -> None:
        with self._lock:
            if not self.first_key or not is_same(key, self.first_key):
                raise DoorfaceError("this address has been used already, or is not the whole of it")
            self._write(_Record(password_hash=generate_password_hash(checked_password(password))))

    def is_right(self, given: str) -> bool:
        if self._password is not None:
            return is_same(given, self._password)
        return bool((stored := self._read().password_hash) and check_password_hash(stored, given))

    def has_session(self, token: str) -> bool:
        return self._read().sessions.get(_hashed(token), 0) > time.time()

    def start_session(self) -> str:
        self._change_session(token := secrets.token_urlsafe(32), time.time() + SESSION_S)
        return token

    def end_session(self, token: str) -> None:
        self._change_session(token, 0)

    def _change_session(self, token: str, end: float) -> None:
        """Starts or ends a session. On a full disk it is kept in memory, so that the owner can still sign in."""
        with self._lock:
            record = self._read()
            sessions = record.sessions | {_hashed(token): end}
            record.sessions = {key: each for key, each in sessions.items() if each > time.time()}
            with suppress(DoorfaceError, OSError):
                self._write(record)

    def _read(self) -> _Record:
        with self._lock:
            if self._file and (content := self._file.read_bytes()) != self._content:
                self._record = read_json(self._file, _Record, "run the console with --reset-password") or _Record()
                self._content = content
            return self._record

    def _write(self, record: _Record) -> None:
        if self._file:
            save_json(self._file, record)


def checked_password(password: str) -> str:
    if len(password) < MIN_PASSWORD_CHARS or "\n" in password:
        raise DoorfaceError(f"the console's password must be one line of at least {MIN_PASSWORD_CHARS} characters")
    return password


def is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _hashed(token: str) -> str:
    return sha256(token.encode(errors="replace"))
