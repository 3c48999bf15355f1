"""When a stream's key frames come, and which of the camera's settings to change if they come at a costly rate."""

import math

# The stream is never left undecoded for longer, so key frames that are further apart save little.
MAX_UNSEEN_S = 2.0
# Key frames that are meant to be MAX_UNSEEN_S apart come a little unevenly.
KEY_JITTER_S = 0.1
MIN_ADVISED_INTERVAL_S = 0.75
# More than one lost key frame could explain.
MAX_STRAY_GAP_S = 3 * MAX_UNSEEN_S

SET_THE_INTERVAL = "in the camera's video settings, set the I-frame interval to 2 s (twice the frame rate)"
TOO_RARE = (
    "key frames come more than 2 s apart, which costs several times the CPU while nobody is there;"
    f" {SET_THE_INTERVAL}, and switch off any smart codec, such as H.264+, and intra refresh"
)
TOO_FREQUENT = f"key frames come so often that they cost CPU while nobody is there; {SET_THE_INTERVAL}"
INTRA_REFRESH = (
    "the camera uses intra refresh in place of key frames, so every frame is decoded, at several times the CPU;"
    f" switch off intra refresh (also called GDR), and {SET_THE_INTERVAL}"
)


class KeyFrames:
    def __init__(self, codec: str) -> None:
        self._is_mjpeg = codec == "mjpeg"
        self._first_s, self._latest_s = math.inf, -math.inf
        self._key_s, self._interval_s = -math.inf, math.inf
        self._shorter_s = self._longer_s = math.inf
        """The last two intervals. One alone says little: a camera adds key frames, and the network loses them."""
        self.is_intra_refresh = False
        """Set by the decoder: the packets marked as key frames only begin a refresh that takes many frames."""

    def note_packet(self, time_s: float, is_key: bool) -> None:
        self._first_s, self._latest_s = min(self._first_s, time_s), time_s
        if is_key:
            self._shorter_s, self._longer_s = sorted([self._interval_s, time_s - self._key_s])
            self._key_s, self._interval_s = time_s, time_s - self._key_s

    @property
    def has_come(self) -> bool:
        return self._key_s > -math.inf

    @property
    def next_s(self) -> float:
        """When the next key frame is expected. Infinite until two have come, and with intra refresh."""
        return self._key_s + self._interval_s if self.has_come and not self.is_intra_refresh else math.inf

    @property
    def gap_s(self) -> float:
        """The last interval between key frames, or the wait for the next one if that is already longer."""
        waited_s = self._latest_s - max(self._key_s, self._first_s)
        return max(0.0, waited_s, self._interval_s if self._interval_s < math.inf else 0.0)

    @property
    def advice(self) -> str | None:
        if self._is_mjpeg:
            return None
        if self.is_intra_refresh:
            return INTRA_REFRESH
        if min(self.gap_s, self._shorter_s) > MAX_UNSEEN_S + KEY_JITTER_S or self.gap_s > MAX_STRAY_GAP_S:
            return TOO_RARE
        return TOO_FREQUENT if self._longer_s < MIN_ADVISED_INTERVAL_S else None
