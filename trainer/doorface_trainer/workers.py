"""Spreads work on files over the cores."""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from doorface.errors import DoorfaceError
from doorface_trainer.enrol.people import is_photo

# A process takes about as long to start as this many photos take to read.
PHOTOS_PER_WORKER = 20

Result = TypeVar("Result")
Prepare = Callable[[], Callable[[Path], Result]]
"""Loads the models, once in each process, and returns the work to do on a file. It must pickle."""


def for_each_file(
    prepare: Prepare[Result], files: Sequence[Path], jobs: int | None, label: str
) -> Iterator[tuple[Path, Result]]:
    """Results as they come, with a progress bar. Without `jobs`, as many cores as the work repays."""
    if not files:
        return
    from joblib import cpu_count

    photos = sum(map(is_photo, files))
    workers = min(len(files), jobs or min(cpu_count(), len(files) - photos + photos // PHOTOS_PER_WORKER))
    results = _in_workers(prepare, files, workers) if workers > 1 else zip(files, map(prepare(), files), strict=True)
    progress = tqdm(results, total=len(files), desc=label, unit="file", disable=None, leave=False)
    # Here as in a worker: threads would change the order of sums, and with it the last bits of a result.
    with threadpool_limits(1), progress:
        yield from progress


def _in_workers(prepare: Prepare[Result], files: Sequence[Path], workers: int) -> Iterator[tuple[Path, Result]]:
    from joblib import Parallel, delayed

    # Sent down each worker's pipe, the models would make the workers start one after another.
    with tempfile.TemporaryDirectory(prefix="doorface-") as private:
        handover = Path(private) / "prepare"
        handover.write_bytes(pickle.dumps(prepare))
        # Videos go first, so that no core is left alone with one at the end.
        tasks = (delayed(_run)(handover, file) for file in sorted(files, key=is_photo))
        try:
            yield from Parallel(workers, return_as="generator_unordered")(tasks)
        except BrokenExecutor as error:
            raise DoorfaceError("a worker process was killed, perhaps for lack of memory; try --jobs 1") from error


def _run(handover: Path, file: Path) -> tuple[Path, Any]:
    return file, _prepared(handover)(file)


@lru_cache(maxsize=1)
def _prepared(handover: Path) -> Any:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    return pickle.loads(handover.read_bytes())()
