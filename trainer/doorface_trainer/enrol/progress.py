"""How long work tells its caller how far it has got."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Progress = Callable[[int, int], None]
"""Is given the number of files done and their total, first with none done."""


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal and there is any work."""
    with ExitStack() as stack:
        bar = None

        def show(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                from tqdm import tqdm

                bar = stack.enter_context(tqdm(total=total, desc=label, unit="file", disable=None, leave=False))
            bar.update(done - bar.n)

        yield show
