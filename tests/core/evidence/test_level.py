"""Which clusters are set against each other, where they do not touch."""

import numpy as np

import scrobust as sr
from simulate import as_adata


def trajectory(*sizes):
    """Evenly filled, and cut into groups of these sizes."""
    points = np.random.default_rng(0).standard_normal((sum(sizes), 10))
    points[:, 0] = np.linspace(0, sum(sizes) / 5, sum(sizes))
    return as_adata(points, np.repeat(np.arange(len(sizes)), sizes))


def test_small_groups_on_a_trajectory_make_no_gap_between_the_large_ones():
    sr.tl.robustness(adata := trajectory(100, 25, 25, 100), "type")
    assert "gap" not in set(sr.get.boundaries_df(adata)["verdict"])
    assert "discrete" not in set(sr.get.clusters_df(adata)["verdict"])


def test_groups_that_are_not_listed_still_join_the_listed_ones():
    sr.tl.robustness(adata := trajectory(100, 100, 100), "type", groups=["type0", "type2"])
    assert list(sr.get.boundaries_df(adata)["verdict"]) == ["continuum"]
    assert "discrete" not in set(sr.get.clusters_df(adata)["verdict"])
    assert sr.pl.boundary(adata, "type0", show=False)[0].get_title("left").endswith("a continuum")
