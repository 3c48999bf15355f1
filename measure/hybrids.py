"""Whether a classic model would save the `learned` profile any CPU or errors."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from sklearn.metrics import roc_auc_score

from doorface.vision.classic.aam.aligner import AamAligner
from doorface.vision.classic.aam.search import AamSearch
from doorface.vision.classic.ica_svm import IcaSvm
from doorface.vision.classic.pose_score import PoseScore
from doorface.vision.model.profile import find_faces
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX
from doorface.vision.recognize.five_point import face_from_landmarks
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.fit.common import is_held_out
from doorface_trainer.fit.photos import photos_in
from measure.papers import FRAME_STEP, follow_every_frame
from measure.study import Study
from measure.tables import table

T = TypeVar("T")


def report(study: Study) -> str:
    learned, models = study.profile("learned"), study.models("classic")
    pose_score, svm = PoseScore(models["pose.onnx"]), IcaSvm(models["detector.onnx"], models["screen.npz"])
    aam = AamAligner(AamSearch.load(models["aam.npz"]))
    residents = study.residents("learned", "nrc")
    gallery, names = Gallery([each.manifold for each in residents]), [each.person.name for each in residents]
    costs, seen = defaultdict(list), defaultdict(list)

    def timed(name: str, work: Callable[[], T]) -> T:
        started = time.process_time()
        result = work()
        costs[name].append(time.process_time() - started)
        return result

    for video in sorted((study.data / "visits/nrc/whole").glob("*/*.mp4")):
        for index, (frame, tracks) in enumerate(follow_every_frame(video, learned)):
            face = tracks[0].detection if tracks and index % FRAME_STEP == 0 else None
            if (
                not face
                or face.landmarks is None
                or learned.thresholds.readable.flaw(learned.aligner.align(frame.image, face))
            ):
                continue
            square = face_from_landmarks(face.landmarks)
            views = {
                "five": learned.aligner.align(frame.image, face),
                "aam": timed("aam", partial(aam.align, frame.image, square)),
            }
            for name, view in views.items():
                scores = gallery.score(timed("sface", partial(learned.extractor.extract, view)), gallery.prior, 0)[0]
                seen[name].append(scores[names.index(video.parent.name)] >= learned.thresholds.match_score)
            seen["pose"].append(timed("pose", partial(pose_score, frame.image, [square]))[0])
            seen["svm"].append(timed("svm", partial(svm.check, frame.image, square)))
            seen["yunet"].append(face.confidence)

    rooms = [read_photo(photo) for photo in photos_in(study.data / "backgrounds") if is_held_out(photo.name)]
    found = [face for room in rooms for face in find_faces(learned.detector, room, DEFAULT_MIN_FACE_PX)]
    false_tracks = sum(face.confidence >= learned.thresholds.new_track_confidence for face in found)
    matched = np.array(seen["five"])

    def cost(name: str) -> str:
        return f"{1000 * np.mean(costs[name]):.1f} ms"

    def auc(name: str) -> str:
        return f"{roc_auc_score(matched, seen[name]):.2f}"

    rows = [
        [
            "None: SFace on five landmarks",
            cost("sface"),
            f"{matched.mean():.1%} of {len(matched)} readable views match;"
            f" YuNet's confidence predicts which with AUC {auc('yunet')}",
        ],
        ["AAM alignment", "+" + cost("aam"), f"{np.mean(seen['aam']):.1%} match"],
        ["AdaBoost score, to pick views", "+" + cost("pose"), f"predicts a match with AUC {auc('pose')}"],
        ["ICA + SVM, to pick views", "+" + cost("svm"), f"predicts a match with AUC {auc('svm')}"],
        [
            "ICA + SVM, to veto detections",
            "+" + cost("svm"),
            f"rejects {np.mean(np.array(seen['svm']) < 0.5):.1%} of these true faces;"
            f" YuNet alone starts {false_tracks} false tracks in {len(rooms)} rooms",
        ],
    ]
    return table(["Classic model added", "CPU a view", "Effect"], rows)


SECTIONS = {"hybrids": report}
