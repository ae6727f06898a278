"""Whether clusters and boundaries hold across samples."""

import numpy as np
import pandas as pd
import pytest

import scrobust as sr
from scrobust._core.evidence import samples
from scrobust._core.labels.cells import Cells
from scrobust._core.settings import Settings
from simulate import as_adata, types


def replication(adata, donor, groupby=None):
    adata.obs["donor"] = donor
    sr.tl.robustness(adata, groupby, sample_key="donor")
    return sr.get.clusters_df(adata)


def test_types_replicate_and_no_label_changes(scored):
    obs, before = scored.obs.copy(), sr.get.clusters_df(scored).drop(columns="reason")
    table = replication(scored, np.arange(190) % 4)
    pd.testing.assert_frame_equal(scored.obs[obs.columns], obs)
    pd.testing.assert_frame_equal(table[before.columns], before)
    assert (table[["n_samples", "n_tested", "n_held"]] == 4).all(axis=None)
    assert table["replicated"].all()
    assert sr.get.boundaries_df(scored)["replicated"].all()


def test_one_donors_cluster(adata):
    table = replication(adata, np.where(adata.obs["type"] == "type2", 0, np.arange(190) % 3))
    assert list(table["replication"]) == ["holds within samples"] * 2 + ["in one sample only"]
    assert list(table["replicated"]) == [True, True, False]


@pytest.mark.parametrize(
    ("donor", "reason"),
    [
        (np.zeros(190, int), "in one sample only"),
        (np.arange(190) // 10, "too few samples have both sides"),
        (np.arange(190) % 50, "too few cells in each sample"),
    ],
)
def test_designs_that_cannot_tell(adata, donor, reason):
    table = replication(adata, donor)
    assert set(table["replication"]) == {reason}
    assert not table["replicated"].any()


def test_many_small_samples():
    adata = as_adata(*types((1000, 1000), d=6))
    table = replication(adata, np.random.default_rng(0).permutation(2000) % 100)
    assert table["replicated"].all()
    assert (table["n_tested"] > 90).all()


def test_missing_names_count_for_no_sample(adata, caplog):
    table = replication(adata, pd.Categorical(np.array(["a", "b", None, " "], object)[np.arange(190) % 4]))
    assert list(table["n_samples"]) == [2, 2, 2]
    assert "94 cells have no name" in caplog.text
    with pytest.raises(ValueError, match="names no sample"):
        replication(adata, np.nan)


def test_replication_does_not_apply_without_a_gap():
    adata = as_adata(types((600,))[0])
    adata.obs["half"] = adata.X[:, 3] > 0
    table = replication(adata, np.arange(600) % 5, "half")
    assert set(table["replication"]) == {"does not apply"}
    assert table["replicated"].isna().all()
    assert sr.get.boundaries_df(adata)["replicated"].isna().all()


def test_misnamed_cells_do_not_replicate_a_gap_between_donors():
    points, truth = types((1000, 1000), d=6)
    is_misnamed = np.random.default_rng(0).random(2000) < 0.03
    table = replication(as_adata(points), 2 * (truth ^ is_misnamed) + np.arange(2000) % 2)
    assert set(table["replication"]) == {"too few samples have both sides"}


def test_cells_from_several_donors_are_not_said_to_be_from_one(adata):
    donor = np.r_[np.arange(150) % 4, [0] * 31, [1, 2, 3] * 3]
    assert replication(adata, donor).loc["2", "replication"] == "too few cells in all samples but one"


def test_the_same_cells_replicate_alike_as_types_states_and_groups(adata):
    replication(adata, np.random.default_rng(0).integers(9, size=190))
    sr.tl.robustness(adata, "type", sample_key="donor")
    own, *others = (
        sr.get.boundaries_df(adata, key=key, level=level)[["n_tested", "n_held", "replicated"]]
        for key, level in [("robustness", "default"), ("robustness", "fine"), ("type_robustness", "default")]
    )
    assert all(own.equals(other) for other in others)


@pytest.mark.parametrize("n_cells", [14, 200])
def test_an_even_gradient_rarely_holds_in_two_of_three_samples(n_cells):
    positions = np.random.default_rng(0).random((3000, n_cells), np.float32)
    testable = [row for row in positions if 5 <= (row < 0.5).sum() <= n_cells - 5]
    held = np.mean([samples.valley_z(row[row < 0.5], row[row >= 0.5], 0.0) >= samples.HOLDS_Z for row in testable])
    assert 0.01 < 3 * held**2 - 2 * held**3 < 0.05


def test_each_sample_is_placed_on_a_line_fitted_without_it():
    """Each sample has a gap, but along an axis of its own, which the other cannot foresee."""
    points, sample, side = types((400,), d=4)[0].astype(np.float32), np.arange(400) % 2, np.arange(400) // 200
    points[np.arange(400), sample] += 12 * side
    data = Cells.of(points, Settings())
    side, sample = data.from_rows(side), data.from_rows(sample)
    n_tested, n_held = samples.Samples(data, sample).count_replicates(
        np.flatnonzero(side == 0), np.flatnonzero(side == 1)
    )
    assert n_held < n_tested == 2
