"""Drives the pin, as a process of its own: `python driver.py PIN [--active-low]`.

Each line of standard input is a pattern, as seconds on, off, on and so on. The pin is switched off at the start,
after each pattern, and when the input ends. A Pi's output keeps its level when its process dies, but the kernel closes
this pipe however the daemon dies.

It imports nothing of doorface, so that it stays small.
"""

import errno
import io
import select
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# The chips behind the 40-pin header, and their number of header lines where the others must be left alone.
HEADER_CHIPS = {"pinctrl-bcm2835": 28, "pinctrl-bcm2711": 28, "pinctrl-rp1": 28, "tegra234-gpio": None}
MAX_CHIPS = 32
# The line is held only during a pattern, so `doorface check` and the service can take turns.
BUSY_TIMEOUT_S = 2.5


class PinError(Exception):
    pass


class Line:
    def __init__(self, pin: str, is_active_low: bool) -> None:
        import gpiod
        from gpiod.line import Direction, Value

        self._gpiod, self._on, self._off = gpiod, Value.ACTIVE, Value.INACTIVE
        self._settings = gpiod.LineSettings(Direction.OUTPUT, active_low=is_active_low, output_value=Value.INACTIVE)
        self.path, self._offset = self._find(pin)

    def play(self, pattern: Sequence[float]) -> None:
        """Ends early if there is more input, or none to come."""
        with self._requested() as request:
            for index, duration_s in enumerate(pattern):
                request.set_value(self._offset, self._off if index % 2 else self._on)
                if select.select([sys.stdin], [], [], duration_s)[0]:
                    return

    def _find(self, pin: str) -> tuple[str, int]:
        """A number is a line of the header's chip. A name is looked for there first."""
        paths = [
            path for number in range(MAX_CHIPS) if self._gpiod.is_gpiochip_device(path := f"/dev/gpiochip{number}")
        ]
        found = []
        for path in paths:
            with self._gpiod.Chip(path) as chip:
                info = chip.get_info()
                is_header = info.label in HEADER_CHIPS
                for offset in range(HEADER_CHIPS.get(info.label) or info.num_lines):
                    if chip.get_line_info(offset).name == pin or (is_header and pin == str(offset)):
                        found.append((not is_header, path, offset))
        if not paths:
            raise PinError("this machine has no GPIO chip")
        if not found:
            raise PinError("there is no such line; give a Pi's GPIO number, 0 to 27, or a name that `gpioinfo` lists")
        return min(found)[1:]

    @contextmanager
    def _requested(self) -> Iterator[Any]:
        deadline_s = time.monotonic() + BUSY_TIMEOUT_S
        while True:
            try:
                request = self._gpiod.request_lines(self.path, {self._offset: self._settings}, "doorface")
                break
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise
                if time.monotonic() > deadline_s:
                    raise PinError("another program or driver is using it; `gpioinfo` says which") from None
                time.sleep(0.05)
        with request:
            try:
                yield request
            finally:
                request.set_value(self._offset, self._off)


def command(pin: str, is_active_low: bool) -> list[str]:
    return [sys.executable, __file__, pin, *(["--active-low"] if is_active_low else [])]


def main(pin: str, *options: str) -> None:
    """Prints the chip's path once the pin is off, and exits with the cause if it cannot be driven."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        line = Line(pin, "--active-low" in options)
        line.play(())
        print(line.path, flush=True)
        # Unbuffered, or `select` would miss a pattern that has been read ahead.
        with io.FileIO(sys.stdin.fileno()) as patterns:
            for text in patterns:
                line.play([float(each) for each in text.split()])
    except ImportError:
        sys.exit(f"feedback_pin {pin} needs the package gpiod; run the installer again, or: pip install gpiod")
    except PermissionError:
        sys.exit(f"feedback_pin {pin} cannot be driven: this user needs read and write access to /dev/gpiochip*")
    except (OSError, PinError) as error:
        sys.exit(f"feedback_pin {pin} cannot be driven: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
