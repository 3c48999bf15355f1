"""Gets the findings of many files: from the cache where it can, and otherwise on all cores."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.vision.model.profile import Models, Profile
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol.cache import Cache, content_hash
from doorface_trainer.enrol.extraction import extract, open_video
from doorface_trainer.enrol.findings import Findings
from doorface_trainer.enrol.people import is_photo, is_video
from doorface_trainer.enrol.photo import check_photo
from doorface_trainer.enrol.progress import Progress
from doorface_trainer.enrol.workers import for_each_file


def check_videos(files: Iterable[Path]) -> None:
    """Raises for a video with a bad header, so that it is refused before the work on the others."""
    for file in filter(is_video, files):
        open_video(file)


@dataclass(frozen=True)
class Reader:
    profile_name: str
    models: Models
    lenient: Collection[Path]
    """The files whose views need only be readable, and not good enough for a manifold."""

    @cached_property
    def profile(self) -> Profile:
        """Loaded on first use, since a rebuild from the cache runs no model."""
        return load_profile(self.profile_name, self.models)

    def extract(self, file: Path) -> Findings:
        profile = self.profile
        try:
            return extract(file, profile, profile.thresholds.readable if file in self.lenient else None)
        except DoorfaceError as error:
            return Findings(failure=str(error))

    def read(
        self, files: Sequence[Path], cache: Cache | None, jobs: int | None, progress: Progress | None
    ) -> dict[Path, Findings]:
        findings: dict[Path, Findings] = {}
        keys: dict[Path, str] = {}
        if cache:
            for file in filter(_is_worth_hashing, files):
                keys[file] = f"{content_hash(file)} {'readable' if file in self.lenient else 'enrolled'}"
                if kept := cache.get(file, keys[file]):
                    findings[file] = kept
        pending = [file for file in files if file not in findings]
        in_worker = partial(_extractor, self.profile_name, self.models, self.lenient)
        for file, found in for_each_file(self.extract, in_worker, pending, jobs, progress):
            findings[file] = found
            if cache and file in keys and not found.failure:
                cache.put(file, keys[file], found)
        return findings


def _is_worth_hashing(file: Path) -> bool:
    try:
        if is_photo(file):
            check_photo(file)
    except DoorfaceError:
        return False
    return file.is_file() and os.access(file, os.R_OK)


def _extractor(profile_name: str, models: Models, lenient: Collection[Path]) -> Callable[[Path], Findings]:
    return Reader(profile_name, models, lenient).extract
