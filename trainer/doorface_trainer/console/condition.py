"""A door's health in plain words: one label, and whatever needs attention."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from doorface.service.check.warnings import FLAWS
from doorface.service.control.report import Report
from doorface.vision.model.watch import largest_face_px
from doorface_trainer.console.state import DoorView
from doorface_trainer.console.words import ago, counted

Tone = Literal["good", "warn", "bad", "plain"]
_CAMERA = {"absent": "No camera", "no_frames": "No picture", "frozen": "Picture frozen"}
_FLAWS = {
    "late": "Second camera late",
    "no_face": "Second camera saw nobody",
    "too_close": "Cameras too close",
    "too_far_apart": "Cameras too far apart",
    "out_of_step": "Cameras out of step",
}


@dataclass(frozen=True)
class Remark:
    tone: Tone
    label: str
    text: str = ""
    detail: str | None = None
    """The door's or ssh's own words."""

    @property
    def rank(self) -> int:
        """The worst comes first."""
        return {"bad": 0, "warn": 1}.get(self.tone, 2)


def condition(view: DoorView) -> Remark:
    """The worst remark, which stands for the door in lists."""
    return next(iter(remarks(view)), Remark("good", "Working") if view.news.report else Remark("plain", "Checking"))


def remarks(view: DoorView) -> list[Remark]:
    return sorted(_remarks(view), key=lambda each: each.rank)


def _remarks(view: DoorView) -> Iterator[Remark]:
    news = view.news
    if news.is_outdated:
        yield Remark(
            "bad", "Needs an upgrade", "Run the installer on it again. Until then it gets no changes from here."
        )
    elif view.door.camera and not view.process and news.trouble:
        yield Remark("bad", "Not on this computer", "To run it here, choose its camera again.")
    elif view.process and view.process.failure:
        yield Remark("bad", "Stopped", "It recognises nobody. The console keeps starting it.", view.process.failure)
    elif news.trouble and view.process:
        yield Remark("bad", "Does not answer", "The console keeps asking it.", news.trouble)
    elif news.trouble:
        since = f"It was last heard {ago(news.heard)}. " if news.heard else ""
        yield Remark("bad", "Cannot be reached", f"{since}Check its power and its network.", news.trouble)
    elif news.running:
        yield from _running(news.running)
    elif view.is_restarting:
        yield Remark("plain", "Restarting", "It is taking up its new settings.")
    elif view.process:
        yield Remark("plain", "Starting", "It takes a few seconds.")
    elif news.report:
        yield Remark("bad", "Stopped", "It answers, but doorface is not running on it, so it recognises nobody.")
    if view.unconfirmed and not news.is_asking:
        who = counted(view.unconfirmed, "person who was", "people who were")
        yield Remark("bad", "Removal not confirmed", f"It may still recognise {who} removed from it.", news.fault)
    elif news.awaits_consent:
        yield Remark("warn", "Not up to date", "Changes that came from another door wait for you, under Changes.")
    elif view.stage != "confirmed" and not view.is_restarting and not news.is_asking:
        yield Remark("warn", "Not up to date", "It has not confirmed the latest changes.", news.fault)
    if news.history_trouble and not news.trouble:
        yield Remark("warn", "No visits", "Its visits cannot be fetched.", news.history_trouble)


def _running(service: Report) -> Iterator[Remark]:
    status = service.status
    if status.camera == "starting":
        yield Remark("plain", "Starting", "It is waiting for the camera's first picture.", status.camera_problem)
    elif status.camera != "ok":
        label = _CAMERA.get(status.camera, "Camera fault")
        yield Remark("bad", label, "It cannot see, so it recognises nobody.", status.camera_problem)
    if status.second_camera not in (None, "ok", "starting"):
        text = "The door still recognises people, but nobody is cleared to unlock."
        yield Remark("bad", "Second camera fault", text, status.second_camera_problem)
    elif status.second_camera_flaw in _FLAWS:
        text = f"At a recent visit, {FLAWS[status.second_camera_flaw]}."
        yield Remark("warn", _FLAWS[status.second_camera_flaw], text)
    if status.frame_size and service.settings["min_face_px"] > largest_face_px(status.frame_size):
        yield Remark(
            "bad", "Sees no faces", "Its smallest face does not fit the picture. Lower it in Picture settings."
        )
    if status.tamper:
        text = "The camera may have been moved or covered. Nobody is cleared to unlock until that is put right."
        yield Remark("bad", "View changed", text)
    if not status.bundle:
        yield Remark("warn", "Knows nobody yet", "Add someone, and send them to it.")
    if status.suspended:
        who = counted(status.suspended, "person", "people")
        yield Remark("warn", "Someone is on hold", f"It has been told not to recognise {who} for now.")
    if service.is_on_broker is False:
        yield Remark("warn", "Not on the hub", "It is running, but your hub hears nothing from it. Run the checks.")
    if not service.is_clock_trusted:
        yield Remark("warn", "Clock not set", "Nobody who has dates or hours is cleared to unlock. Run the checks.")
    if status.stale:
        yield Remark("warn", "Running late", "Its pictures arrive too late for anyone to be cleared to unlock.")
    if status.decoding_over_budget:
        yield Remark("warn", "Overloaded", "Just reading the camera takes more than its share of the processor.")
    if status.repeated_failures:
        yield Remark("warn", "Failed attempts", "Several faces in a row did not seem to be live, so it is stricter.")
    if status.too_dark:
        yield Remark("warn", "Too dark", "There is too little light to read a face.")
