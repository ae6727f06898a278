from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from scipy.cluster.hierarchy import leaves_list
from scipy.stats import zscore

import scrobust as sr
from simulate import as_adata, chain, types, uneven


def texts(ax):
    ax.figure.draw_without_rendering()
    return {text.get_text() for text in ax.findobj(Text) if text.get_visible()}


def test_robustness_shows_the_table_in_obs_colours(scored):
    scored.uns["robustness_colors"] = ["#111111", "#222222", "#333333"]
    table = sr.get.clusters_df(scored)
    for ax, column in zip(sr.pl.robustness(scored, show=False), ["silhouette", "sigma_max"], strict=True):
        nodes, clusters = ax.collections[:2]
        assert len(nodes.get_offsets()) == 188
        np.testing.assert_allclose(clusters.get_offsets(), table[["size", column]])
        assert [to_hex(color) for color in clusters.get_facecolors()] == scored.uns["robustness_colors"]
        assert [text.get_text() for text in ax.texts] == ["0", "1", "2"]
    assert "X_pca" in ax.get_ylabel()


def test_names_do_not_overlap(scored):
    sr.tl.relabel(scored, n_clusters=14)
    scored.rename_categories("robustness", [f"cell type {index}" for index in range(14)])
    for ax in sr.pl.robustness(scored, show=False):
        ax.figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in ax.texts]
        assert len(boxes) == 14
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_noise_curve_crosses_near_the_score(scored):
    score = sr.get.clusters_df(scored).loc["1"]
    ax = sr.pl.noise_curve(scored, ["1"], show=False)
    sigma, silhouette = ax.lines[0].get_data()
    band = ax.collections[0].get_paths()[0].vertices
    top = np.array([band[band[:, 0] == level, 1].max() for level in sigma])
    nodes = sr.get.robustness_df(scored)
    sides = [score["node"], nodes.loc[score["node"], "sibling"]]
    assert silhouette[0] == pytest.approx(nodes.loc[sides, "silhouette"].mean())
    assert sigma[np.argmax(silhouette <= top)] == pytest.approx(score["sigma_max"], rel=0.25)
    assert f"1 against {score['against']}" in ax.get_title()


def test_noise_curve_refusals(scored):
    for node, message in (378, "root"), (0, "1 cell"):
        with pytest.raises(ValueError, match=message):
            sr.pl.noise_curve(scored, [node])
    assert not plt.get_fignums()
    scored.obsm["X_pca"] = uneven(190, 12, seed=0)
    with pytest.warns(UserWarning, match="has changed"):
        sr.pl.noise_curve(scored, "0", show=False)


@pytest.mark.filterwarnings("ignore:.*have been dropped")
def test_dendrogram_rows_show_the_right_cells_after_reordering(scored):
    rest = scored[np.random.default_rng(0).permutation(190)[:120]].copy()
    ax = sr.pl.dendrogram(rest, ["gene0", "gene2"], covariates=["type"], show=False)
    labels, kinds, heatmap = (image.get_array() for image in ax.images)
    assert heatmap.shape == (2, 120)
    np.testing.assert_array_equal(labels, kinds)
    colors = np.array([to_hex(color) for color in labels[0]])
    assert (colors[1:] != colors[:-1]).sum() == 2
    in_order = rest[np.argsort(np.argsort(leaves_list(rest.uns["robustness"]["linkage"]))[rest.obs["robustness_leaf"]])]
    np.testing.assert_allclose(heatmap, zscore(in_order.X[:, [0, 2]]).T)
    assert ax.collections[0].get_array().max() == sr.get.robustness_df(scored)["sigma_max"].max()
    assert {"gene0", "gene2", "type", "type: type1"} <= texts(ax)


def test_audit_gives_each_verdict(adata):
    adata.obs["mine"] = adata.obs["type"].astype(str).mask((adata.X[:, 5] > 0) & (np.arange(190) < 90), "half")
    sr.tl.robustness(adata)
    with pytest.raises(KeyError, match="no audit"):
        sr.pl.audit(adata)
    sr.tl.robustness(adata, "mine")
    ax = sr.pl.audit(adata, show=False)
    table = sr.get.clusters_df(adata, key="mine_robustness").loc[[tick.get_text() for tick in ax.get_yticklabels()]]
    assert [bar.get_width() for bar in ax.patches] == list(table["sigma_max"])
    assert "merged into 0; nearest type0; against type0" in texts(ax)


@pytest.mark.parametrize("groupby", [None, "type"])
def test_users_text_is_never_a_formula(adata, groupby):
    names = [r"$\nonsense$", "a/b $^$", "_hidden"]
    adata.obs["type"] = adata.obs["type"].cat.rename_categories(names)
    adata.obs["$^$"] = adata.obs["type"]
    adata.var_names = [f"${name}^$" for name in adata.var_names]
    adata.obsm["$^$"] = adata.X
    sr.tl.robustness(adata, groupby, use_rep="$^$", covariates=["$^$"], key_added="run")
    adata.rename_categories("run", names)
    drawn = [
        sr.pl.robustness(adata, show=False)[1],
        sr.pl.noise_curve(adata, names[0], show=False),
        sr.pl.dendrogram(adata, ["$gene0^$"], show=False),
        *([sr.pl.audit(adata, show=False)] if groupby else []),
    ]
    for ax in drawn:
        assert any(r"\$\nonsense\$" in text for text in texts(ax))


def test_ax_and_show(monkeypatch, scored):
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(True))
    _, axes = plt.subplots(1, 3)
    assert sr.pl.robustness(scored, ax=axes[0], show=False) is axes[0]
    assert sr.pl.noise_curve(scored, "0", ax=axes[1], show=False) is axes[1]
    assert sr.pl.dendrogram(scored, ax=axes[2], show=True) is None
    assert (len(plt.get_fignums()), shown) == (1, [True])
    assert all(ax.has_data() for ax in axes)


@pytest.mark.parametrize("points", [np.ones((20, 3)), uneven(3, 2, seed=0)], ids=["identical", "three"])
def test_plots_of_one_cluster(points):
    adata = as_adata(points)
    sr.tl.robustness(adata)
    assert "Node size (cells)" in texts(sr.pl.robustness(adata, show=False)[1])
    assert "cluster" in texts(sr.pl.dendrogram(adata, show=False))


def test_a_chain_of_5000_scores_labels_and_plots():
    adata = as_adata(types((2500, 2500), d=5)[0])
    sr.tl.robustness(adata, linkage=chain(5000))
    table = sr.get.robustness_df(adata)
    assert np.isfinite(table["sigma_max"].iloc[:-1]).all()
    assert 2500 <= table.loc[table["sigma_max"].idxmax(), "size"] < 2600
    assert adata.obs["robustness"].notna().all()
    assert len(sr.pl.robustness(adata, show=False)[1].collections[0].get_offsets()) < 2000
    assert len(sr.pl.dendrogram(adata, show=False).collections[0].get_segments()) == 1000
