"""Gathers the door's status from its parts."""

from doorface.cameras.camera import Camera
from doorface.publish.status import Status
from doorface.publish.version import software_version
from doorface.service.analyser import Analyser
from doorface.service.reporter import Reporter
from doorface.store.loader import BundleLoader


def gather_status(analyser: Analyser, camera: Camera, loader: BundleLoader, reporter: Reporter) -> Status:
    scene, lag_s = analyser.scene, camera.lag_s()
    named = [(track.person, track) for track in analyser.tracks if track.person and loader.admits(track.person)]
    state, loaded, second = loader.state, loader.current, analyser.second
    flaw = second.view.flaw if second else None
    return Status(
        camera=analyser.health.state.value,
        camera_problem=analyser.health.problem,
        camera_advice=analyser.health.advice,
        second_camera=second.health.state.value if second else None,
        second_camera_problem=second.health.problem if second else None,
        second_camera_flaw=flaw.value if flaw else None,
        frame_size=analyser.frame_size,
        frame_errors=analyser.frame_errors,
        lag_s=lag_s,
        stale=analyser.is_stale,
        motion=bool(scene.motion),
        too_dark=bool(scene.too_dark),
        tamper=scene.tamper,
        repeated_failures=scene.repeated_failures,
        awaiting_turn=tuple(
            sorted({person.name for person, track in named if track.awaiting_turn and not reporter.withholds(person)})
        ),
        withheld={
            person.name: why.value for person, track in named if (why := reporter.withholds(person) or track.withheld)
        },
        software=software_version(),
        last_person=reporter.last_person,
        last_seen=reporter.last_seen,
        **vars(analyser.meter.load),
        bundle=loaded.sent.bundle if loaded else None,
        bundle_created=loaded.sent.created if loaded else None,
        bundle_problem=loader.problem,
        state=None if loader.problem else state.digest,
        site=loaded.sent.site if loaded else None,
        residents=tuple(each.person.id for each in loaded.residents) if loaded else (),
        suspended=tuple(key for key, member in state.members.items() if member.is_suspended),
        revoked=state.revoked,
    )


def describe(status: Status) -> str:
    """One line for `systemctl status`."""
    second = status.second_camera_problem and f"second camera: {status.second_camera_problem}"
    problems = "; ".join(filter(None, (status.bundle_problem, status.camera_problem, second)))
    return problems or f"camera {status.camera}, bundle {status.bundle or ''}"
