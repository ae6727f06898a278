"""The label rule as users get it, through `tl.robustness`."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy.stats import ortho_group
from sklearn.metrics import adjusted_rand_score

import scrobust as sr
from scrobust._core.labels.islands import find_islands
from simulate import as_adata, same_partition, types


def run(points, **arguments):
    sr.tl.robustness(adata := as_adata(points), **arguments)
    return adata


def shifted(rng, shift, d=20):
    return rng.standard_normal((len(shift), d)) + np.outer(shift, np.eye(d)[0])


def counts(rng, n, means):
    depth = rng.lognormal(0, 0.3, (n, 1))
    return np.log1p(5 * rng.poisson(depth * means) / depth)


def cytometry(rng, levels):
    return np.arcsinh(rng.poisson(levels * rng.lognormal(0, 0.4, levels.shape)) * (rng.random(levels.shape) > 0.1) / 5)


POPULATIONS = {
    "gaussian": lambda rng, n: rng.standard_normal((n, 20)) * np.linspace(4, 1, 20),
    "gradient": lambda rng, n: shifted(rng, rng.uniform(0, 20, n)),
    "flat tail": lambda rng, n: shifted(rng, rng.uniform(0, 8, n) * (np.arange(n) % 4 == 0)),
    "sparse genes": lambda rng, n: counts(rng, n, rng.uniform(0.1, 1, 15)),
    "sparse genes, rotated": lambda rng, n: counts(rng, n, rng.uniform(0.1, 1, 30)) @ ortho_group.rvs(30, 1, rng),
    "dropout": lambda rng, n: cytometry(rng, np.tile(rng.choice([0.3, 30], 20), (n, 1))),
    "rounded": lambda rng, n: rng.standard_normal((n, 4)).round(),
    "near-copies": lambda rng, n: rng.normal(rng.standard_normal((n // 5, 20)).repeat(5, axis=0), 1e-3),
}


@pytest.mark.parametrize("kind", POPULATIONS)
def test_single_populations_are_rarely_split(kind):
    rng = np.random.default_rng(0)
    assert sum(run(POPULATIONS[kind](rng, n)).obs["robustness"].nunique() > 1 for n in (200, 500, 1500) * 2) <= 1


@pytest.mark.parametrize("shape", [(300, 10), (1000, 50), (2000, 3)])
def test_a_round_cloud_has_one_state(shape):
    assert run(np.random.default_rng(0).standard_normal(shape)).obs["robustness_fine"].nunique() == 1


def test_types_are_found_through_dropout():
    rng, truth = np.random.default_rng(0), np.arange(1200) % 3
    levels = np.where(np.arange(18) % 3 == truth[:, None], 30, 0.3)
    assert adjusted_rand_score(truth, run(cytometry(rng, levels)).obs["robustness"]) > 0.97


def test_two_rare_types_are_not_put_together():
    points, truth = types((600, 600, 17, 16), d=30)
    assert same_partition(run(points).obs["robustness"], truth)


def test_a_diffuse_type_is_found_though_its_neighbours_lie_in_a_tight_one():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], 60)
    points = rng.standard_normal((120, 60)) * np.where(truth, 3, 1)[:, None]
    points[:, 0] = rng.normal(14 * truth)
    assert same_partition(run(points).obs["robustness"], truth)


def test_subclones_form_one_lineage_and_a_continuum_has_states_but_no_gap():
    points, truth = types((200, 200, 200, 900), d=20, distance=40)
    points[truth == 1] += points[truth == 0].mean(axis=0) - points[truth == 1].mean(axis=0) + 9 * np.eye(20)[10]
    points[truth == 3, 11] += np.linspace(0, 20, 900)
    adata = run(points)
    assert same_partition(adata.obs["robustness"], truth)
    assert same_partition(adata.obs["robustness_coarse"], np.maximum(truth, 1))
    states = adata.obs["robustness_fine"].groupby(truth).nunique()
    assert list(states[:3]) == [1, 1, 1]
    assert states[3] > 1
    inside = sr.get.boundaries_df(adata, level="fine").query("first.str[0] == '0' and second.str[0] == '0'")
    assert set(inside["verdict"]) == {"continuum"}


def test_a_few_doublets_are_doubtful_and_name_their_parents():
    points, truth = types((300, 300, 300), d=20, distance=14)
    adata = run(np.vstack([points, (points[:4] + points[300:304]) / 2]))
    single, double = adata.obs[:900], adata.obs[900:]
    assert same_partition(single["robustness"], truth)
    parents = set(single["robustness"].iloc[[0, 300]])
    assert all({row.robustness, row.robustness_second} == parents for row in double.itertuples())
    assert double["robustness_confidence"].max() < 0.5 < single["robustness_confidence"].quantile(0.02)


def test_a_type_midway_between_two_larger_ones_is_kept():
    along = np.repeat([0.0, 15, 30], [400, 100, 400])
    assert same_partition(run(shifted(np.random.default_rng(0), along)).obs["robustness"], along)


def test_a_small_diffuse_type_is_not_taken_for_a_tail():
    rng = np.random.default_rng(0)
    along = np.r_[np.zeros(2000), rng.uniform(4, 30, 80)]
    found = run(shifted(rng, along)).obs["robustness"].to_numpy()
    assert (found[2000:] != found[0]).mean() > 0.85


@pytest.mark.parametrize("n_far", [20, 2000])
def test_far_cells_change_no_level(n_far):
    points = sc.datasets.pbmc68k_reduced().obsm["X_pca"]
    far = np.random.default_rng(0).standard_normal((n_far, 50)) * points.std(axis=0) + 20
    alone, together = run(points).obs, run(np.vstack([points, far])).obs[:700]
    for column in "robustness_coarse", "robustness", "robustness_fine":
        assert adjusted_rand_score(alone[column], together[column]) > 0.97


def test_islands_are_found_at_every_depth_and_a_trajectory_is_one():
    rng, along = np.random.default_rng(0), np.repeat([0.0, 30, 1000, 9000], [200, 100, 50, 2])
    islands = find_islands(shifted(rng, along, 5).astype(np.float32), 5)
    assert sorted(map(len, islands)) == [50, 100, 202]
    assert len(find_islands(shifted(rng, rng.uniform(0, 500, 1000)).astype(np.float32), 5)) == 1


def test_empty_columns_change_no_label():
    points = sc.datasets.pbmc68k_reduced().obsm["X_pca"]
    padded = np.hstack([points, np.zeros((700, 5))])
    assert adjusted_rand_score(run(points).obs["robustness"], run(padded).obs["robustness"]) > 0.97


def test_stability_tells_whole_types_from_halves():
    adata = as_adata(*types((200, 200, 200)))
    is_half = (adata.obs["type"] == "type0") & (adata.X[:, 8] > 0)
    adata.obs["mine"] = np.where(is_half, "half", adata.obs["type"])
    sr.tl.robustness(adata, "mine")
    stability = sr.get.clusters_df(adata)["stability"]
    assert stability[["half", "type0"]].max() < 0.2 < 0.85 < stability[["type1", "type2"]].min()


def test_real_blood_cells_get_right_and_steady_labels():
    blood = sc.datasets.pbmc68k_reduced()
    published, runs = blood.obs["bulk_labels"].reset_index(drop=True), []
    for seed in range(4):
        rows = np.random.default_rng(seed).permutation(700)[:693]
        runs.append(run(blood.obsm["X_pca"][rows], rng=seed).obs.set_axis(rows))
    for found in runs:
        assert adjusted_rand_score(published[found.index], found["robustness"]) > 0.4
        progenitors = pd.crosstab(found["robustness"], published[found.index] == "CD34+")
        assert (progenitors[True] > 0.8 * progenitors.sum(axis=1)).any()
    for column, least in ("robustness", 0.9), ("robustness_fine", 0.8):
        pairs = (first[column].align(second[column], join="inner") for first, second in combinations(runs, 2))
        assert np.mean([adjusted_rand_score(*pair) for pair in pairs]) > least


def test_labels_do_not_depend_on_the_users_graph():
    adata = as_adata(*types(distance=6))
    expected = sr.tl.robustness(adata, copy=True).obs
    sc.pp.neighbors(adata, n_neighbors=4, use_rep="X_pca", method="gauss", transformer="sklearn")
    pd.testing.assert_frame_equal(sr.tl.robustness(adata, copy=True).obs, expected)
