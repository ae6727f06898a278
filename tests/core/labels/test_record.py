import numpy as np
import pytest

from scrobust._core.labels import search
from scrobust._core.labels.search import Search
from scrobust._core.settings import Settings
from simulate import same_partition, types


@pytest.fixture(scope="module")
def points():
    """Three types with some copies and an outlier, and a far island with too few cells for 15 neighbours each."""
    near = types()[0]
    return np.r_[near, near[:4], near[:1] + 40, types((20,), seed=1)[0] + 1000].astype(np.float32)


def test_a_record_gives_the_same_search_without_searching(points, monkeypatch):
    found = Search.of(points, Settings())
    assert len(found.data.islands) == 2
    assert len(found.data) < len(points)
    monkeypatch.delattr(search, "find_islands")
    again = Search.of(points, Settings(), found.record())
    for first, second in zip(found.record(), again.record(), strict=True):
        np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(again.data.smoothed, found.data.smoothed)


def test_an_island_is_as_it_would_be_alone(points):
    data, alone = Search.of(points, Settings()).data, Search.of(points[-20:], Settings()).data
    np.testing.assert_array_equal(data.smoothed[data.of_row[-20:]], alone.smoothed[alone.of_row])


@pytest.mark.parametrize("rows", [slice(None, None, -1), slice(1, None)])
def test_the_record_of_other_rows_is_not_used(points, rows):
    record = Search.of(points, Settings()).record()
    found, expected = (Search.of(points[rows], Settings(), known) for known in (record, None))
    assert same_partition(found.data.to_rows(found.type), expected.data.to_rows(expected.type))
    np.testing.assert_array_equal(found.data.points, expected.data.points)
