"""How a job of several activities tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Is told an activity, how many of its steps are done, and how many there are."""


def quiet(_activity: str, _done: int, _total: int) -> None:
    """The `Progress` of a caller who does not care."""
