"""The machine that scripts/test-install boots, reached over ssh."""

import shlex
import subprocess
import time
from contextlib import contextmanager

from door import eventually

BOOT_TIMEOUT_S, COMMAND_TIMEOUT_S = 300, 1800
_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    "IdentitiesOnly=yes",
    "LogLevel=ERROR",
    "StrictHostKeyChecking=no",
    "UserKnownHostsFile=/dev/null",
)


class Machine:
    """`ports` maps ports on the machine's loopback to those that they lead to on ours."""

    def __init__(self, address, key, ports, control_socket):
        self.address, self._key, self._ports = address, key, ports
        self._root = [*self.ssh("root", key), "-S", control_socket]
        self._connection = None

    def ssh(self, user, key):
        return ["ssh", "-F", "none", "-i", key, *(f"-o{each}" for each in _OPTIONS), f"{user}@{self.address}"]

    def attempt(self, script, given=b""):
        """Runs a script as root. Both of its streams come as the result's `stdout`."""
        command = [*self._root, shlex.join(["bash", "-euo", "pipefail", "-c", f"exec 2>&1; {script}"])]
        result = subprocess.run(command, input=given, capture_output=True, timeout=COMMAND_TIMEOUT_S)
        result.stdout = result.stdout.decode(errors="replace").strip()
        return result

    def run(self, script, given=b""):
        result = self.attempt(script, given)
        print(f"$ {script}\n{result.stdout}")
        assert result.returncode == 0, result.stdout or result.stderr
        return result.stdout

    def refuses(self, script):
        result = self.attempt(script)
        assert result.returncode == 1, result.stdout
        return result.stdout

    def put(self, path, content):
        self.run(f"cat >{path}", content.encode() if isinstance(content, str) else content)

    def show(self, unit, name):
        return self.attempt(f"systemctl show --value --property {name} {unit}").stdout

    @contextmanager
    def connected(self):
        self._connect()
        try:
            yield self
        finally:
            self._connection.terminate()

    def reboot(self):
        before = self.run("cat /proc/sys/kernel/random/boot_id")
        self.attempt("systemctl poweroff")
        self._connection.wait(BOOT_TIMEOUT_S)
        self._connect()
        assert self.run("cat /proc/sys/kernel/random/boot_id") != before

    def _connect(self):
        deadline = time.monotonic() + BOOT_TIMEOUT_S
        while self.attempt("systemctl is-system-running --wait").stdout not in ("running", "degraded"):
            assert time.monotonic() < deadline, "the machine did not start"
            time.sleep(2)
        forwards = [f"-R{inner}:127.0.0.1:{outer}" for inner, outer in self._ports.items()]
        self._connection = subprocess.Popen([*self._root, "-MN", "-oServerAliveInterval=15", *forwards])
        eventually(lambda: subprocess.run([*self._root, "-Ocheck"], capture_output=True).returncode == 0)
