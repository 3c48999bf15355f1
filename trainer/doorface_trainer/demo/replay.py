"""The whole story on sample faces: enrol one man, then meet him and two strangers."""

import logging
from pathlib import Path

from doorface.bundle.archive import read_bundle
from doorface.playback.replay import replay
from doorface_trainer.demo import samples
from doorface_trainer.enrol.build import build
from doorface_trainer.networks.profile_models import profile_models
from doorface_trainer.networks.weights import WeightsUnavailableError

RESIDENT = "resident"
STRANGERS = (1, 5)

log = logging.getLogger(__name__)


def run_demo(folder: Path, weights: Path | None) -> None:
    frames = samples.carphone_frames()
    profile, models = best_profile(weights)
    half = len(frames) // 2
    # He moves more in the second half, which makes it the better enrolment.
    samples.write_video(folder / "people" / RESIDENT / "enrolment.mp4", frames[half:])
    visits = [samples.write_video(folder / "visits" / "resident.mp4", frames[:half])]
    for count, person in enumerate(STRANGERS, 1):
        walk = samples.walk_past(samples.orl_photos(person)[0])
        visits.append(samples.write_video(folder / "visits" / f"stranger-{count}.mp4", walk))

    log.info("Enrolling one resident from one half of a sample video")
    bundle, annotated = folder / "demo.doorface", folder / "annotated.mp4"
    build(folder / "people", bundle, profile, lambda: models, "demo")
    log.info("Watching the other half, and then two strangers")
    for line in replay(read_bundle(bundle), [str(visit) for visit in visits], annotate=annotated):
        print(line, flush=True)
    log.info("See what the door saw: %s", annotated)


def best_profile(weights: Path | None) -> tuple[str, dict[str, bytes]]:
    try:
        models = profile_models("learned", weights)
    except WeightsUnavailableError:
        log.info("Using the classic profile, since the learned profile's networks cannot be downloaded")
        return "classic", profile_models("classic")
    log.info("Using the learned profile")
    return "learned", models
