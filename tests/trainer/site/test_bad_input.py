"""One bad file stops nobody else, and the face at the doors is the anchor."""

import numpy as np
import pytest

from doorface.files.npz import from_npz
from doorface.vision.model.manifold import unit
from doorface_trainer.enrol import people
from doorface_trainer.enrol.findings import Findings
from doorface_trainer.enrol.reading import Reader
from doorface_trainer.enrol.summary import describe
from doorface_trainer.site.edits import edits
from doorface_trainer.site.members import read_people
from doorface_trainer.site.settings import create_site
from enrolling import ANN, CAL, EVE, album, enrolled, household, portrait, save, score, together
from support import appearance, directions, near, resident, succeeded

HER, HIM, COVER, THIRD = directions(4)
JUNK = b"junk" * 999


@pytest.fixture
def scripted(doors, monkeypatch):
    """A `classic` site at one door. Its files hold features, and `put` writes one."""

    def extract(_reader, file):
        if (content := file.read_bytes()) == JUNK:
            return Findings(failure=f"cannot decode the video {file}")
        return Findings([appearance(np.frombuffer(content, np.float32).reshape(-1, 128), file)])

    def put(name, rows):
        (path := doors.site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(rows if isinstance(rows, bytes) else np.array(rows, np.float32).tobytes())
        return path

    monkeypatch.setattr(Reader, "extract", extract)
    create_site(doors.site.folder, "elm", "classic")
    doors.add("front")
    doors.put = put
    return doors


def face_at_door(doors, name="ann"):
    member = doors.state("front").members[name]
    return from_npz(doors.store("front").files.content(member.file))["manifold.means"]


def admits(doors, face):
    return (unit(face_at_door(doors)) @ face).max() > 0.7


def test_each_bad_file_or_person_is_named_and_left_out_and_the_rest_is_sent(home, monkeypatch):
    site, before = home.site, home.state("front").members
    monkeypatch.setattr(people, "MAX_FILES_PER_FOLDER", 4)
    save(site.people / "Wall" / "wall.png", np.full((200, 200, 3), 90, np.uint8))
    (site.people / "Empty").mkdir()
    album(site.people / "Many", EVE, 5)
    album(site.people / "Cal", CAL, 2)
    album(site.people / "Ann", ANN, 3)
    for name in ("Cal", "Ann"):
        (site.people / name / "bad.mp4").write_bytes(JUNK)
    done = home.train("apply")
    assert (done.returncode, home.residents("front")) == (1, {"Ann", "Bob", "Cal"})
    for words in ("no usable face of Wall", "no videos or photos of Empty", "Many holds more than", "Cal/bad.mp4"):
        assert words in done.stderr
    after = home.state("front").members
    assert sorted(after[key].file == member.file for key, member in before.items()) == [False, True]
    assert "bundle was not written" not in site.report.read_text()


def test_a_video_that_has_become_unreadable_costs_nothing_of_the_face_at_the_doors(scripted):
    scripted.put("people/ann/photo.jpg", [HER])
    scripted.put("people/ann/clip.mp4", near(HER, 30))
    succeeded(scripted.train("apply"))
    scripted.put("people/ann/clip.mp4", JUNK)
    assert scripted.train("apply", "--yes").returncode == 1
    assert len(face_at_door(scripted)) == 5


def test_a_damaged_video_of_a_stranger_holds_up_no_other_mark_and_loses_none(scripted):
    scripted.put("people/ann/photo.jpg", [HER])
    scripted.put("strangers/him.mp4", near(HIM, 3))
    succeeded(scripted.train("apply"))
    scripted.put("strangers/him.mp4", JUNK)
    scripted.put("strangers/other.jpg", [THIRD])
    assert scripted.train("apply", "--yes").returncode == 1
    (file,) = scripted.state("front").strangers
    marked = from_npz(scripted.store("front").files.content(file))["features"]
    assert (marked @ np.array([HIM, THIRD]).T).max(axis=0).min() > 0.9


@pytest.mark.parametrize(("name", "views"), [("him.mp4", 30), ("him.jpg", 1)])
def test_another_mans_file_does_not_displace_the_only_photo_even_with_consent(scripted, name, views):
    photo = scripted.put("people/ann/photo.jpg", [HER])
    succeeded(scripted.train("apply"))
    scripted.put(f"people/ann/{name}", near(HIM, views))
    done = scripted.train("apply", "--yes")
    assert (done.returncode, admits(scripted, HER), admits(scripted, HIM)) == (1, True, False)
    assert "shows another face than the doors have for ann" in done.stderr
    assert [str(each) for each in edits(scripted.site, read_people(scripted.site).members)] == [
        "Update the pictures of ann"
    ]
    photo.unlink()
    assert "ANOTHER FACE" in scripted.train("apply").stderr
    succeeded(scripted.train("apply", "--yes"))
    assert admits(scripted, HIM)


def test_a_choice_whose_face_can_no_longer_be_found_lets_nobody_else_in_unasked(scripted, monkeypatch):
    scripted.put("people/ann/photo.jpg", [HER])
    scripted.put("people/ann/him.mp4", near(HIM, 30))
    scripted.put("people/ann/.chosen", b"photo.jpg")
    kind = type(appearance([HER]))
    monkeypatch.setattr(kind, "fingerprint", property(lambda face: face.file.name))
    succeeded(scripted.train("apply"))
    assert (admits(scripted, HER), admits(scripted, HIM)) == (True, False)
    # As after a change of models: the faces are cut out anew, and the doors' face cannot serve as an anchor.
    monkeypatch.setattr(kind, "fingerprint", "another")
    monkeypatch.setattr("doorface_trainer.site.building.sent_faces", lambda *_: {})
    assert scripted.train("apply").returncode == 1
    assert not admits(scripted, HIM)


def test_the_anchor_changes_nothing_in_a_folder_that_agrees_with_it():
    files = {"people/ann/clip.mp4": near(HER, 30), "people/ann/stray.jpg": [HIM]}
    (first,) = household(files).residents
    outcome = household(files, anchors=[first])
    assert not outcome.problems
    assert np.array_equal(outcome.residents[0].manifold.means, first.manifold.means)


def test_another_residents_photos_do_not_outvote_the_anchor():
    files = {f"people/{name}/{index}.jpg": [face] for name in ("ann", "bob") for index, face in enumerate(near(HIM, 2))}
    ann, _ = household(files | {"people/ann/own.jpg": [HER]}, anchors=[resident("ann", [HER])]).residents
    assert score(ann, HER) > 0.9


def test_an_unlikely_confirmation_needs_consent_once_and_a_likely_one_never(scripted):
    scripted.put("people/ann/photo.jpg", [HER])
    succeeded(scripted.train("apply"))
    scripted.put("people/ann/confirmed/mask.jpg", [unit(HER + 1.6 * COVER)])
    succeeded(scripted.train("apply"))
    scripted.put("people/ann/confirmed/outsider.jpg", [outsider := unit(HER + 3 * HIM)])
    done = scripted.train("apply")
    assert (done.returncode, admits(scripted, outsider)) == (1, False)
    assert "UNLIKE their other pictures (outsider.jpg)" in done.stderr
    succeeded(scripted.train("apply", "--yes"))
    assert admits(scripted, outsider)
    scripted.put("people/ann/second.jpg", near(HER, 1))
    succeeded(scripted.train("apply"))


@pytest.mark.parametrize(
    ("image", "word"), [(together(portrait(ANN, scale=0.5)), "small"), (together(portrait(ANN)) // 4, "dark")]
)
def test_a_dark_or_tiny_only_photo_is_enrolled_with_a_warning(learned, tmp_path, image, word):
    save(tmp_path / "ann" / "only.png", image)
    outcome = enrolled(tmp_path, learned)
    assert outcome.residents and not outcome.problems
    assert f"  weak: the face is {word} in every picture of ann" in "\n".join(describe(outcome))
    album(tmp_path / "ann", ANN, 1)
    assert not enrolled(tmp_path, learned).enrolments[0].weakness
