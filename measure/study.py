"""The data and models that the measurements share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from doorface.cameras.video_file import VideoFile
from doorface.vision.model.arrays import Image
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol.build import enrol
from doorface_trainer.enrol.people import find_people
from doorface_trainer.networks.profile_models import profile_models


@dataclass
class Study:
    data: Path
    weights: Path | None
    _profiles: dict[str, Profile] = field(default_factory=dict)
    _residents: dict[tuple[str, str], list[Resident]] = field(default_factory=dict)

    def models(self, profile: str) -> Mapping[str, bytes]:
        return profile_models(profile, self.weights)

    def profile(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profiles[name] = load_profile(name, self.models(name))
        return self._profiles[name]

    def residents(self, profile: str, visit_set: str) -> list[Resident]:
        """Everyone in a set of visits, enrolled."""
        if (profile, visit_set) not in self._residents:
            folders = find_people(self.data / "visits" / visit_set / "enrol")
            self._residents[profile, visit_set] = [enrol(folder, self.profile(profile))[0] for folder in folders]
        return self._residents[profile, visit_set]

    def clip(self, name: str) -> Path:
        return self.data / "tracking" / f"{name}.mp4"


def images_of(video: Path) -> list[Image]:
    return [frame.image for frame in VideoFile(video).frames()]
