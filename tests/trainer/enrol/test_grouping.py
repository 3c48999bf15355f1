from pathlib import Path
from urllib.parse import unquote

from doorface.vision.model.manifold import unit
from doorface.vision.profiles import LEARNED_THRESHOLDS
from doorface_trainer.site.grouping import group_faces, group_pictures
from enrolling import ANN, BOB, CAL, EVE, Page, portrait, save, together
from support import directions, near, resident

HER, HIM, COVER, *OTHERS = directions(5)


def picture(number, person_id=None):
    return f"front@20270108T1200{number:02}Z-{number}{f'.{person_id}' if person_id else ''}.jpg"


def test_groups_follow_likeness_and_the_doors_names_and_suggest_a_resident():
    faces = {Path(picture(number)): face for number, face in enumerate([*near(HIM, 3), *OTHERS, None])}
    faces |= {Path(picture(10, "ann")): HER, Path(picture(11, "ann")): unit(HER + 4 * COVER)}
    groups = group_faces(faces, LEARNED_THRESHOLDS, [resident("bob", near(HIM, 2, seed=1))])
    found = [(len(each.pictures), each.person_id, each.resembles and each.resembles.name) for each in groups]
    assert found == [(3, None, "bob"), (2, "ann", None), (1, None, None), (1, None, None)]


def test_faces_seen_once_share_a_folder_and_the_sheet_shows_names_and_holds_no_picture(learned, tmp_path):
    visitors = [(ANN, "zoe_1"), (ANN, "zoe_1"), (BOB, None), (CAL, None), (EVE, None)]
    for number, (person, person_id) in enumerate(visitors):
        save(tmp_path / "ungrouped" / picture(number, person_id), together(portrait(person, number)))
    folders = group_pictures(tmp_path, learned, {"zoe_1": "<b>Zoë/#1"})
    assert folders == {tmp_path / "group-001-_b_Zoë_#1": 2, tmp_path / "seen-once": 3}
    page = Page(tmp_path / "index.html")
    assert "<b>Zoë/#1" in page.texts
    assert "b" not in page.tags
    assert {tmp_path / unquote(address) for address in page.addresses} == set(tmp_path.glob("*/*.jpg"))
