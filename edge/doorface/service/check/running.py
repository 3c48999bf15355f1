"""The checks that a running service makes of itself for a workstation, without loading its models a second time."""

from collections.abc import Iterable, Iterator

from doorface.service.check.clock import check_clock
from doorface.service.check.finding import Finding, Level, ending_in_failure
from doorface.service.check.runtime import check_runtime
from doorface.service.check.warnings import camera_warnings, config_warnings, face_finding
from doorface.service.control.report import Report
from doorface.service.settings import Settings


def check_running(settings: Settings, report: Report) -> list[tuple[str, Finding]]:
    # paho is slow to import.
    from doorface.service.check.broker import check_broker

    parts: dict[str, Iterable[Finding]] = {
        "config": [Finding(Level.OK, f"this door is '{report.device_id}'"), *config_warnings(settings)],
        "runtime": check_runtime(),
        "bundle": _bundle(report),
        "camera": _camera(settings, report),
        "broker": check_broker(settings),
        "clock": check_clock(report.is_clock_trusted),
    }
    return [(part, finding) for part in parts for finding in ending_in_failure(parts[part])]


def _bundle(report: Report) -> Iterator[Finding]:
    status = report.status
    if status.bundle:
        yield Finding(Level.OK, f"{status.bundle} of {status.bundle_created}: {len(status.residents)} resident(s)")
    if status.bundle_problem:
        yield Finding(Level.WARNING if status.bundle else Level.FAILURE, status.bundle_problem)


def _camera(settings: Settings, report: Report) -> Iterator[Finding]:
    status = report.status
    if status.camera != "ok" or not status.frame_size:
        yield Finding(Level.FAILURE, status.camera_problem or "the camera has sent no picture yet")
        return
    yield Finding(Level.OK, "{}: {}x{}".format(report.source, *status.frame_size))
    if status.second_camera == "ok":
        yield Finding(Level.OK, f"second camera {report.second_source}")
    elif status.second_camera:
        yield Finding(Level.FAILURE, f"second camera: {status.second_camera_problem or 'it has sent no picture yet'}")
    yield from camera_warnings(settings, status, None)
    yield from map(face_finding, report.faces)
