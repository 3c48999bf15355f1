"""The usual script: OpenCV's own YuNet and SFace, on one thread, at the clip's own size.

Run as a module, it prints its CPU time by stage: FOLDER (with the two networks) VIDEO FRAMES_A_SECOND.
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2

from doorface.vision.model.arrays import Image


class Baseline:
    def __init__(self, folder: Path) -> None:
        self._detector = cv2.FaceDetectorYN.create(str(folder / "yunet.onnx"), "", (320, 320))
        self._recogniser = cv2.FaceRecognizerSF.create(str(folder / "sface.onnx"), "")
        self.cpu_s: defaultdict[str, float] = defaultdict(float)

    def analyse(self, image: Image) -> None:
        started_s = time.process_time()
        self._detector.setInputSize(image.shape[1::-1])
        faces = self._detector.detect(image)[1]
        detected_s = time.process_time()
        for face in [] if faces is None else faces:
            self._recogniser.feature(self._recogniser.alignCrop(image, face))
        self.cpu_s["scans"] += detected_s - started_s
        self.cpu_s["features"] += time.process_time() - detected_s


def main(folder: str, video: str, rate: str) -> None:
    cv2.setNumThreads(1)
    baseline, capture = Baseline(Path(folder)), cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    step = max(1, round(capture.get(cv2.CAP_PROP_FPS) / float(rate)))
    started_s, index = time.process_time(), 0
    while capture.grab():
        if index % step == 0:
            baseline.analyse(capture.retrieve()[1])
        index += 1
    print(json.dumps({"decoding": time.process_time() - started_s - sum(baseline.cpu_s.values()), **baseline.cpu_s}))


if __name__ == "__main__":
    main(*sys.argv[1:])
