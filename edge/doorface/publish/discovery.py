"""Announces the door to Home Assistant, and removes the entities that it no longer has."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress

from doorface.publish.entities import OF_A_PERSON, Component, discovery_document
from doorface.publish.mqtt import MqttLink
from doorface.publish.topics import Topics
from doorface.vision.model.events import Person


def discovery_topic(prefix: str, device: str) -> str:
    return f"{prefix}/device/{device}/config"


class Discovery:
    """Keeps track of what has been announced.

    Home Assistant removes an entity only when a document names it with nothing but its platform.
    """

    def __init__(self, link: MqttLink, topics: Topics, prefix: str, has_snapshot: bool) -> None:
        self._link, self._topics, self._has_snapshot = link, topics, has_snapshot
        self._topic = discovery_topic(prefix, topics.device)
        self._lock = threading.Lock()
        self._announced: dict[str, Component] = {}
        self._hub_is_away = False
        self.hub_starts = 0
        # The retained document tells what an earlier run announced.
        link.listen(self._topic, self._take_document)
        link.listen(f"{prefix}/status", self._take_hub_status)

    def announce(self, people: Sequence[Person] | None) -> None:
        """Publishes the discovery document. Without `people`, the residents' entities stay as they are."""
        document = discovery_document(self._topics, people or [], self._has_snapshot)
        current = document["components"]
        with self._lock:
            if people is None:
                current |= {key: each for key, each in self._announced.items() if key.startswith(OF_A_PERSON)}
            gone = {key: each for key, each in self._announced.items() if key not in current}
            is_away = self._hub_is_away
            self._announced = gone | current if is_away else current
        if gone and not is_away:
            # A hub that has just started must load an entity before it can remove it.
            for extra in (gone, {key: {"platform": each["platform"]} for key, each in gone.items()}):
                self._link.retain(self._topic, json.dumps(document | {"components": current | extra}))
        self._link.retain(self._topic, json.dumps(document))

    def _take_document(self, _topic: str, payload: bytes) -> None:
        with suppress(ValueError, KeyError, TypeError, AttributeError), self._lock:
            earlier = json.loads(payload)["components"]
            self._announced |= {key: each for key, each in earlier.items() if each["platform"] and _is_ours(each)}

    def _take_hub_status(self, _topic: str, payload: bytes) -> None:
        self._hub_is_away = payload == b"offline"
        self.hub_starts += payload == b"online"


def _is_ours(component: Component) -> bool:
    return bool(component.get("unique_id", "").startswith("doorface/"))
