"""The id that ties a visit's events, its row in the history and its sighting together."""

import hashlib


def visit_id(run: str, track: int) -> str:
    """`run` stands for one count of tracks: it is random for a daemon, and fixed for a replay."""
    return hashlib.sha256(f"{run}/{track}".encode(errors="replace")).hexdigest()[:16]
