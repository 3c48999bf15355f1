"""A site on the sample faces, whose door is a real daemon that watches a video of people coming and going."""

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface.store.history.query import Filter
from doorface_trainer.demo.replay import best_profile
from doorface_trainer.demo.video import resident_heads, write_doorway, write_enrolment
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.own_doors import set_camera, set_pictures
from doorface_trainer.doors.plan import plan_site
from doorface_trainer.doors.rollout import roll_out
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import timeline
from doorface_trainer.site.members import read_people
from doorface_trainer.site.people import add_person, member_with_folder
from doorface_trainer.site.settings import create_site

DOOR, RESIDENT = "front-door", "Resident"
FIRST_VISIT_TIMEOUT_S = 180

log = logging.getLogger(__name__)


@contextmanager
def demo_site(output: Path, weights: Path | None) -> Iterator[Site]:
    """Each run has a new site, and deletes it at the end. A console runs its door."""
    heads = resident_heads()
    profile, _ = best_profile(weights)
    output.mkdir(parents=True, exist_ok=True)
    with ExitStack() as parts:
        parts.callback(forget_removed_files, default_folder())
        folder = Path(tempfile.mkdtemp(prefix="site-", dir=output)).absolute()
        parts.callback(shutil.rmtree, folder, ignore_errors=True)
        os.environ["XDG_STATE_HOME"] = str(folder / "machine")
        site = create_site(folder, "demo", profile, weights if profile == "learned" else None)
        log.info("Enrolling one resident, and starting the door")
        half = len(heads) // 2
        resident = add_person(site, RESIDENT)
        write_enrolment(member_with_folder(site, resident.id).folder.path / "enrolment.mp4", heads[half:])
        set_camera(site, DOOR, Source.parse(str(write_doorway(folder / "camera" / "doorway.mp4", heads[:half]))))
        set_pictures(site, True)
        with Fleet(site) as fleet:
            for result in roll_out(plan_site(fleet)):
                if not result.is_ok:
                    raise DoorfaceError(f"the demo's door did not take its people: {result.detail}")
        yield site


def await_resident(site: Site) -> None:
    """Returns once the running console has their first visit."""
    deadline, resident = time.monotonic() + FIRST_VISIT_TIMEOUT_S, read_people(site).members[0].person
    while not timeline(site, Filter(people=[resident.id])).visits:
        if time.monotonic() > deadline:
            raise DoorfaceError("the demo's door has not recognised its resident")
        time.sleep(0.3)
