"""A real sshd on loopback with its own keys, and a site of doors behind it."""

import getpass
import io
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

from click.testing import CliRunner

from broker import PATIENCE_S, free_port
from doorface.service.installed import KEYS_FILE, key_line
from doorface_trainer.cli import commands
from stores import private_mounts
from support import BIN, program


def new_key(path):
    """Returns the public half's path. Its comment is the file's name."""
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", path.name, "-f", path], check=True)
    return path.with_suffix(".pub")


@contextmanager
def sshd(folder):
    """Yields its port. The one key is tied to `doorface sync`, as on a door; the client says which door it means."""
    for name in ("host", "technician"):
        new_key(folder / name)
    key = (folder / "technician.pub").read_text()
    (folder / "doorface.toml").touch()
    (folder / KEYS_FILE).parent.mkdir(parents=True)
    (folder / KEYS_FILE).write_text(key_line(key, str(BIN / "doorface")))
    (folder / "known_hosts").write_text(f"door {(folder / 'host.pub').read_text()}")
    port = free_port()
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder / KEYS_FILE}\n"
        "PidFile none\nUsePAM no\nStrictModes no\nAuthenticationMethods publickey\nAcceptEnv DOORFACE_STATE_DIR\n"
        f"SetEnv HOME={folder} DOORFACE_SYNC_CONFIG={folder}/doorface.toml"
        f" PYTHONPATH={os.environ.get('PYTHONPATH', folder)}\n"
    )
    command = [program("sshd"), "-D", "-e", "-f", folder / "sshd_config"]
    if os.geteuid() == 0:
        # Root's sshd insists on /run/sshd, which is not ours to make on this machine.
        command = [
            *private_mounts(),
            "sh",
            "-c",
            'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"',
            "-",
            *command,
        ]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            deadline = time.monotonic() + PATIENCE_S
            while "listening" not in (said := (folder / "log").read_text()):
                assert process.poll() is None and time.monotonic() < deadline, said
                time.sleep(0.05)
            yield folder, port
        finally:
            process.kill()


class Site:
    """A hosts file and an ssh config, which are written anew for each command."""

    def __init__(self, folder, server):
        self.folder, (self._keys, self.ssh_port) = folder, server
        self.identity = self._keys / "technician"
        self.settings, self.states, self.people, self.ssh_options = {}, {}, {}, {}

    def add(self, name, state=None):
        self.states[name] = state or self.folder / f"state-{name}"
        return self.states[name]

    def train(self, *arguments, answer=None):
        self.write()
        return train(*arguments, "--hosts", self.folder / "doors.toml", answer=answer)

    def write(self):
        own = "".join(
            f"Host {name}.test\n{self.ssh_options.get(name, '')}\nSetEnv DOORFACE_STATE_DIR={state}\n"
            for name, state in self.states.items()
        )
        (self.folder / "ssh_config").write_text(
            f"{own}Host *\nHostName 127.0.0.1\nPort {self.ssh_port}\nUser {getpass.getuser()}\nHostKeyAlias door\n"
            f"IdentityFile {self.identity}\nIdentitiesOnly yes\nIdentityAgent none\nUpdateHostKeys no\n"
            f"UserKnownHostsFile {self._keys}/known_hosts\nGlobalKnownHostsFile none\nKexAlgorithms curve25519-sha256\n"
        )
        lines = [f"{key} = '{value}'" for key, value in (self.settings | {"ssh_config": "ssh_config"}).items()]
        for name in self.states:
            lines += [f"[doors.{name}]", f"host = '{name}.test'"]
            lines += [f"people = {json.dumps(self.people[name])}"] if name in self.people else []
        (self.folder / "doors.toml").write_text("\n".join(lines))


def train(*arguments, answer=None):
    """`doorface-train`, in this process, since its libraries take seconds to load. With `answer`, at a terminal."""
    words, typed = [*map(str, arguments)], answer and Terminal(f"{answer}\n".encode())
    result = CliRunner().invoke(commands, words, typed, catch_exceptions=False)
    print(result.output)
    return subprocess.CompletedProcess(words, result.exit_code, result.stdout, result.stderr)


class Terminal(io.BytesIO):
    def isatty(self):
        return True


def rows(result):
    """The last table's line for each door, with single spaces."""
    lines = [line.lstrip("! ").split() for line in result.stdout.split("\n\n")[-1].splitlines()[1:]]
    return {name: " ".join(rest) for name, *rest in lines}


class Cable:
    """Carries connections to a port on loopback, until it is unplugged."""

    def __init__(self, port):
        self.is_plugged, self._target, self._ends = True, port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._ends.append(self._listener)
        self.unplug()

    def unplug(self):
        self.is_plugged = False
        while self._ends:
            with self._ends.pop() as end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if not self.is_plugged:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._target))
                self._ends += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    @staticmethod
    def _carry(source, sink):
        with suppress(OSError):
            while chunk := source.recv(2**16):
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)
