"""The one exception that is meant for users."""


class DoorfaceError(Exception):
    """A fault in the user's input or surroundings. Its message is one line that names the cause."""
