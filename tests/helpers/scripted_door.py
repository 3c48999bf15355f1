"""A door's reporter and recorder on a real store, with scripted events and a scripted clock."""

import time
from contextlib import contextmanager, suppress
from datetime import datetime, timezone

import pytest
import tzlocal

from doorface.bundle.archive import Archive
from doorface.service import reporter
from doorface.service.recording import recorder
from doorface.service.recording.opening import open_recorder
from doorface.service.settings import Settings
from doorface.store import clock as door_clock
from doorface.store import retention
from doorface.store.chores import install
from doorface.store.history.database import HISTORY_FILE, open_history
from doorface.store.history.query import Filter, all_visits
from doorface.store.loader import BundleLoader
from doorface.store.store import Store
from doorface.vision.model.events import Event, EventType
from doorface.vision.model.scene import Scene
from doorface.vision.pipeline import TrackState
from drawn import ANNA, KEPT, face

STILL = Scene()


class Clock:
    """Stands in for the `time` module. Setting `wall_s` moves the wall clock alone."""

    def __init__(self, wall):
        self.wall_s, self.running_s = wall.timestamp(), 0.0

    def time(self):
        return self.wall_s

    def monotonic(self):
        return self.running_s


class ScriptedDoor:
    def __init__(self, folder, clock, made_recorder):
        self.clock, self.payloads, self.loader = clock, [], BundleLoader(Store(folder))
        self.loader.poll()
        self.reporter = reporter.Reporter(
            "porch", self.loader, [lambda _event, payload, _frame: self.payloads.append(payload)], made_recorder
        )
        self._tracks = 0

    def wait(self, seconds, scene=STILL, tracks=(), step_s=0.5):
        for _ in range(round(seconds / step_s)):
            self.reporter.tick(scene, [TrackState(each, None, None, False) for each in tracks], None, self.now_s)
            self.clock.wall_s += step_s
            self.clock.running_s += step_s

    @property
    def now_s(self):
        return self.clock.running_s

    def say(self, *events):
        self.reporter.report(events, "1bdb7ecadb4c", self.now_s)

    def visit(self, person=None, *types, **on_leaving):
        """A track of two seconds, with these events halfway. Returns its payloads."""
        self._tracks += 1
        track, earlier = self._tracks, len(self.payloads)
        self.wait(1, tracks=[track])
        self.say(*(Event(EventType(each), track, person, 0.9) for each in types))
        self.wait(1, tracks=[track])
        self.say(Event(EventType.LEFT, track, person, portrait=face(ANNA), **on_leaving))
        return self.payloads[earlier:]


@contextmanager
def scripted_door(folder, wall=None, is_service=True, config=None, **settings):
    clock = Clock(wall or datetime.now(timezone.utc))

    if not Store(folder).read().state.sent:
        install(Store(folder), Archive.open(KEPT))

    class ScriptedDatetime(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(clock.wall_s, tz)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "datetime", ScriptedDatetime)
        for module in (recorder, retention, door_clock):
            patch.setattr(module, "time", clock)
        made = open_recorder(Settings(state_dir=folder, device_id="porch", **settings), is_service, config)
        try:
            yield ScriptedDoor(folder, clock, made)
        finally:
            made.close()


def rows(folder):
    with open_history(folder / HISTORY_FILE) as history:
        return list(all_visits(history, Filter()))


@contextmanager
def time_zone(name):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", name)
            _reload_zone()
            yield
    finally:
        _reload_zone()


def _reload_zone():
    time.tzset()
    with suppress(LookupError):
        tzlocal.reload_localzone()


# As a POSIX rule, which needs no zone files.
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
