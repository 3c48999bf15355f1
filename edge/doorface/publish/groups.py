"""Groups strangers who come together, so that a hub can notify once for all of them."""

from doorface.vision.model.events import Event, EventType

MAX_GAP_S = 30.0
# Without a limit, a busy street or a face that never leaves would silence every later visitor.
MAX_DURATION_S = 300.0


class StrangerGroups:
    """A group goes on while its strangers keep arriving or leaving."""

    def __init__(self) -> None:
        self._tracks: set[int] = set()
        self._started_s = self._active_s = 0.0

    def starts_group(self, event: Event, time_s: float) -> bool:
        """Takes every event in order, and tells whether this one is the first `unknown` of a group."""
        if event.type is EventType.RECOGNIZED:
            # A resident who was first taken for a stranger must not silence a real one.
            self._tracks.discard(event.track)
        elif event.type is EventType.LEFT and event.track in self._tracks:
            self._active_s = time_s
        elif event.type is EventType.UNKNOWN:
            is_over = time_s - self._active_s > MAX_GAP_S or time_s - self._started_s > MAX_DURATION_S
            is_first = is_over or not self._tracks
            if is_first:
                self._tracks, self._started_s = set(), time_s
            self._tracks.add(event.track)
            self._active_s = time_s
            return is_first
        return False
