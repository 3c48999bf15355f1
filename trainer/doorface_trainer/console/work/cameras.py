"""Tries a camera for the page that adds one. It runs in the background process, which keeps the console small."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface.vision.model.profile import Detector
from doorface.vision.profiles import load_profile
from doorface_trainer.console.work.models import require_models
from doorface_trainer.doors.cameras.onvif import streams_of
from doorface_trainer.doors.cameras.trial import Trial, try_streams
from doorface_trainer.networks.profile_models import profile_models
from doorface_trainer.site.building import grouping_profile
from doorface_trainer.site.folder import Site
from doorface_trainer.site.progress import Progress


@dataclass(frozen=True)
class OnvifCamera:
    host: str
    username: str
    password: str = field(repr=False)


def try_camera(folder: Path, camera: Sequence[Source] | OnvifCamera, progress: Progress) -> list[Trial]:
    """The streams that work, the best first."""

    @cache
    def detector() -> Detector:
        with suppress(DoorfaceError):
            require_models(Site(folder))
            return grouping_profile(Site(folder)).detector
        # A camera is often added before the face models have been downloaded.
        return load_profile("classic", profile_models("classic")).detector

    sources = streams_of(camera.host, camera.username, camera.password) if isinstance(camera, OnvifCamera) else camera
    trials = try_streams(sources, detector, progress)
    if trials[0].problem:
        raise DoorfaceError(trials[0].problem)
    return trials
