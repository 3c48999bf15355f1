"""Spreads work on files over the cores."""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import cv2
from threadpoolctl import ThreadpoolController, threadpool_limits

from doorface.errors import DoorfaceError
from doorface_trainer.enrol.people import is_photo
from doorface_trainer.enrol.progress import Progress

# A process takes about as long to start as this many photos take to read.
PHOTOS_PER_WORKER = 20

Result = TypeVar("Result")
Prepare = Callable[[], Callable[[Path], Result]]
"""Loads the models, once in each process, and returns the work to do on a file. It must pickle."""


def for_each_file(
    work: Callable[[Path], Result],
    prepare: Prepare[Result],
    files: Sequence[Path],
    jobs: int | None,
    progress: Progress | None = None,
) -> Iterator[tuple[Path, Result]]:
    """Results as they come: of `work` in this process, or of what `prepare` makes in each of several.

    Without `jobs`, it uses as many cores as the work repays.
    """
    if not files:
        return
    photos = sum(map(is_photo, files))
    workers = min(len(files), jobs or len(files) - photos + photos // PHOTOS_PER_WORKER)
    if workers > 1 and not jobs:
        from joblib import cpu_count

        workers = min(workers, cpu_count())
    results = _in_workers(prepare, files, workers) if workers > 1 else zip(files, map(work, files), strict=True)
    if progress:
        progress(0, len(files))
    with one_thread():
        for done, result in enumerate(results, 1):
            if progress:
                progress(done, len(files))
            yield result


def one_thread() -> AbstractContextManager[object]:
    """Keeps numpy to one thread. More would change the order of sums, and with it the last bits of a result."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit


@cache
def _thread_pools() -> Any:
    """Finding the pools takes longer than fitting a manifold."""
    return ThreadpoolController()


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
