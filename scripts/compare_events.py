"""Compares two outputs of `doorface replay` for scripts/test-arm, and fails if they tell different stories."""

import json
import sys
from pathlib import Path
from typing import Any

# Processors round differently, in the decoder's colours and in the networks. That may shift a verdict by a few frames.
MAX_SCORE_DIFFERENCE = 0.03
MAX_SHIFT_S = 0.5

Events = list[dict[str, Any]]


def story(events: Events) -> str:
    return ", ".join(f"{each['event_type']} {each['person'] or 'nobody'}" for each in events)


def agree(clip: str, expected: Events, found: Events) -> bool:
    if story(expected) != story(found):
        print(f"  {clip}: DIFFERENT EVENTS: {story(found)}, and not {story(expected)}")
        return False
    pairs = list(zip(expected, found, strict=True))
    score, shift_s = (max(abs((a[key] or 0) - (b[key] or 0)) for a, b in pairs) for key in ("score", "offset_s"))
    is_close = score <= MAX_SCORE_DIFFERENCE and shift_s <= MAX_SHIFT_S
    print(
        f"  {clip}: {story(found)}; scores within {score:.3f}, times within {shift_s:.2f} s",
        "" if is_close else "TOO FAR",
    )
    return is_close


def main(*paths: str) -> None:
    expected, found = ([json.loads(line) for line in Path(path).read_text().splitlines()] for path in paths)
    if not any(each["event_type"] == "recognized" for each in expected):
        sys.exit("nobody was recognised on this machine, so the comparison would show nothing")
    results = [
        agree(
            Path(source).stem, *([each for each in events if each["source"] == source] for events in (expected, found))
        )
        for source in sorted({each["source"] for each in expected + found})
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
