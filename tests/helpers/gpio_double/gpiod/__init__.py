"""Stands in for gpiod's chips, on a Pi 5. The line settings and their values are the real package's.

$GPIO_DOUBLE is a folder. Its file `levels` gets a line for each level that is written, and as on a Pi, the last one
stays when the process dies. Its file `fault`, if there is one, holds the errno with which a request fails.
"""

import fcntl
import os
import sys
import time
from errno import EBUSY
from importlib.machinery import PathFinder
from pathlib import Path
from types import SimpleNamespace

FOLDER = Path(os.environ["GPIO_DOUBLE"])
(FOLDER / f"imported-by-{os.getpid()}").touch()
_elsewhere = [each for each in sys.path if each != str(Path(__file__).parents[1])]
__path__ = PathFinder.find_spec("gpiod", _elsewhere).submodule_search_locations

from gpiod.line import Direction, Value  # noqa: E402
from gpiod.line_settings import LineSettings as LineSettings  # noqa: E402

CHIPS = {
    "/dev/gpiochip0": ("gpio-brcmstb@107d508500", [f"INTERNAL{number}" for number in range(32)]),
    "/dev/gpiochip4": ("pinctrl-rp1", [f"GPIO{number}" for number in range(54)]),
}


def is_gpiochip_device(path):
    return path in CHIPS


class Chip:
    def __init__(self, path):
        self._label, self._names = CHIPS[path]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def get_info(self):
        return SimpleNamespace(label=self._label, num_lines=len(self._names))

    def get_line_info(self, line):
        return SimpleNamespace(name=self._names[line])


class LineRequest:
    def __init__(self, path, config, consumer=None):
        ((self._offset, self._settings),) = config.items()
        assert self._settings.direction is Direction.OUTPUT
        if (FOLDER / "fault").exists():
            raise OSError(number := int((FOLDER / "fault").read_text()), os.strerror(number))
        self._path, self._levels = path, (FOLDER / "levels").open("a", buffering=1)
        try:
            fcntl.flock(self._levels, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError(EBUSY, os.strerror(EBUSY)) from None
        self.set_value(self._offset, self._settings.output_value)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._levels.close()

    def set_value(self, line, value):
        assert line == self._offset
        level = (value is Value.ACTIVE) != self._settings.active_low
        self._levels.write(f"{time.monotonic()} {os.getpid()} {self._path}:{line} {int(level)}\n")


request_lines = LineRequest
