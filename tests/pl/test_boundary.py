import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import scrobust as sr
from scrobust._input.clusters.sides import find_sides
from scrobust._store.matched import MatchedResult
from scrobust.pl._boundary_profile import read_profile
from simulate import as_adata, types


def audited(n_samples, sizes=(400, 300, 200), distance=5, **arguments):
    adata = as_adata(*types(sizes, distance=distance))
    adata.obs["donor"] = pd.Categorical([f"d{index % n_samples}" for index in range(adata.n_obs)])
    sr.tl.robustness(adata, "type", sample_key="donor", **arguments)
    return adata


def marks(ax):
    return pd.Series([text.get_gid() for text in ax.texts]).value_counts().to_dict()


@pytest.mark.parametrize("arguments", [{}, {"groups": ["type0", "type2"]}, {"metric": "correlation"}])
def test_what_is_drawn_is_what_the_run_measured(arguments):
    adata = audited(20, **arguments)
    table = sr.get.boundaries_df(adata)
    assert table["n_held"].between(1, table["n_tested"] - 1).any()
    for row in table.itertuples():
        sides = find_sides(MatchedResult.of(adata, None), row.second, row.first)
        drawn = read_profile(sides, sides.samples().of_row)
        assert drawn.boundary.verdict == row.verdict
        assert drawn.boundary[1:] == pytest.approx((row.pval, row.depth, row.separation), rel=1e-3)
        if row.verdict == "gap":
            assert (len(drawn.samples), sum(one.holds for one in drawn.samples.values())) == (row.n_tested, row.n_held)


def test_heading_rows_and_genes_agree_with_the_tables():
    adata = as_adata(*types((400, 300), distance=5))
    adata.obs["donor"] = pd.Categorical(["$lone$"] * 20 + [f"d{index % 25}" for index in range(680)])
    sr.tl.robustness(adata, "type", sample_key="donor")
    (row,) = sr.get.boundaries_df(adata).itertuples()
    assert 0 < row.n_held < row.n_tested
    adata.uns["type_robustness"]["groups"]["boundaries"]["n_held"] = 0  # the plot must count for itself
    cells, samples, genes = sr.pl.boundary(adata, "type1", "type0", show=False)
    assert f"depth {row.depth:.2f}, p = {row.pval:.2g}, alpha = 0.05" in " ".join(t.get_text() for t in cells.texts)
    assert "smoothed" in cells.get_ylabel()
    assert marks(samples) == {"holds": row.n_held, "does not hold": row.n_tested - row.n_held, "untestable": 1}
    assert samples.get_yticklabels()[-1].get_text() == r"\$lone\$"
    assert [genes.get_yticklabels()[end].get_text() for end in (0, -1)] == ["gene1", "gene0"]
    left, right = sorted((np.array(one.get_offsets())[:, 0] for one in cells.collections[:2]), key=np.median)
    assert len(left) / len(right) == pytest.approx(300 / 400)
    plt.gcf().canvas.draw()


def test_the_ends_of_a_trajectory_are_joined_by_its_middle():
    points = np.random.default_rng(0).standard_normal((900, 8))
    points[:, 0] += np.linspace(0, 30, 900)
    adata = as_adata(points, np.digitize(points[:, 0], [10, 20]))
    sr.tl.robustness(adata, "type")
    (cells,) = sr.pl.boundary(adata, "type0", "type2", n_genes=0, show=False)
    assert cells.get_title("left").endswith("a continuum")
    assert "by way of type1" in cells.texts[0].get_text()


@pytest.mark.parametrize(("sizes", "n_tested"), [((3000, 3000), 500), ((1000, 1000), 0)])
def test_hundreds_of_samples_fit_on_a_page(sizes, n_tested):
    adata = audited(500, sizes, distance=12)
    samples = sr.pl.boundary(adata, "type0", n_genes=0, show=False)[1]
    assert sum(len(image.get_array()) for image in samples.images) == n_tested
    assert len(samples.texts) <= 3
    assert plt.gcf().get_figheight() < 10


def test_a_pair_that_is_not_stored_is_judged_and_no_expression_gives_no_genes():
    points, truth = types((80,) * 4, distance=0)
    points[:, 0] += 10 * truth
    adata = as_adata(points, truth)
    sr.tl.robustness(adata, "type")
    adata.X = None
    (cells,) = sr.pl.boundary(adata, "type0", "type3", show=False)
    assert cells.get_title("left").endswith("a gap")
    assert "depth 1.00" in " ".join(text.get_text() for text in cells.texts)
    assert sr.pl.boundary(adata, "type0", ax=plt.subplots()[1], show=False)[0].get_title("left").endswith("a gap")
    with pytest.raises(ValueError, match="the panels are: cells"):
        sr.pl.boundary(adata, "type0", ax=plt.subplots(2)[1], show=False)
    del adata.obsm["X_pca"]
    with pytest.raises(ValueError, match=r"X_pca.*is gone"):
        sr.pl.boundary(adata, "type0", show=False)


def test_every_group_can_be_drawn_however_odd():
    points, truth = types((100, 100))
    adata = as_adata(np.r_[points, np.full((1, 12), 1e4), np.tile(points[:1], (3, 1))])
    group = np.r_[truth, 2, 3, 3, 3]
    group[5:200:6], group[1] = 4, 5
    adata.obs["mine"], adata.obs["donor"] = pd.Categorical(group), "only"
    sr.tl.robustness(adata, "mine", sample_key="donor")
    for name in range(6):
        samples = sr.pl.boundary(adata, name, show=False)[1]
        assert marks(samples) in ({"untestable": 1}, {})
        plt.close()
