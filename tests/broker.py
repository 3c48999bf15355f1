"""A real mosquitto on loopback, and a subscriber to it."""

import getpass
import queue
import socket
import subprocess
import time
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support import program

PATIENCE_S = 60


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def mosquitto(folder, port, access="allow_anonymous true"):
    config = folder / "mosquitto.conf"
    config.write_text(f"listener {port} 127.0.0.1\nuser {getpass.getuser()}\n{access}\n")
    with subprocess.Popen([program("mosquitto"), "-c", config], stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE_S
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert process.poll() is None and time.monotonic() < deadline, "mosquitto did not start"
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


class Subscriber:
    def __init__(self, port, login=None):
        self._messages = queue.Queue()
        self._client = Client(CallbackAPIVersion.VERSION2)
        if login:
            self._client.username_pw_set(*login)
        self._client.on_message = lambda _client, _data, message: self._messages.put(message)
        self._client.connect("127.0.0.1", port)
        self._client.subscribe([("doorface/#", 1), ("marker", 1)])
        self._client.loop_start()

    def __enter__(self):
        self.retained = self.so_far()
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def until(self, topic, payload=None):
        """Every message up to and including the one awaited."""
        messages = []
        while True:
            messages.append(self._messages.get(timeout=PATIENCE_S))
            if messages[-1].topic == topic and payload in (None, messages[-1].payload):
                return messages

    def so_far(self):
        """The broker keeps order, so a marker of our own shows that nothing else is on its way."""
        self._client.publish("marker", qos=1)
        return self.until("marker")[:-1]
