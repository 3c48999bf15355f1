"""Which strangers count as one group."""

import pytest

from doorface.publish.groups import StrangerGroups
from doorface.vision.model.events import Event, EventType


@pytest.mark.parametrize(
    ("events", "starts_s"),
    [
        pytest.param([(second, "unknown", second) for second in range(1, 12)], [1], id="a crowd"),
        pytest.param([(0, "unknown", 1), (5, "left", 1), (36, "unknown", 2)], [0, 36], id="two callers"),
        pytest.param([(0, "unknown", 1), (90, "left", 1), (92, "unknown", 2)], [0], id="a waiting face is found again"),
        pytest.param([(0, "unknown", 1), (40, "unknown", 2)], [0, 40], id="a poster that stays"),
        pytest.param([(0, "unknown", 1), (900, "left", 1), (901, "unknown", 2)], [0, 901], id="a poster is hidden"),
        pytest.param([(20 * each, "unknown", each) for each in range(20)], [0, 320], id="a busy street"),
        pytest.param([(0, "unknown", 1), (2, "recognized", 1), (4, "unknown", 2)], [0, 4], id="a resident after all"),
        pytest.param([(0, "unknown", 1), (2, "recognized", 2), (4, "unknown", 3)], [0], id="with a resident"),
        pytest.param([(0, "unknown", 1), (30, "left", 2), (40, "unknown", 3)], [0, 40], id="a resident leaves"),
    ],
)
def test_only_the_first_stranger_starts_a_group(events, starts_s):
    groups = StrangerGroups()
    assert [at for at, kind, track in events if groups.starts_group(Event(EventType(kind), track), at)] == starts_s
