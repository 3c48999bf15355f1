"""Messages about TOML files, and drafts that a killed writer leaves."""

import os
import subprocess
import sys
from typing import Annotated

import msgspec
import pytest

from doorface.errors import DoorfaceError
from doorface.files.atomic import DRAFT_PREFIX, remove_abandoned_drafts, replacing
from doorface.files.text_files import read_toml_as


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    host: Annotated[str, msgspec.Meta(pattern="^[^-]", description="an ssh destination")]
    people: list[str] | None = None
    port: Annotated[int, msgspec.Meta(ge=1)] = 22

    def __post_init__(self):
        if self.port == 23:
            raise ValueError("that is telnet's port")


class Listing(msgspec.Struct, forbid_unknown_fields=True):
    quiet: bool = False
    doors: dict[str, Entry] = {}


def read(tmp_path, text):
    (tmp_path / "list.toml").write_bytes(text.encode())
    return read_toml_as(tmp_path / "list.toml", "the list", Listing)


def test_a_file_from_windows_reads_as_a_clean_one(tmp_path):
    assert read(tmp_path, '\ufeff[doors.front]\r\nhost = "pi"\r\n') == Listing(doors={"front": Entry("pi")})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("queit = true", "unknown key 'queit'; did you mean 'quiet'?"),
        ("zzz = 1", "the keys are quiet, doors"),
        ('quiet = "yes"', "quiet: it must be true or false, without quotes"),
        ('[doors.front]\nhots = "pi"', "'hots' in doors.front; did you mean 'host'?"),
        ("[doors.front]", "lacks 'host' in doors.front"),
        ('[doors.front]\nhost = "-x"', "doors.front.host: it must be an ssh destination"),
        ('[doors.a]\nhost = "pi"\npeople = "ann"', "doors.a.people: it must be a list in [square brackets]"),
        ('[doors.a]\nhost = "pi"\nport = 0', "at least 1"),
        ('[doors.a]\nhost = "pi"\nport = 23', "that is telnet's port"),
        ("host = \u201cpi\u201d\n", "curly quotes"),
        ("quiet = True\n", "small letters (not True)"),
        ("quiet = True", "small letters (not True)"),
        ("host = pi@front\r\n", "text needs quotes"),
        ("host = 192.168.1.4 x\n", "text needs quotes"),
        ("host = 192.168.1.4\n", "text needs quotes"),
        ("people = [ann, ben]\n", "text needs quotes"),
        ("from = 08/01/2027\n", "write a date as"),
        ('file = "C:\\Users\\me"\n', "single quotes"),
        ("quiet = true\nquiet = true\n", "only once"),
    ],
)
def test_a_fault_is_named(tmp_path, text, words):
    with pytest.raises(DoorfaceError, match=r"list\.toml") as refusal:
        read(tmp_path, text)
    assert words in str(refusal.value)


def test_the_next_write_removes_a_killed_writers_draft_and_spares_a_live_one(tmp_path):
    code = (
        "import os, sys, pathlib; from doorface.files.atomic import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as draft: draft.write_text('half'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "bundle"])
    (abandoned,) = tmp_path.glob(f"{DRAFT_PREFIX}*")
    os.utime(abandoned, (0, 0))
    with replacing(tmp_path / "bundle") as live:
        assert not abandoned.exists()
        live.write_text("whole")
        os.utime(live, (0, 0))
        remove_abandoned_drafts(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]
