import pytest

from doorface_trainer.site.settings import create_site
from enrolling import ANN, BOB, album
from local_doors import doors  # noqa: F401
from support import succeeded


@pytest.fixture
def home(doors):  # noqa: F811
    """Ann and Bob, applied to two doors. The profile needs no download."""
    create_site(doors.site.folder, "elm", "gupta")
    for name, person in (("Ann", ANN), ("Bob", BOB)):
        album(doors.site.people / name, person, 2)
    doors.add("front", settings="source = 'picamera'\nsightings = true\nzone = [0.25, 0, 0.75, 1]")
    doors.add("back")
    succeeded(doors.train("apply"))
    return doors
