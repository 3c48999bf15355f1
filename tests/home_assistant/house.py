"""Real Home Assistant on a real broker under the shipped ACL, with a lock, a light and two phones."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

from broker import PATIENCE_S, Subscriber, free_port, login_of, logins, mosquitto
from door import EVENT, eventually
from doorface.vision.model.events import Event, EventType, Person
from support import CHECKOUT

PHONES = ("carl", "olga", "guest")
DEVICES = {
    "lock/front": {"command_topic": "homeassistant/test/lock"},
    "light/porch": {"command_topic": "homeassistant/test/light"},
    **{f"device_tracker/{name}": {"state_topic": f"homeassistant/test/{name}"} for name in PHONES},
}


def automation(blueprint, **inputs):
    return {"use_blueprint": {"path": f"doorface/{blueprint}.yaml", "input": inputs}}


class House:
    def __init__(self, folder, automations, parts):
        self.folder, self.port, self._count = folder, free_port(), len(automations)
        self.access = logins(folder, "porch", "garage", "homeassistant", acl=True)
        self.broker = parts.enter_context(mosquitto(folder, self.port, self.access))
        self.devices = parts.enter_context(self.client("homeassistant", "homeassistant/test/#"))
        self.porch = parts.enter_context(self.client("porch", "none"))
        self._announcements = parts.enter_context(self.client("homeassistant", "homeassistant/status"))
        for path, config in DEVICES.items():
            named = {"unique_id": path, "default_entity_id": path.replace("/", ".")}
            self.devices.publish(f"homeassistant/{path}/config", json.dumps(config | named), retain=True)
        shutil.copytree(CHECKOUT / "hubs" / "home-assistant", folder / "blueprints" / "automation" / "doorface")
        people = [{"id": name, "name": name, "device_trackers": [f"device_tracker.{name}"]} for name in PHONES]
        (folder / "configuration.yaml").write_text(json.dumps({"person": people, "automation": automations}))
        self.login = {"mqtt": f"mqtt://porch:s3cr%2Ftporch@127.0.0.1:{self.port}"}

    def client(self, user, topic):
        return Subscriber(self.port, login_of(user), [topic])

    def start(self):
        python = Path(os.environ["DOORFACE_HASS_VENV"], "bin", "python")
        command = [python, "-I", Path(__file__).with_name("hass_process.py"), self.folder, str(self.port)]
        with (self.folder / "hass.log").open("a") as log:
            self._hass = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True)
        assert self.ask("[each.state for each in hass.states.async_all('automation')]") == ["on"] * self._count, (
            self.log
        )
        self._announcements.until("homeassistant/status", b"online")

    def stop(self):
        self._hass.communicate(timeout=PATIENCE_S)
        self._announcements.so_far()

    @property
    def log(self):
        return (self.folder / "hass.log").read_text()

    def ask(self, expression):
        print(expression, file=self._hass.stdin, flush=True)
        answer = self._hass.stdout.readline()
        assert answer, self.log
        return json.loads(answer)

    def state(self, entity):
        return self.ask(f"getattr(hass.states.get({entity!r}), 'state', None)")

    def attributes(self, entity):
        return self.ask(f"dict(hass.states.get({entity!r}).attributes)")

    def wait_for(self, entity, state):
        eventually(lambda: self.state(entity) == state, f"{entity} = {state}")

    def phone(self, name, place):
        self.devices.publish(f"homeassistant/test/{name}", place, retain=True)
        self.wait_for(f"person.{name}", place)

    def event(self, kind, name, age_s=0.0, client=None, retain=False, **extra):
        when = datetime.now(timezone.utc) - timedelta(seconds=age_s)
        line = Event(EventType(kind), 1, name and Person(name, "id"), 0.8).to_json(when, "porch", "bundle")
        (client or self.porch).publish(EVENT, json.dumps(json.loads(line) | extra), retain)

    def commands(self, device):
        """What the hub has told it since the last call, after a moment in which to do so."""
        time.sleep(0.7)
        return [each.payload.decode() for each in self.devices.so_far() if each.topic == f"homeassistant/test/{device}"]


@contextmanager
def house(folder, *automations):
    with ExitStack() as parts:
        home = House(folder, list(automations), parts)
        try:
            home.start()
            yield home
        finally:
            home.stop()
            print(home.log)
        assert not [line for line in home.log.splitlines() if line.startswith(("ERROR", "WARNING:homeassistant.c"))]
