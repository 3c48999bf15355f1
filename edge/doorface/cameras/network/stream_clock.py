"""Maps a stream's timestamps to this machine's monotonic clock.

The offset is a packet's arrival time less its timestamp. Delay only ever adds to it, so the least offset seen is the
best estimate of no delay, and whatever exceeds it is lag. That estimate is trusted once the stream has kept pace for
a while: a link that is too slow from the start, or a server that begins with old frames, does not.

Some cameras stamp a frame wrongly now and then. So a timestamp that breaks with the others counts only if the next
one does too.
"""

# Seconds a second by which a camera's clock may run slow. 29.97 frames sent as 30 are half of this.
MAX_DRIFT = 0.002
# Drift is allowed for only while the lag is below this, or a lasting backlog would be explained away in time.
DRIFTING_LAG_S = 0.3
PACE_TOLERANCE_S = 0.1
# A key frame takes longest to send, so the stream must keep pace through one, or else for longer.
PACE_WITH_KEY_S, PACE_WITHOUT_KEY_S = 2.0, 4.0
PACE_RETRY_S = 6.0
# B-frames step back by less than this.
MAX_REORDER_S = 1.0
MIN_JUMP_S, MIN_JUMP_STEPS = 0.5, 4
# A packet may come sooner than the least delay allows by this, or by a few frames, as one that B-frames follow does.
MAX_EARLY_S = 0.1


class StreamClock:
    def __init__(self) -> None:
        self.is_trusted = self._follows_stray = self._is_second = False
        self._stamp_s: float | None = None
        self._offset_s = self._step_s = self._arrival_s = self._lag_s = 0.0
        self._restart_trial(0.0, 0.0)

    def date(self, stamp_s: float | None, arrival_s: float, is_key: bool) -> float:
        """When a packet's picture was taken.

        One without a timestamp, or with a stray one, gets the time of the one before, and so is never dated too late.
        """
        self._has_seen_key |= is_key
        if stamp_s is None:
            return arrival_s if self._stamp_s is None else self._stamp_s + self._offset_s
        # If the second timestamp steps back, the first was a stray.
        if self._stamp_s is None or (self._is_second and stamp_s < self._stamp_s):
            self._is_second = self._stamp_s is None
            self._stamp_s, self._arrival_s, self._offset_s = stamp_s, arrival_s, arrival_s - stamp_s
            self._restart_trial(arrival_s, self._offset_s)
            return arrival_s
        step_s, offset_s, self._is_second = stamp_s - self._stamp_s, arrival_s - stamp_s, False
        self._follows_stray = not self._follows_stray and (self._is_jump(step_s) or self._is_early(offset_s))
        if self._follows_stray:
            return self._stamp_s + self._offset_s
        if not -MAX_REORDER_S < step_s <= 0:
            self._advance(offset_s, arrival_s, step_s)
            self._stamp_s, self._arrival_s = stamp_s, arrival_s
        return stamp_s + self._offset_s

    def _is_jump(self, step_s: float) -> bool:
        return not -MAX_REORDER_S < step_s <= max(MIN_JUMP_S, MIN_JUMP_STEPS * self._step_s)

    def _is_early(self, offset_s: float) -> bool:
        return self._offset_s - offset_s > max(MAX_EARLY_S, MIN_JUMP_STEPS * self._step_s)

    def _advance(self, offset_s: float, arrival_s: float, step_s: float) -> None:
        waited_s = arrival_s - self._arrival_s
        if self._is_jump(step_s):
            # The lag is carried across, or a jump forwards would hide a backlog.
            lag_s = self._lag_s + waited_s if step_s < 0 else max(self._lag_s, offset_s - self._offset_s)
            self._offset_s, self._step_s, self.is_trusted = offset_s - lag_s, min(abs(step_s), waited_s), False
            self._restart_trial(arrival_s, offset_s)
        else:
            drift_s = MAX_DRIFT * step_s if self._lag_s < DRIFTING_LAG_S else 0.0
            self._offset_s, self._step_s = min(offset_s, self._offset_s + drift_s), step_s
        self._lag_s = offset_s - self._offset_s
        if not self.is_trusted:
            self._try_pace(offset_s, arrival_s)

    def _try_pace(self, offset_s: float, arrival_s: float) -> None:
        gain_s, span_s = self._trial_offset_s - offset_s, arrival_s - self._trial_s
        if gain_s > PACE_TOLERANCE_S or span_s > PACE_RETRY_S:
            self._restart_trial(arrival_s, offset_s)
        elif gain_s > -PACE_TOLERANCE_S:
            self.is_trusted = span_s >= (PACE_WITH_KEY_S if self._has_seen_key else PACE_WITHOUT_KEY_S)

    def _restart_trial(self, arrival_s: float, offset_s: float) -> None:
        self._trial_s, self._trial_offset_s, self._has_seen_key = arrival_s, offset_s, False
