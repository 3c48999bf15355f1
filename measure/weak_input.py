"""What small, dark and HDR pictures cost an enrolment, and how often a wrong confirmation gets in."""

import itertools
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import rescale
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.enrol.hdr import tone_mapping
from doorface_trainer.enrol.people import find_people
from doorface_trainer.enrol.photo import read_photo
from measure.albums import albums_of, count, lfw_albums
from measure.occlusion import COVERS, wearing
from measure.study import Study, images_of
from measure.tables import table
from measure.visits import SETS

PEOPLE = 80


def to_hdr(transfer: str) -> str:
    """FFmpeg's filters for 10 bits and BT.2020, with white at 203 cd/m². An iPhone's transfer is HLG, arib-std-b67."""
    return (
        "setparams=range=tv:colorspace=bt470bg:color_trc=bt709:color_primaries=bt709,zscale=t=linear:npl=203,"
        f"format=gbrpf32le,zscale=t={transfer}:p=bt2020:m=bt2020nc:r=limited:npl=203,format=yuv420p10le"
    )


def _dimmed(gain: float, image: Image) -> Image:
    """With a sensor's noise, which the exposure does not change."""
    noise = np.random.default_rng(0).normal(0, 4, image.shape)
    return np.asarray((gain * image + noise).clip(0, 255).astype(np.uint8))


def weak_photos(study: Study) -> str:
    """Each LFW person is enrolled from one photo, made smaller or darker. Their other four are scored."""
    albums, rows = albums_of(study, "learned"), []
    changes: dict[str, Callable[[Image], Image]] = {"As it is": lambda image: image}
    changes |= {f"{scale:.0%} of its size": partial(rescale, factor=scale) for scale in (0.6, 0.45, 0.35, 0.3)}
    changes |= {f"{gain:.0%} of its light": partial(_dimmed, gain) for gain in (0.5, 0.35, 0.25, 0.2)}
    with tempfile.TemporaryDirectory() as folder:
        for number, (title, change) in enumerate(changes.items()):
            warned: list[bool] = []
            matches: dict[bool, list[bool]] = {False: [], True: []}
            for album in lfw_albums(study, PEOPLE):
                cv2.imwrite(str(photo := Path(folder, f"{number}-{album[0].name}")), change(read_photo(album[0])))
                if (outcome := albums.enrol({"ann": [photo]})).residents:
                    warned.append(bool(outcome.enrolments[0].weakness))
                    matches[warned[-1]] += albums.matches(outcome, album[1:])
            rows.append([title, count(warned), count(matches[False]), count(matches[True])])
    return table(["The only photo", "Warned of", "Later photos that match, unwarned", "Warned"], rows)


def wrong_confirmations(study: Study) -> str:
    """Each LFW person is enrolled from three photos, and one further photo is confirmed as them."""
    albums, people = albums_of(study, "learned"), lfw_albums(study, PEOPLE)

    def row(title: str, pairs: list[tuple[list[Path], Path]]) -> list[str]:
        enrolments = (albums.enrol({"ann": own[:3]}, confirmed=[photo]).enrolments[0] for own, photo in pairs)
        selections = [each.selection for each in enrolments if each.resident]
        asked = [bool(each.unlikely) for each in selections]
        return [title, count(asked), count([bool(each.confirmed and not each.unlikely) for each in selections])]

    rows = [row("An outsider", [(own, other[3]) for own, other in itertools.permutations(people[:40], 2)])]
    with tempfile.TemporaryDirectory() as folder:
        for cover, parts in COVERS.items():
            pairs = [
                (album, Path(folder, f"{cover}-{album[3].stem}-{index}.png")) for index, album in enumerate(people)
            ]
            for album, path in pairs:
                cv2.imwrite(str(path), wearing(parts, albums.profile)(read_photo(album[3])))
            rows.append(row(f"The resident, in {cover}", pairs))
    return table(["The confirmed photo shows", "Needs consent", "Enrolled without a question"], rows)


def hdr_video(study: Study) -> str:
    """Everyone in the visit sets is enrolled from their videos as HEVC, with and without HDR. Needs ffmpeg."""
    albums, rows = albums_of(study, "learned"), []
    thresholds, hlg = albums.profile.thresholds, to_hdr("arib-std-b67")
    kinds = {"Standard": "format=yuv420p10le", "HDR, not tone-mapped": f"{hlg},setparams=color_trc=bt709", "HDR": hlg}
    with tempfile.TemporaryDirectory() as folder:
        for title, filters in kinds.items():
            own, others, light = list[float](), list[float](), list[float]()
            for name in SETS:
                root = study.data / "visits" / name
                probes = [
                    (clip.parent.name, view.features)
                    for clip in sorted(root.glob("probe/*/*.mp4"))
                    if (face := albums.findings(clip).main_face)
                    for view in face.views
                ]
                for person in find_people(root / "enrol"):
                    copies = [
                        Path(folder, f"{title}-{name}-{person.person.id}-{file.stem}.mov") for file in person.files
                    ]
                    for file, copy in zip(person.files, copies, strict=True):
                        codec = [
                            "-c:v",
                            "libx265",
                            "-preset",
                            "ultrafast",
                            "-crf",
                            "18",
                            "-x265-params",
                            "log-level=none",
                        ]
                        subprocess.run(
                            ["ffmpeg", "-nostdin", "-v", "error", "-i", file, "-vf", filters, *codec, copy], check=True
                        )
                    light.append((tone_mapping(copies[0]) or np.asarray)(images_of(copies[0])[0]).mean())
                    if resident := albums.alone(copies):
                        gallery = Gallery([resident.manifold], thresholds.calibration)
                        for visitor, features in probes:
                            score = gallery.score(features, gallery.prior, 0)[0][0]
                            (own if visitor == person.person.name else others).append(score)
            matches = [count([score > thresholds.match_score for score in scores]) for scores in (own, others)]
            rows.append([title, f"{np.mean(light):.0f}", f"{np.mean(own):.3f}", *matches])
    return table(
        ["Enrolled from", "Brightness", "Own later views: mean score", "That match", "Others' that match"], rows
    )


SECTIONS = {"weak-photos": weak_photos, "wrong-confirmations": wrong_confirmations, "hdr-video": hdr_video}
