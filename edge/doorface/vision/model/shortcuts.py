"""The ways in which the loop does less. The benchmark switches each off in turn, to show what it saves."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shortcuts:
    spaced_searches: bool = True
    """Search a few times a second, and let the tracks bridge the frames between."""
    frame_skip: bool = True
    skin_filter: bool = True
    mean_shift: bool = True
    scan_follows: bool = True
    """A track whose face is not to be read takes its place from the scan or from a glance, with no close look.

    A crowd of strangers is also searched less often.
    """
    paced_reading: bool = True
    """Read a face less often once it is decided, or plainly no resident's."""
