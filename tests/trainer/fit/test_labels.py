import pytest

from doorface.errors import DoorfaceError
from doorface_trainer.fit.labels import read_labels

CLEAN = "file,person,pan\nä/1.jpg,Zoë,-1.5\n2.jpg,Bo,30\n"


def read(folder, content):
    (folder / "labels.csv").write_bytes(content)
    rows = read_labels(folder, ["file", "person", "pan"])
    return [(row.photo.relative_to(folder).as_posix(), row.text("person"), row.number("pan")) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("file", "File") + "\n,,\n",
        "sep=,\n" + CLEAN.replace("/", "\\").replace("-", "\N{MINUS SIGN}"),
    ],
)
def test_a_table_as_spreadsheets_save_it_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text.encode()) == [("ä/1.jpg", "Zoë", -1.5), ("2.jpg", "Bo", 30)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("1.5", "1,5").encode(), "line 2: more values than columns"),
        (CLEAN.replace("30", "nan").encode(), "line 3: pan is 'nan'"),
        (CLEAN.replace("Bo", "").encode(), "line 3: person is empty"),
        (CLEAN.replace("pan", "tilt").encode(), "one column 'pan'"),
        (b"", "header"),
    ],
)
def test_an_ambiguous_table_gets_its_cause(tmp_path, content, cause):
    with pytest.raises(DoorfaceError, match=cause):
        read(tmp_path, content)
