"""What each everyday command costs, in a household and in a large site. The doors are stores on this machine."""

import itertools
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from doorface.store.history.database import HISTORY_FILE, open_history
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.hosts_editing import add_door
from doorface_trainer.site.settings import create_site
from measure.albums import lfw_albums
from measure.history import made_up
from measure.processes import DOORFACE, children_cpu_s
from measure.study import Study
from measure.tables import table

# People, doors, and the visits and sightings at the first door.
SIZES = {"4 people, 1 door": (4, 1, 1000, 20), "200 people, 10 doors": (200, 10, 100_000, 200)}
STATE = "--state-dir door0/state"
# In order, by title. Each works on what those before it have left.
COMMANDS = {
    "`apply`, the first time": "doorface-train apply --yes",
    "`apply`, with nothing changed": "doorface-train apply",
    "`status`": "doorface-train status",
    "`history`, of one person": "doorface-train history --person 'Person 0' --last 50",
    "`pull`": "doorface-train pull",
    "`evaluate`, on the sightings": "doorface-train evaluate --bundle site.doorface --strangers door0/state/sightings",
    "`guest`": "doorface-train guest p1 --until 2099-01-01 --yes",
    "`revoke`": "doorface-train revoke p0",
    "`rollback`": "doorface-train rollback --yes",
    "`doorface info`": f"doorface info {STATE}",
    "`doorface history`, every row": f"doorface history --json {STATE}",
    "`doorface install`": "doorface install site.doorface --state-dir .",
    "`doorface revoke`": f"doorface revoke p2 {STATE}",
}


def _make_site(study: Study, folder: Path, people: int, doors: int, visits: int, sightings: int) -> None:
    site = create_site(folder, "benchmark", "learned", study.weights)
    albums = lfw_albums(study, people + sightings)
    for number, album in enumerate(albums[:people]):
        shutil.copytree(album[0].parent, site.people / f"p{number}")
    for name in (f"door{number}" for number in range(doors)):
        (folder / name / "state" / "sightings").mkdir(parents=True)
        (folder / name / "door.toml").write_text(f"device_id = '{name}'\nstate_dir = 'state'\n")
        add_door(site, name, config=folder / name / "door.toml")
    with open_history(folder / "door0" / "state" / HISTORY_FILE, create=True) as history:
        history.add(made_up(visits))
    for track, photo in enumerate(itertools.islice(itertools.chain(*albums[people:]), sightings)):
        shutil.copy(photo, folder / "door0" / "state" / "sightings" / f"20260101T000000Z-{track}.jpg")


def _cpu_s(command: str, folder: Path) -> float:
    program, *arguments = shlex.split(command)
    before = children_cpu_s()
    result = subprocess.run([DOORFACE.with_name(program), *arguments], cwd=folder, capture_output=True, text=True)
    # `status` rightly finds that no daemon runs.
    assert result.returncode == 0 or arguments == ["status"], f"{command}: {result.stderr}"
    return children_cpu_s() - before


def report(study: Study) -> str:
    columns = []
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            _make_site(study, Path(folder), *size)
            columns.append([f"{_cpu_s(command, Path(folder)):.1f}" for command in COMMANDS.values()])
        forget_removed_files(default_folder())
    return table(["CPU s", *SIZES], list(zip(COMMANDS, *columns, strict=True)))


SECTIONS = {"commands-cpu": report}
