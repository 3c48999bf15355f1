"""The process in which the console does its work on pictures."""

import os
import sys

from joblib import Parallel, delayed

from box import family, is_alive, processes
from door import eventually
from doorface_trainer.enrol import background


def work_in_a_pool(_progress):
    return Parallel(2)(delayed(abs)(number) for number in (-1, -2))


def test_its_pool_of_workers_ends_with_it(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    with background.working_apart():
        assert background.call(work_in_a_pool, progress=print) == [1, 2]
        (worker,) = processes(os.getpid(), "enrol.background")
        pool, everything = processes(worker, "LokyProcess"), family(worker)
    assert len(pool) == 2
    eventually(lambda: not any(map(is_alive, everything)), "the end of every process")
