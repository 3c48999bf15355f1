"""Real Home Assistant on a real broker, with a lock, a contact, keypads, a light and three tracked phones."""

import json
import os
import shutil
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path
from secrets import token_hex

import msgspec

from broker import PATIENCE_S, Subscriber, free_port, login_of, logins, mosquitto
from door import AVAILABILITY, DISCOVERY, EVENT, STATUS, eventually
from doorface.publish.entities import discovery_document
from doorface.publish.signature import Signer
from doorface.publish.status import Status
from doorface.publish.topics import Topics
from doorface.vision.model.events import Event, EventType, Person
from support import CHECKOUT

SECRET = "0123456789abcdef" * 4
PHONES = ("carl", "olga", "guest")
IDS = {"carl": "carl", "Olga Ö": "olga_o_1", "guest": "guest", "007": "007"}
DEVICES = {
    "lock/front": {"command_topic": "homeassistant/test/lock"},
    "lock/reporting": {"command_topic": "homeassistant/test/lock", "state_topic": "homeassistant/test/bolt"},
    "binary_sensor/contact": {"state_topic": "homeassistant/test/contact"},
    "event/keypad": {"state_topic": "homeassistant/test/keypad", "event_types": ["code", "wrong_code"]},
    "sensor/reader": {"state_topic": "homeassistant/test/reader"},
    "light/porch": {"command_topic": "homeassistant/test/light"},
    **{f"device_tracker/{name}": {"state_topic": f"homeassistant/test/{name}"} for name in PHONES},
}


def automation(blueprint, **inputs):
    return {"use_blueprint": {"path": f"doorface/{blueprint}.yaml", "input": inputs}}


def payload(kind, name, age_s=0.0, device="porch", secret=SECRET, **extra):
    """An event as a door would publish it. `extra` is signed too."""
    when = datetime.now(timezone.utc) - timedelta(seconds=age_s)
    person = Person(name, IDS.get(name, "id")) if name else None
    event = Event(EventType(kind), 1, person, 0.8).payload(when, device, "bundle") | {"visit": token_hex(8)} | extra
    return event | {"signature": Signer(secret).sign(event)} if secret and kind == "authenticated" else event


class House:
    def __init__(self, folder, automations, parts, acl):
        self.folder, self.port = folder, free_port()
        self.access = logins(folder, "porch", "garage", "homeassistant", acl=acl)
        self.broker = parts.enter_context(mosquitto(folder, self.port, self.access))
        self.devices = parts.enter_context(self.client("homeassistant", "homeassistant/test/#"))
        self.porch = parts.enter_context(self.client("porch", "none"))
        self._announcements = parts.enter_context(self.client("homeassistant", "homeassistant/status"))
        for path, config in DEVICES.items():
            named = {"unique_id": path, "default_entity_id": path.replace("/", ".")}
            self.devices.publish(f"homeassistant/{path}/config", json.dumps(config | named), retain=True)
        for blueprints in (CHECKOUT / "hubs" / "home-assistant", Path(__file__).with_name("kept")):
            shutil.copytree(blueprints, folder / "blueprints" / "automation" / "doorface", dirs_exist_ok=True)
        (folder / "event-secret").write_text(f"{SECRET}\n")
        self._write_config(automations)
        self._entries_read = Counter()
        address = f"mqtt://porch:s3cr%2Ftporch@127.0.0.1:{self.port}"
        self.login = {"mqtt": address, "event_secret_file": folder / "event-secret"}

    def _write_config(self, automations):
        people = [{"id": name, "name": name, "device_trackers": [f"device_tracker.{name}"]} for name in PHONES]
        config = {"recorder": {"commit_interval": 0}, "logbook": {}, "tag": {}}
        config |= {"person": people, "automation": automations}
        (self.folder / "configuration.yaml").write_text(json.dumps(config))
        self._count = len(automations)

    def automate(self, *automations):
        """Replaces the automations, and ends their runs. What happened before is no longer news."""
        for each in ([], automations):
            self._write_config(list(each))
            self.ask("hass.services.async_call('automation', 'reload', blocking=True)")
        self._assert_loaded()
        # The hub subscribes a moment later.
        time.sleep(1)
        self.devices.so_far()
        self.activity()
        self.notifications()

    def _assert_loaded(self):
        states = self.ask(
            "[each.state for each in hass.states.async_all('automation') if not each.attributes.get('restored')]"
        )
        assert states == ["on"] * self._count, self.log

    def client(self, user, topic):
        return Subscriber(self.port, login_of(user), [topic])

    def start(self):
        python = Path(os.environ["DOORFACE_HASS_VENV"], "bin", "python")
        command = [python, "-I", Path(__file__).with_name("hass_process.py"), self.folder, str(self.port)]
        with (self.folder / "hass.log").open("a") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )
        self._assert_loaded()
        self._announcements.until("homeassistant/status", b"online")

    def stop(self):
        self.process.communicate(timeout=PATIENCE_S)
        self._announcements.so_far()

    @property
    def log(self):
        return (self.folder / "hass.log").read_text()

    def ask(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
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

    def event(self, *event, client=None, retain=False, **details):
        (client or self.porch).publish(EVENT, json.dumps(payload(*event, **details)), retain)

    def announce(self, people=(), has_snapshot=False, without=None):
        """Stands in for a door that comes online. `without` is the key of a sensor to remove."""
        document = discovery_document(Topics("porch"), people, has_snapshot)
        document["components"] |= {without: {"platform": "sensor"}} if without else {}
        self.porch.publish(DISCOVERY, json.dumps(document), retain=True)
        self.porch.publish(AVAILABILITY, "online", retain=True)
        self.status()
        self.wait_for("binary_sensor.porch_motion", "off")
        for person in people:
            self.wait_for(self.sensor_of(person.id), person.id)

    def status(self, **values):
        self.porch.publish(STATUS, msgspec.json.encode(Status(**values)), retain=True)

    def sensor_of(self, person_id):
        """The entity that the blueprint's list of people offers for them."""
        lookup = f"registry.async_get_entity_id('sensor', 'mqtt', 'doorface/porch/person_id_{person_id}')"
        return eventually(lambda: self.ask(lookup))

    def scan(self, tag_id, reader=None):
        self.ask(f"tag.async_scan_tag(hass, {tag_id!r}, {reader!r})")

    def press(self, notification, title):
        """As the companion app reports a button."""
        (action,) = (each["action"] for each in notification["data"]["actions"] if each["title"] == title)
        self.ask(f"hass.bus.async_fire('mobile_app_notification_action', {{'action': {action!r}}})")

    def notifications(self):
        """Since the last call."""
        return self.ask("[notifications.pop(0) for _ in list(notifications)]")

    def activity(self, lock="lock.front"):
        """doorface's entries in the lock's Activity since the last call."""
        entries = self.ask(f"activity(hass, {lock!r})")[self._entries_read[lock] :]
        self._entries_read[lock] += len(entries)
        return entries

    def unlocks(self, *event, **details):
        self.event(*event, **details)
        return self.has_unlocked()

    def has_unlocked(self):
        commands = self.commands("lock")
        assert commands in ([], ["UNLOCK"])
        return bool(commands)

    def commands(self, device):
        """What the hub has told it since the last call, after a moment in which to do so."""
        time.sleep(0.7)
        return [each.payload.decode() for each in self.devices.so_far() if each.topic == f"homeassistant/test/{device}"]


@contextmanager
def house(folder, *automations, acl=True):
    """Without `acl`, the broker is like the Mosquitto add-on: any login can write anywhere."""
    with ExitStack() as parts:
        home = House(folder, list(automations), parts, acl)
        try:
            home.start()
            yield home
        finally:
            home.stop()
            print(home.log)
        assert SECRET not in home.log
        faults = ("ERROR", "WARNING:homeassistant.c", "WARNING:homeassistant.helpers.template")
        assert not [line for line in home.log.splitlines() if line.startswith(faults)]
