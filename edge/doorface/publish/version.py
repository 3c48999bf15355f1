"""The installed release."""

from functools import cache
from importlib import metadata


@cache
def software_version() -> str:
    return metadata.version("doorface")
