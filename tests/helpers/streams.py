"""Synthetic streams whose frames say when they were taken, and a link that can be slowed or stalled."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import cv2
import numpy as np

FPS = 15
SIZE = 320, 240
VISITOR = np.s_[100:140, 150:180]
_SCENE = cv2.resize(np.random.default_rng(0).uniform(40, 170, (12, 16)), SIZE, interpolation=cv2.INTER_CUBIC)
_NOISE = np.random.default_rng(1).normal(0, 2, (7, SIZE[1], SIZE[0]))
_BITS, _BIT_PX = 10, 32


def porch(index, has_visitor=False, light=1.0):
    """A grey picture of an empty porch, with a sensor's noise."""
    image = _SCENE.copy()
    if has_visitor:
        image[VISITOR] = 235
    return (image * light + _NOISE[index % len(_NOISE)]).clip(0, 255).astype(np.uint8)


def shows_visitor(frame):
    return frame.image[VISITOR].mean() > 210


def numbered(index):
    image = porch(index)
    for bit in range(_BITS):
        image[:_BIT_PX, bit * _BIT_PX : (bit + 1) * _BIT_PX] = 255 * (index >> bit & 1)
    return image


def number_of(frame):
    return sum(1 << bit for bit in range(_BITS) if frame.image[_BIT_PX // 2, bit * _BIT_PX + _BIT_PX // 2, 0] > 128)


def encode(path, images, key_interval_s=2, codec="libx264", **options):
    if codec == "libx264":
        options = {"x264-params": "scenecut=0"} | options
    else:
        options = {"x265-params": "log-level=0:scenecut=0:pools=none:frame-threads=1"} | options
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, Fraction(FPS), {"preset": "ultrafast", "threads": "1"} | options)
        stream.width, stream.height, stream.gop_size = *SIZE, round(key_interval_s * FPS)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
        container.mux(stream.encode(None))
    return path


class Link:
    """Carries connections to a port on loopback, and queues whatever it cannot carry yet."""

    def __init__(self, target_port):
        self.bytes_per_s, self.flowing = None, threading.Event()
        self.flowing.set()
        self.started_s = []
        """For each connection, when the first picture began to come."""
        self._target, self._server = ("127.0.0.1", target_port), socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.flowing.set()
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, camera = self._server.accept()[0], socket.create_connection(self._target)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for ends in ((client, camera, False), (camera, client, True)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, is_video):
        carried = 0
        with suppress(OSError):
            while data := source.recv(1400):
                if is_video:
                    if carried < 2000 <= (carried := carried + len(data)):
                        self.started_s.append(time.monotonic())
                    self.flowing.wait()
                    time.sleep(len(data) / self.bytes_per_s if self.bytes_per_s else 0)
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()


@contextmanager
def link_to(port):
    link = Link(port)
    try:
        yield link
    finally:
        link.close()
