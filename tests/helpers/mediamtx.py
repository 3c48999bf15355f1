"""A real mediamtx on loopback, which restreams videos as a live camera would: a client joins in mid-stream."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from broker import certificate, free_port
from door import eventually
from support import BIN, program

PASSWORD = "s3cr@t"


@dataclass(frozen=True)
class Server:
    port: int
    tls_port: int
    log: Path

    def address(self, path, scheme="rtsp", password="s3cr%40t"):
        return f"{scheme}://admin:{password}@127.0.0.1:{self.tls_port if scheme == 'rtsps' else self.port}/{path}"

    @contextmanager
    def publishing(self, path, video, **others):
        """Loops the video at its own pace, and in step with it any others, by their paths."""
        videos, inputs, outputs = {**others, path: video}, [], []
        for number, (name, each) in enumerate(videos.items()):
            inputs += ["-re", "-stream_loop", "-1", "-i", each]
            outputs += ["-map", str(number), "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.address(name)]
        ready = f"[path {path}] stream is available"
        before = self.log.read_text().count(ready)
        with _running(program("ffmpeg"), "-v", "error", "-nostdin", *inputs, *outputs):
            eventually(lambda: self.log.read_text().count(ready) > before, "the stream")
            yield


@contextmanager
def _running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def mediamtx(folder, login="digest"):
    executable = shutil.which("mediamtx", path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    if not executable:
        pytest.skip("needs the program mediamtx, which scripts/test fetches from conda-forge with micromamba")
    server, public = Server(free_port(), free_port(), folder / "mediamtx.log"), certificate(folder)[0]
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
        "rtspAddress": f"127.0.0.1:{server.port}",
        "rtspsAddress": f"127.0.0.1:{server.tls_port}",
        "rtspTransports": ["tcp"],
        "rtspEncryption": "optional",
        "rtspServerCert": str(public),
        "rtspServerKey": str(public.with_suffix(".key")),
        "rtspAuthMethods": [login],
        "authInternalUsers": [
            {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}, {"action": "publish"}]}
        ],
        "paths": {"all_others": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with ExitStack() as stack:
        stack.enter_context(_running(executable, cwd=folder, stdout=stack.enter_context(server.log.open("w"))))
        eventually(lambda: _listens(server.port) and _listens(server.tls_port), "mediamtx")
        yield server
