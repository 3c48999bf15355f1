"""A real mosquitto on loopback, and a subscriber to it."""

import getpass
import queue
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support import CHECKOUT, program

PATIENCE_S = 60


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def mosquitto(folder, port, access="allow_anonymous true"):
    config = folder / f"mosquitto-{port}.conf"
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


def logins(folder, *users, acl=False):
    """For `access`. Each user's password is 's3cr/t' and the name. With `acl`, the shipped ACL applies."""
    passwords = folder / "passwords"
    passwords.touch(0o600)
    for user in users:
        subprocess.run([program("mosquitto_passwd"), "-b", passwords, *login_of(user)], check=True)
    (folder / "acl").write_text((CHECKOUT / "hubs" / "mosquitto.acl").read_text() + "\npattern readwrite marker\n")
    return f"password_file {passwords}\n" + (f"acl_file {folder / 'acl'}" if acl else "")


def login_of(user):
    return user, f"s3cr/t{user}"


def certificate(folder, name="server"):
    """Self-signed, for 127.0.0.1. Returns the file, and the lines that make mosquitto use it."""
    public, private = folder / f"{name}.crt", folder / f"{name}.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    extension = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", private, "-out", public]
    subprocess.run([program("openssl"), *request.split(), *extension], check=True, capture_output=True)
    return public, f"certfile {public}\nkeyfile {private}\n"


def recipe_certificate(folder, name, host="localhost", days=30):
    """A CA and a server's certificate by the commands of mosquitto-tls(7). Returns as `certificate` does."""
    folder = folder / name
    folder.mkdir()
    for arguments in (
        f"req -new -x509 -days 30 -extensions v3_ca -keyout ca.key -out ca.crt -nodes -subj /CN={name}",
        "genrsa -out server.key 2048",
        f"req -out server.csr -key server.key -new -subj /CN={host}",
        f"x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days {days}",
    ):
        subprocess.run([program("openssl"), *arguments.split()], check=True, capture_output=True, cwd=folder)
    return folder / "ca.crt", f"certfile {folder / 'server.crt'}\nkeyfile {folder / 'server.key'}\n"


class Subscriber:
    def __init__(self, port, login=None, topics=("doorface/#",)):
        self._messages = queue.Queue()
        self._client = Client(CallbackAPIVersion.VERSION2)
        if login:
            self._client.username_pw_set(*login)
        self._client.on_message = lambda _client, _data, message: self._messages.put(message)
        answers = queue.Queue()
        self._client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.put(reason)
        self._client.connect("127.0.0.1", port)
        self._client.subscribe([(topic, 1) for topic in (*topics, "marker")])
        self._client.loop_start()
        if (answer := answers.get(timeout=PATIENCE_S)).is_failure:
            self.__exit__()
            raise AssertionError(f"the broker refused the subscriber: {answer}")

    def __enter__(self):
        self.retained = self.so_far()
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE_S)

    def until(self, topic, payload=None):
        """Every message up to and including the one awaited."""
        messages = []
        while True:
            messages.append(self._messages.get(timeout=PATIENCE_S))
            if messages[-1].topic == topic and payload in (None, messages[-1].payload):
                return messages

    def so_far(self):
        """The broker keeps order, so a marker of our own shows that nothing else is on its way."""
        marker = secrets.token_hex(8).encode()
        self._client.publish("marker", marker, qos=1)
        return [message for message in self.until("marker", marker) if message.topic != "marker"]
