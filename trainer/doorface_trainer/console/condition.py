"""A door's health in plain words: one label, and whatever needs attention."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from doorface.publish.status import Status
from doorface_trainer.console.state import DoorView
from doorface_trainer.console.words import ago, counted

Tone = Literal["good", "warn", "bad", "plain"]
_CAMERA = {"absent": "No camera", "no_frames": "No picture", "frozen": "Picture frozen"}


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
    return next(iter(remarks(view)), Remark("good", "Working") if view.health else Remark("plain", "Checking"))


def remarks(view: DoorView) -> list[Remark]:
    return sorted(_remarks(view), key=lambda each: each.rank)


def _remarks(view: DoorView) -> Iterator[Remark]:
    if view.news.is_outdated:
        text = "Run the installer on it again. Until then it takes changes, but shows no visits or picture here."
        yield Remark("warn", "Needs an upgrade", text)
    if not (health := view.health):
        return
    news, notice = view.news, health.notice
    if notice.is_online and notice.status:
        yield from _running(notice.status)
        if news.trouble:
            text = "It is running, but this computer cannot fetch its visits or send it changes."
            yield Remark("warn", "Out of reach", text, news.trouble)
    elif notice.status and not news.trouble and news.notice and news.gathered and not notice.offline_since:
        text = "It answers, but doorface is not running on it, so it recognises nobody."
        yield Remark("bad", "Stopped", text)
    else:
        since = f"It was last heard {ago(notice.offline_since)}. " if notice.offline_since else ""
        yield Remark("bad", "Offline", f"{since}Check its power and its network.", news.trouble)
    if health.unconfirmed:
        who = counted(health.unconfirmed, "person who was", "people who were")
        yield Remark("bad", "Removal not confirmed", f"It may still recognise {who} removed.")
    if health.unerased:
        who = counted(health.unerased, "person", "people")
        yield Remark("warn", "Not yet erased", f"It no longer recognises {who} whom you removed, but has their face.")
    if health.still_suspended:
        who = counted(health.still_suspended, "person", "people")
        yield Remark("warn", "Someone is on hold", f"It has been told not to recognise {who} for now.")
    if news.is_off_broker:
        yield Remark("warn", "Not on the hub", "It is running, but your hub hears nothing from it. Run the checks.")
    if news.history_trouble and not news.trouble and not news.is_outdated:
        yield Remark("warn", "No visits", "Its visits cannot be fetched.", news.history_trouble)


def _running(status: Status) -> Iterator[Remark]:
    if status.camera == "starting":
        yield Remark("plain", "Starting", "It is waiting for the camera's first picture.", status.camera_problem)
    elif status.camera != "ok":
        label = _CAMERA.get(status.camera, "Camera fault")
        yield Remark("bad", label, "It cannot see, so it recognises nobody.", status.camera_problem)
    if status.tamper:
        text = "The camera may have been moved or covered. Nobody is cleared to unlock until that is put right."
        yield Remark("bad", "View changed", text)
    if not status.bundle:
        yield Remark("warn", "Knows nobody yet", "Send it its people from Changes.")
    elif status.bundle_problem:
        yield Remark("warn", "Update failed", "It still runs what it had before.", status.bundle_problem)
    if status.stale:
        yield Remark("warn", "Running late", "Its pictures arrive too late for anyone to be cleared to unlock.")
    if status.decoding_over_budget:
        yield Remark("warn", "Overloaded", "Just reading the camera takes more than its share of the processor.")
    if status.repeated_failures:
        yield Remark("warn", "Failed attempts", "Several faces in a row did not seem to be live, so it is stricter.")
    if status.too_dark:
        yield Remark("warn", "Too dark", "There is too little light to read a face.")
