import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import scrobust as sr
from scrobust._core.evidence import profile
from scrobust._core.evidence.samples import HOLDS_Z
from scrobust._core.labels.valley import find_valley
from scrobust._input.clusters.sides import find_sides
from scrobust._store.matched import MatchedResult
from scrobust.pl._boundary_profile import read_profile
from simulate import as_adata, types


def audited(n_samples, sizes=(400, 300, 200), distance=3.5, **arguments):
    adata = as_adata(*types(sizes, distance=distance))
    adata.obs["donor"] = pd.Categorical([f"d{index % n_samples}" for index in range(adata.n_obs)])
    sr.tl.robustness(adata, "type", sample_key="donor", **arguments)
    return adata


def marks(ax):
    return pd.Series([text.get_gid() for text in ax.texts]).value_counts().to_dict()


@pytest.mark.parametrize("arguments", [{}, {"groups": ["type0", "type2"]}, {"metric": "correlation"}])
def test_what_is_drawn_is_what_the_run_measured(arguments):
    adata = audited(12, **arguments)
    for row in sr.get.boundaries_df(adata).itertuples():
        sides = find_sides(MatchedResult.of(adata, None), row.first, row.second)
        drawn = read_profile(sides, sides.samples())
        assert 1 - find_valley(drawn.pooled).density == pytest.approx(row.depth, abs=0.02)
        assert len(drawn.samples) == row.n_tested
        assert sum(one.z >= HOLDS_Z for one in drawn.samples.values()) == row.n_held


@pytest.mark.parametrize("is_large", [False, True])
def test_heading_rows_and_genes_agree_with_the_tables(monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(profile, "_WHOLE_RUN_CELLS", 10)
        monkeypatch.setattr(profile, "_SIDE_CELLS", 250)
    adata = as_adata(*types((400, 300), distance=3.5))
    adata.obs["donor"] = pd.Categorical(["$lone$"] * 20 + [f"d{index % 10}" for index in range(680)])
    sr.tl.robustness(adata, "type", sample_key="donor")
    (row,) = sr.get.boundaries_df(adata).itertuples()
    assert 0 < row.n_held < row.n_tested
    cells, samples, genes = sr.pl.boundary(adata, "type1", "type0", show=False)
    assert f"depth {row.depth:.2f}, p = {row.pval:.2g}, alpha = 0.05" in " ".join(t.get_text() for t in cells.texts)
    assert marks(samples) == {"holds": row.n_held, "does not hold": row.n_tested - row.n_held, "untestable": 1}
    assert samples.get_yticklabels()[-1].get_text() == r"\$lone\$"
    assert [genes.get_yticklabels()[end].get_text() for end in (0, -1)] == ["gene1", "gene0"]
    x, y = cells.lines[0].get_data()
    assert y[x < 0.5].sum() / y[x > 0.5].sum() == pytest.approx(300 / 400, rel=0.15)
    plt.gcf().canvas.draw()


@pytest.mark.parametrize(("sizes", "n_tested"), [((3000, 3000), 500), ((1000, 1000), 0)])
def test_hundreds_of_samples_fit_on_a_page(sizes, n_tested):
    adata = audited(500, sizes, distance=12)
    samples = sr.pl.boundary(adata, "type0", n_genes=0, show=False)[1]
    assert sum(len(image.get_array()) for image in samples.images) == n_tested
    assert len(samples.texts) <= 3
    assert plt.gcf().get_figheight() < 10


def test_a_pair_that_is_not_stored_gets_no_verdict_and_no_expression_no_genes():
    points, truth = types((80,) * 4, distance=0)
    points[:, 0] += 10 * truth
    adata = as_adata(points, truth)
    sr.tl.robustness(adata, "type")
    adata.X = None
    (cells,) = sr.pl.boundary(adata, "type0", "type3", show=False)
    assert cells.get_title("left").endswith("no stored verdict")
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
        assert marks(samples) == {"untestable": 1}
        plt.close()
