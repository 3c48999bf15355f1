"""Gets the findings of many files: from the cache where it can, and otherwise on all cores."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol.cache import Cache, content_hash, recipe
from doorface_trainer.enrol.extraction import Findings, extract, open_video
from doorface_trainer.enrol.people import is_photo, is_video
from doorface_trainer.photo import check_photo
from doorface_trainer.workers import for_each_file


def check_videos(files: Iterable[Path]) -> None:
    """From their headers, so that a bad one is refused before the work on the others, and not after it."""
    for file in filter(is_video, files):
        open_video(file)


def read_files(
    files: Sequence[Path],
    marked: Collection[Path],
    profile_name: str,
    models: Mapping[str, bytes],
    cache: Cache | None,
    jobs: int | None,
) -> dict[Path, Findings]:
    """`marked` are the strangers' files among `files`."""
    findings: dict[Path, Findings] = {}
    keys: dict[Path, str] = {}
    if cache:
        how = recipe(profile_name, models)
        for file in filter(_is_worth_hashing, files):
            keys[file] = f"{how} {content_hash(file)} {'stranger' if file in marked else 'resident'}"
            if kept := cache.get(file, keys[file]):
                findings[file] = kept
    pending = [file for file in files if file not in findings]
    for file, found in for_each_file(partial(_extractor, profile_name, models, marked), pending, jobs, "Enrolling"):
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
    return True


def _extractor(profile_name: str, models: Mapping[str, bytes], marked: Collection[Path]) -> Callable[[Path], Findings]:
    profile = load_profile(profile_name, models)
    # Any view that the door could have named a stranger by is good enough to mark them.
    return lambda file: extract(file, profile, profile.thresholds.readable if file in marked else None)
