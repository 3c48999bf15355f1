"""A visit's verdict and reasons, in words for a household."""

VERDICTS = {
    "authenticated": "Recognised, and cleared to unlock",
    "recognized": "Recognised, but not cleared to unlock",
    "unknown": "Not someone the door knows",
    "undecided": "The door could not tell who it was",
    "ignored": "A face that the door left alone",
    "motion": "Something moved",
}
REASONS = {
    "too_small": "the face was too small or too far away",
    "too_dark": "it was too dark",
    "turned_away": "the face was turned away",
    "blurred": "the face was blurred",
    "obscured": "the face was partly covered",
    "cut_off": "the face was cut off by the edge of the picture",
    "too_brief": "the face was in view too briefly",
    "uncertain": "the face was somewhat like a resident's, but not enough",
    "identity_changed": "the door could no longer be sure that it was the same person",
    "outside_zone": "the face was outside the watched zone",
    "no_face": "no face was seen",
}
WITHHELD = {
    "no_head_turn": "they did not turn their head",
    "flat_face": "the face looked flat, like a photo",
    "screen_suspected": "the face may have been on a screen",
    "tampered": "the camera's view had changed",
    "awaiting_empty_view": "the door had restarted, and had not yet seen the doorway empty",
    "repeated_failures": "there had been several failed attempts",
    "name_unconfirmed": "the name could not be confirmed again",
    "stale_frames": "the camera's pictures came too late",
    "not_allowed": "it was outside their dates or hours",
    "wrong_clock": "the door's clock was wrong, so their dates and hours could not be checked",
    "no_liveness_check": "this door only greets people",
    "second_camera_failed": "the second camera gave no pictures in time",
    "not_in_second_view": "the second camera did not show them",
    "views_disagree": "the two cameras had not seen them move alike",
}


def explain(verdict: str, reason: str | None, withheld: str | None, is_clock_wrong: bool = False) -> str:
    """Puts a verdict and its reasons in a sentence. An unknown word, from a newer door, is shown as it is."""
    if verdict == "authenticated" and reason == "identity_changed":
        # It is why the visit ended, and no cause of the verdict.
        return f"{explain(verdict, None, withheld, is_clock_wrong)} Afterwards {REASONS[reason]}."
    causes = [words.get(key, key.replace("_", " ")) for words, key in ((WITHHELD, withheld), (REASONS, reason)) if key]
    # With such a reason, `unknown` says only that the door could not tell who it was.
    is_unread = verdict == "unknown" and reason not in (None, "identity_changed")
    sentence = VERDICTS.get("undecided" if is_unread else verdict, verdict) + (
        f": {', and '.join(causes)}." if causes else "."
    )
    return sentence + (" The time shown is wrong." if is_clock_wrong else "")
