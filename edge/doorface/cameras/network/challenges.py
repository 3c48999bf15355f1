"""The ways to log in that a camera offers, in the WWW-Authenticate headers of HTTP and RTSP."""

import re
from collections.abc import Iterable

_NEXT_CHALLENGE = re.compile(r",\s*(?=(?:Basic|Digest)\s)", re.IGNORECASE)
_ALGORITHM = re.compile(r'[\s,]algorithm\s*=\s*"?([\w-]{1,20})', re.IGNORECASE | re.ASCII)


def digest_challenges(headers: Iterable[str]) -> list[tuple[str, str]]:
    """Each Digest challenge in order, after its algorithm in capitals."""
    challenges = (each.strip() for header in headers for each in _NEXT_CHALLENGE.split(header))
    return [(_algorithm(each), each) for each in challenges if each.lower().startswith("digest ")]


def _algorithm(challenge: str) -> str:
    named = _ALGORITHM.search(challenge)
    return named[1].upper() if named else "MD5"
