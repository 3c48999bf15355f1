"""The findings that need only a door's settings and status."""

from collections.abc import Iterator

from doorface.cameras.source import Kind
from doorface.publish.status import Status
from doorface.service.check.finding import Finding, Level
from doorface.service.control.report import SeenFace
from doorface.service.settings import Settings
from doorface.vision.liveness.rules import MAX_LAG_S
from doorface.vision.liveness.second_view import Flaw
from doorface.vision.model.watch import largest_face_px

MIN_FPS = 4
_IGNORED = {
    "outside_zone": "ignored, since it is outside the zone",
    "too_small": "ignored, since it is under min_face_px",
}
FLAWS: dict[str, str] = {
    Flaw.LATE: "the second camera's pictures arrive late or not at all; choose a smaller stream, or mend the link",
    Flaw.NO_FACE: "the second camera did not show the face that the first did; uncover it, or aim it at the same place",
    Flaw.TOO_CLOSE: (
        "the cameras are too close together to see depth, unless the face was far away or a picture;"
        " mount them 15 to 25 cm apart"
    ),
    Flaw.TOO_FAR_APART: (
        "the cameras are too far apart for a face this near; mount them 15 to 25 cm apart, or further from the visitor"
    ),
    Flaw.OUT_OF_STEP: (
        f"the cameras are out of step by more than {MAX_LAG_S} s; give both the same stream settings,"
        " and read both directly or both through the same restreamer"
    ),
}


def config_warnings(settings: Settings) -> Iterator[Finding]:
    if settings.test_authenticate_files:
        yield Finding(Level.WARNING, "test_authenticate_files lets a recording open the door; switch it off")
    if settings.second_source and settings.second_source.kind is Kind.FILE:
        yield Finding(Level.WARNING, "the second source is a recording; set 'second_source' to a camera")


def camera_warnings(settings: Settings, status: Status, fps: float | None) -> Iterator[Finding]:
    """`fps` is None where it is not known: an idle door decodes few of the camera's frames."""
    is_file = bool(settings.source and settings.source.kind is Kind.FILE)
    warnings = {
        "the source is a recording; set 'source' to the door's camera": is_file,
        "so few frames delay each verdict; add light, or lower the resolution": (
            not is_file and fps is not None and fps < MIN_FPS
        ),
        "decoding alone exceeds cpu_budget; choose a smaller stream, or raise the budget": status.decoding_over_budget,
        "pictures arrive late, so nobody is authenticated; choose a smaller stream, or mend the link": status.stale,
        "min_face_px is larger than any face that fits the picture, so nobody is recognised; lower it": (
            status.frame_size and settings.min_face_px > largest_face_px(status.frame_size)
        ),
        "the zone is too dark to read a face; light it, or uncover the lens": status.too_dark,
        "the view has changed, so nobody is authenticated; restore it, or run `doorface accept-scene`": status.tamper,
    }
    yield from (Finding(Level.WARNING, text) for text, applies in warnings.items() if applies)
    if status.camera_advice:
        yield Finding(Level.WARNING, status.camera_advice)
    if status.second_camera_flaw in FLAWS:
        yield Finding(Level.WARNING, f"at a recent visit, {FLAWS[status.second_camera_flaw]}")


def face_finding(face: SeenFace) -> Finding:
    return Finding(
        Level.OK, f"a face of {face.size_px} px: {_IGNORED.get(face.ignored or '') or face.person or 'no name'}"
    )
