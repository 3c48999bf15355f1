"""`person.toml`, the rules that it gives, and bundles that carry them."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bad_bundles import with_files
from doorface.bundle.archive import Archive, read_bundle
from doorface.bundle.hours import parse_hours
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface_trainer.enrol.people import scan_people
from doorface_trainer.site.people import write_rules
from drawn import ANNA, CLEO, KEPT, make_bundle
from support import command, succeeded

FRIDAY = datetime(2027, 1, 8)
GUEST = 'from = 2027-01-08\nuntil = 2027-01-10\nhours = ["Tue 09:00-13:00", "Sat-Sun 10:00-18:00"]\n'


def read(folder, text, name="person.toml"):
    (folder / name).write_bytes(text.encode())
    return read_rules(folder)


def read_rules(folder):
    return next(each for each in scan_people(folder.parent)[0] if each.path == folder).rules


def allowed_hours(rules, days=4):
    """Counted from Friday's midnight."""
    return [hour for hour in range(-24, 24 * days) if rules.allows(FRIDAY + timedelta(hours=hour))]


def test_dates_include_both_days_and_hours_end_on_the_minute(tmp_path):
    rules = read(tmp_path, GUEST)
    assert allowed_hours(rules, days=9) == [*range(34, 42), *range(58, 66)]
    assert allowed_hours(Rules("2027-01-08", "2027-01-09")) == list(range(48))
    assert allowed_hours(Rules("2027-01-08 15:00", "2027-01-09 11:00")) == list(range(15, 35))
    assert rules.allows(datetime(2027, 1, 10, 17, 59, 59))
    assert [rules.has_expired(datetime(2027, 1, 11) - timedelta(seconds=back)) for back in (1, 0)] == [False, True]


def test_hours_past_midnight_belong_to_the_day_on_which_they_start():
    assert allowed_hours(Rules(hours=("Fri 22:00-02:00",))) == [22, 23, 24, 25]
    assert allowed_hours(Rules(hours=("Sun 23:00-01:00",))) == [71, 72]
    assert allowed_hours(Rules(until="2027-01-08", hours=("Fri 22:00-02:00",))) == [22, 23]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("monday \u2013 FRIDAY  9:00 \u2013 17:00", "Mon-Fri 09:00-17:00"),
        ("Weekdays: 9am to 5 p.m.", "Mon-Fri 09:00-17:00"),
        ("Tues, Wed and Thurs 09.30-12.00", "Tue-Thu 09:30-12:00"),
        ("Sat-Mon", "Sat,Sun,Mon 00:00-24:00"),
        ("12am-12pm", "Mon-Sun 00:00-12:00"),
        ("Fri\u00a022:00-2:00", "Fri 22:00-02:00"),
        ("Fri 18:00-00:00", "Fri 18:00-24:00"),
    ],
)
def test_hours_as_people_type_them(typed, meant):
    assert parse_hours(typed) == parse_hours(meant)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("untill = 2027-01-10", "did you mean 'until'?"),
        ('until = "01/02/2027"', "until must be a date such as 2027-01-08"),
        ('until = "2027-02-30"', "until must be a date"),
        ("until = 2027-01-10T12:00:00Z", "no time zone"),
        ("until = 20270110", "until must be a date"),
        ("from = 09:00:00", "from must be a date"),
        ("from = 2027-01-10\nuntil = 2027-01-09", "must be later than from"),
        ("hours = []", "remove the line"),
        ('hours = [""]', "write it as"),
        ('hours = ["Tue 9:00-5:00"]', "ends before it starts"),
        ('hours = ["Tue 9-5pm"]', "am or pm for both"),
        ('hours = ["Tue 09:00-09:00"]', "it is empty"),
        ('hours = ["Tue 09:00-25:00"]', "not a time of day"),
        ('hours = ["Die 09:00-13:00"]', "'die' is not one of Mon"),
        ('hours = ["Tue 09:00-13:00, Wed 10:00-11:00"]', "one entry for each group of days"),
        ("hours = [\u201cTue 09:00-13:00\u201d]", "curly quotes"),
        ("[guest]\nuntil = 2027-01-10", "unknown key 'guest'"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_name_and_the_cause(tmp_path, text, words):
    with pytest.raises(DoorfaceError, match=r"person\.toml") as refusal:
        read(tmp_path, text)
    assert words in str(refusal.value)


def test_a_file_that_notepad_saved_is_not_overlooked(tmp_path):
    assert not read_rules(tmp_path)
    rules = read(tmp_path, '\ufeffuntil = "2027-01-10"\r\nhours = "Tue"\r\n', "Person.toml.txt")
    assert rules == Rules(until="2027-01-10", hours=("Tue",))


@given(st.dates(), st.datetimes(), st.text("MonTue-, 0129:apm\u2013\u00a0\n", max_size=16))
def test_any_rules_are_refused_or_come_back_from_their_file(tmp_path_factory, start, until, hours):
    folder = tmp_path_factory.mktemp("people") / "ann"
    folder.mkdir()
    for fields in ({"start": start.isoformat()}, {"until": until.isoformat(" ", "minutes")}, {"hours": (hours,)}):
        try:
            rules = Rules(**fields)
        except DoorfaceError:
            assert "hours" in fields
            continue
        write_rules(folder / "person.toml", rules)
        assert read_rules(folder) == rules
    write_rules(folder / "person.toml", Rules())
    assert not (folder / "person.toml").exists()


def test_only_a_bundle_with_rules_has_format_2_and_an_install_shows_each_change(tmp_path):
    def installed(rules):
        archive = Archive.open(make_bundle(tmp_path / "bundle", ANNA, CLEO, rules={ANNA: rules}))
        said = succeeded(command("doorface", "install", tmp_path / "bundle", "--state-dir", tmp_path)).stdout
        return archive.manifest.format_version, said.strip().partition(": ")[2]

    assert installed(Rules()) == (1, "adds anna, cleo")
    assert installed(Rules(until="2027-01-10")) == (2, "changes the hours of anna (until 2027-01-10)")


@pytest.mark.parametrize(
    ("version", "rules"), [(1, {"until": "2027-01-10"}), (2, {"hours": ["never"]}), (2, {"doors": ["back"]})]
)
def test_rules_that_a_door_could_not_obey_refuse_the_bundle(tmp_path, version, rules):
    people = [{"name": name, "id": name} for name in (CLEO, "ben_2_140c1553")]
    people.append({"name": ANNA, "id": ANNA, "rules": rules})
    (tmp_path / "bundle").write_bytes(with_files({}, format_version=version, people=people))
    with pytest.raises(DoorfaceError, match=r"its manifest|format 1 cannot hold"):
        read_bundle(tmp_path / "bundle")


def test_the_kept_bundle_of_format_2_opens_with_its_rules():
    rules = read_bundle(KEPT.with_name("format-2.doorface")).rules
    assert rules == {ANNA: Rules("2027-01-08", "2027-01-10T14:00:00", ("Fri 22:00-02:00",))}


@pytest.mark.parametrize("hours", ["Mon-Fri 1-5", "2:00-6:00", "Sat 09:00-12:00, 3 to 6", "6.30-9"])
def test_typed_hours_that_could_be_by_day_or_by_night_are_refused_and_stored_ones_still_open(tmp_path, hours):
    with pytest.raises(DoorfaceError, match="by day or by night"):
        read(tmp_path, f"hours = ['{hours}']")
    assert Rules(hours=(hours,))


@pytest.mark.parametrize("hours", ["01:00-05:00", "1pm-5pm", "9-12", "6:00-14:00", "Fri 22:00-2:00", "10:15-11:45"])
def test_plain_hours_are_taken(tmp_path, hours):
    assert read(tmp_path, f"hours = ['{hours}']").hours == (hours,)


some_rules = st.builds(
    Rules,
    st.sampled_from([None, "2027-01-07", "2027-01-09 10:30"]),
    st.sampled_from([None, "2027-01-09 11:00", "2027-01-10", "2027-01-14"]),
    st.lists(st.sampled_from(["Fri 22:00-02:00", "weekends", "09:00-17:00", "Sun 23:00-01:00", "Tue"]), max_size=2).map(
        tuple
    ),
)


@given(some_rules, some_rules)
def test_the_intersection_of_two_rules_allows_exactly_what_both_do(one, two):
    both = one.intersection(two)
    assert allowed_hours(both, 9) == sorted(set(allowed_hours(one, 9)) & set(allowed_hours(two, 9)))
    assert not one.is_within(two) or set(allowed_hours(one, 9)) <= set(allowed_hours(two, 9))
