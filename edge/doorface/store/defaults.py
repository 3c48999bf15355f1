"""Where the door keeps its data, and how much, unless its settings say otherwise."""

from pathlib import Path

DEFAULT_STATE_DIR = Path("/var/lib/doorface")
DEFAULT_MAX_COUNT = 200
DEFAULT_MAX_AGE_DAYS = 7
DEFAULT_HISTORY_DAYS = 365
DEFAULT_HISTORY_MB = 50
