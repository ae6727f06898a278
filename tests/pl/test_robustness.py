from functools import partial
from itertools import combinations
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from scipy.cluster.hierarchy import leaves_list
from scipy.spatial.distance import pdist
from scipy.stats import zscore

import scrobust as sr
from simulate import as_adata, chain, same_partition, types, uneven

COLUMNS = {"coarse": "robustness_coarse", "default": "robustness", "fine": "robustness_fine"}


def texts(ax):
    ax.figure.draw_without_rendering()
    return {text.get_text() for text in ax.findobj(Text) if text.get_visible()}


def overlapping(artists):
    artists[0].figure.draw_without_rendering()
    boxes = [Text.get_window_extent(artist) for artist in artists if artist.get_text()]
    return any(first.overlaps(second) for first, second in combinations(boxes, 2))


def is_inside_figure(ax):
    ax.figure.draw_without_rendering()
    box = ax.get_tightbbox()
    return ax.figure.bbox.padded(1).contains(*box.min) and ax.figure.bbox.padded(1).contains(*box.max)


def legends(ax):
    """For each legend's title, the colour of each name."""
    return {
        legend.get_title().get_text(): {
            text.get_text(): to_hex(patch.get_facecolor())
            for text, patch in zip(legend.get_texts(), legend.get_patches(), strict=True)
        }
        for legend in ax.findobj(Legend)
    }


def strips(ax):
    """The colours in each strip under a dendrogram, by the strip's name."""
    names = [tick.get_text() for tick in ax.get_yticklabels(minor=True)]
    return {
        name: np.array([to_hex(color) for color in image.to_rgba(image.get_array())[0]])
        for name, image in zip(names, ax.images, strict=False)
    }


def audit_rows(ax):
    """The texts in each row of the audit, by the group's name."""
    names = [tick.get_text() for tick in ax.get_yticklabels()]
    return {
        name: [text.get_text() for text in ax.texts if text.get_position()[1] == row] for row, name in enumerate(names)
    }


def many_types(n_types):
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(n_types), rng.integers(15, 40, n_types))
    adata = as_adata(rng.normal(0, 5, (n_types, 12))[truth] + rng.standard_normal((len(truth), 12)), truth)
    adata.rename_categories("type", [f"CD4+/CD45RA+/CD25- Naive T cell, kind {index}" for index in range(n_types)])
    sr.tl.robustness(adata, "type")
    return adata


@pytest.fixture
def nested(scored):
    """Two lineages, three types and five states."""
    sr.tl.relabel(scored, n_clusters=5, level="fine", key_added="states")
    sr.tl.relabel(scored, n_clusters=2, level="coarse", key="states", key_added="robustness")
    assert [scored.obs[column].nunique() for column in COLUMNS.values()] == [2, 3, 5]
    return scored


@pytest.mark.parametrize("level", COLUMNS)
def test_robustness_shows_the_table_in_obs_colours(nested, level):
    table = sr.get.clusters_df(nested, level=level)
    table["color"] = nested.uns[f"{COLUMNS[level]}_colors"] = [f"#{index}{index}0000" for index in range(len(table))]
    bars, scatter = sr.pl.robustness(nested, level=level, show=False)

    ranked = table.loc[[tick.get_text().partition(":")[0] for tick in bars.get_yticklabels()]]
    assert [tick.get_text().partition(": ")[2] for tick in bars.get_yticklabels()] == list(ranked["markers"])
    assert list(ranked.index) == list(table.sort_values(["verdict", "stability"], ascending=[True, False]).index)
    assert [text.get_text() for text in bars.texts[: len(table)]] == list(ranked["verdict"])
    assert [path.vertices[:, 0].max() for path in bars.collections[0].get_paths()] == list(ranked["stability"])
    assert [to_hex(color) for color in bars.collections[0].get_facecolors()] == list(ranked["color"])

    nodes, *clusters, _ = scatter.collections
    assert len(nodes.get_offsets()) == 188
    for drawn, (_, rows) in zip(clusters, table.groupby("verdict"), strict=True):
        np.testing.assert_allclose(drawn.get_offsets(), rows[["size", "sigma_ratio"]])
        assert [to_hex(color) for color in drawn.get_facecolors()] == list(rows["color"])
    assert {text.get_text() for text in scatter.texts} == set(table.index)
    assert ("Piece" in texts(scatter)) == (level == "fine")


def test_the_null_lies_at_one_and_below_the_clusters(scored):
    ax = sr.pl.robustness(scored, show=False)[1]
    _, clusters, null = (np.array(drawn.get_offsets())[:, 1] for drawn in ax.collections)
    assert list(ax.lines[0].get_ydata()) == [1, 1]
    assert 0.5 < np.quantile(null, 0.95) < 1 < clusters.min() < clusters.max() < ax.get_ylim()[1]


def test_the_own_side_keeps_the_papers_picture(adata):
    sr.tl.robustness(adata, sides="own")
    table = sr.get.clusters_df(adata)
    for ax, column in zip(sr.pl.robustness(adata, show=False), ["silhouette", "sigma_max"], strict=True):
        np.testing.assert_allclose(ax.collections[1].get_offsets(), table[["size", column]])
    assert "X_pca" in ax.get_ylabel()
    envelope = np.interp(table["size"], *ax.lines[0].get_data())
    np.testing.assert_allclose(envelope, table["sigma_null"], rtol=0.01)
    branches = sr.pl.dendrogram(adata, show=False).collections[0]
    assert branches.get_array().max() == sr.get.robustness_df(adata)["sigma_max"].max()


def test_version_1_results_are_drawn_with_what_they_have():
    adata = ad.read_h5ad(Path(__file__).parents[1] / "stored" / "results_v1.h5ad")
    (audit,) = (key for key in adata.uns if key.endswith("_robustness") and key in adata.obs)
    assert "Silhouette" in sr.pl.robustness(adata, key="robustness", show=False)[0].get_ylabel()
    assert not {"lineage", "stability", "state"} & set(strips(sr.pl.dendrogram(adata, key="robustness", show=False)))
    ax = sr.pl.audit(adata, key=audit, show=False)
    assert {name: row[0] for name, row in audit_rows(ax).items()} == dict(
        sr.get.clusters_df(adata, key=audit)["verdict"]
    )
    assert "Stability" not in texts(ax)
    with pytest.raises(ValueError, match="before there were three levels"):
        sr.pl.dendrogram(adata, key="robustness", level="fine")


def test_identical_cells_stay_on_the_plot():
    adata = as_adata(np.eye(3).repeat([60, 50, 40], axis=0))
    sr.tl.robustness(adata)
    ax = sr.pl.robustness(adata, show=False)[1]
    assert [text.get_text() for text in ax.texts] == ["0", "1", "2"]


def test_every_plot_states_alpha(adata):
    sr.tl.robustness(adata, "type", alpha=0.01)
    for plot in sr.pl.robustness, sr.pl.dendrogram, sr.pl.audit, partial(sr.pl.noise_curve, nodes="type0"):
        ax = np.ravel(plot(adata, show=False))[0]
        assert any("\N{GREEK SMALL LETTER ALPHA} = 0.01" in text for text in texts(ax))


def test_forty_long_names_are_all_shown_and_none_is_covered():
    adata = many_types(40)
    bars, scatter = sr.pl.robustness(adata, show=False)
    audit, tree = sr.pl.audit(adata, show=False), sr.pl.dendrogram(adata, covariates=["type"], show=False)
    for names in bars.get_yticklabels(), scatter.texts, audit.get_yticklabels(), tree.get_xticklabels():
        assert len({name.get_text() for name in names}) == 40
        assert not overlapping(list(names))
    assert not overlapping(list(audit.texts))
    assert all(map(is_inside_figure, [bars, scatter, audit, tree]))


def test_names_that_differ_only_in_the_middle_stay_apart(adata):
    names = [f"central memory thymus-derived CD{n}-positive, alpha-beta T cell of the blood" for n in (3, 4, 8)]
    adata.rename_categories("type", names)
    sr.tl.robustness(adata, "type")
    for ax in sr.pl.audit(adata, show=False), sr.pl.robustness(adata, show=False)[0]:
        assert len({tick.get_text() for tick in ax.get_yticklabels()}) == 3
        assert is_inside_figure(ax)


def test_two_hundred_clusters_are_all_drawn_and_a_few_named():
    adata = many_types(200)
    bars, scatter = sr.pl.robustness(adata, show=False)
    assert len(bars.collections[0].get_paths()) == 200
    assert sum(len(drawn.get_offsets()) for drawn in scatter.collections[1:-1]) == 200
    assert len(scatter.texts) == 10
    assert not overlapping(list(scatter.texts))
    audit = sr.pl.audit(adata, show=False)
    assert audit.get_title("left").startswith("200 groups")
    assert audit.get_xlabel().startswith("and 100 more")
    assert sr.pl.dendrogram(adata, show=False).get_xlabel().startswith("200 groups")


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


def test_noise_curve_names_the_clusters_of_its_level(nested):
    state = sr.get.clusters_df(nested, level="fine").query("~supported").iloc[0]
    by_id = sr.pl.noise_curve(nested, int(state["node"]), level="fine", show=False).get_title()
    assert by_id.startswith(f"{state.name} against {state['against']}\npiece at")
    assert sr.pl.noise_curve(nested, state.name, show=False).get_title() == by_id


def test_noise_curve_refusals(scored):
    for node, message in (378, "root"), (0, "1 cell"):
        with pytest.raises(ValueError, match=message):
            sr.pl.noise_curve(scored, [node])
    assert not plt.get_fignums()
    scored.obsm["X_pca"] = uneven(190, 12, seed=0)
    with pytest.raises(ValueError, match="has changed"):
        sr.pl.noise_curve(scored, "0", show=False)


@pytest.mark.filterwarnings("ignore:.*have been dropped")
def test_dendrogram_rows_show_the_right_cells_after_reordering(scored):
    rest = scored[np.random.default_rng(0).permutation(190)[:120]].copy()
    rest.obs["kind"] = rest.obs["type"]
    ax = sr.pl.dendrogram(rest, ["gene0", "gene2"], covariates=["kind"], show=False)
    colors, heatmap = strips(ax)["type"], ax.images[-1].get_array()
    assert heatmap.shape == (2, 120)
    assert same_partition(colors, strips(ax)["kind"])
    assert (colors[1:] != colors[:-1]).sum() == 2
    in_order = rest[np.argsort(np.argsort(leaves_list(rest.uns["robustness"]["linkage"]))[rest.obs["robustness_leaf"]])]
    np.testing.assert_allclose(heatmap, zscore(in_order.X[:, [0, 2]]).T)
    assert ax.collections[0].get_array().max() == sr.get.robustness_df(scored).eval("sigma_max / sigma_null").max()
    assert {"gene0", "gene2", "kind", "type1"} <= texts(ax)


@pytest.mark.parametrize(("level", "noun"), [("coarse", "lineage"), ("default", "type"), ("fine", "state")])
def test_dendrogram_shows_three_levels_and_colours_one(nested, level, noun):
    ax = sr.pl.dendrogram(nested, level=level, show=False)
    rows = strips(ax)
    assert [name for name in rows if name not in {"verdict", "stability"}] == ["lineage", "type", "state"]
    assert set(rows.pop(noun)) == set(nested.uns[f"{COLUMNS[level]}_colors"])
    assert len(set(rows.pop("verdict"))) == sr.get.clusters_df(nested, level=level)["verdict"].nunique()
    assert all(len(set(colors)) == 1 for colors in rows.values())
    assert set(nested.obs["robustness_coarse"]) | set(nested.obs["robustness"]) <= texts(ax)
    (bars,) = ax.findobj(PolyCollection)
    heights = np.unique([np.ptp(path.vertices[:, 1]).round(9) for path in bars.get_paths()])
    stability = np.unique(sr.get.clusters_df(nested, level=level)["stability"])
    np.testing.assert_allclose(heights / np.ptp(ax.images[0].get_extent()[2:]), stability, rtol=1e-5)


def test_one_colour_means_one_thing(scored):
    rng = np.random.default_rng(0)
    for column, names in ("donor", ["a", "b", "c", "d"]), ("plate", ["p", "q", "r"]):
        scored.obs[column] = pd.Categorical(rng.choice(names, 190))
    scored.uns["donor_colors"] = ["#1f77b4", "#7b00d4", "#8c564b", "#8c564b"]  # the first is like a cluster's blue
    scored.uns["plate_colors"] = scored.uns["robustness_colors"]
    ax = sr.pl.dendrogram(scored, covariates=["donor", "plate"], show=False)
    rows, keys = strips(ax), legends(ax)
    colors = [color for name in ("type", "donor", "plate") for color in set(rows[name])]
    assert len(colors) == 10
    assert pdist(to_rgba_array(colors)).min() > 0.15
    assert (keys["donor"]["b"], keys["donor"]["c"]) == ("#7b00d4", "#8c564b")
    for column in "donor", "plate":
        shown = pd.Series(rows[column]).map({color: name for name, color in keys[column].items()})
        assert dict(shown.value_counts()) == dict(scored.obs[column].value_counts())
    boxes = [legend.get_window_extent().padded(-1) for legend in ax.findobj(Legend)]
    assert not any(Bbox.overlaps(*pair) for pair in combinations(boxes, 2))


def test_audit_gives_verdicts_and_outcomes_in_the_users_names():
    points, truth = types((150, 120, 100, 90, 80), seed=1)
    adata, rng = as_adata(points), np.random.default_rng(0)
    group = np.array(["left", "whole", "two", "two", "other"], object)[truth]
    group[(truth == 0) & (points[:, 7] > 0)] = "right"
    group[rng.random(len(group)) < 0.12] = "noise"
    group[np.flatnonzero(truth == 4)[:2]] = "tiny"
    adata.obs["mine"], adata.obs["donor"] = group, rng.choice(["a", "b", "c"], len(group))
    sr.tl.robustness(adata)
    with pytest.raises(KeyError, match="no audit"):
        sr.pl.audit(adata)
    sr.tl.robustness(adata, "mine", sample_key="donor")
    table, ax = sr.get.clusters_df(adata, key="mine_robustness"), sr.pl.audit(adata, show=False)
    rows, parts = audit_rows(ax), np.bincount(truth[group == "two"])[2:]
    assert list(table.loc[list(rows), "status"]) == ["split", "mixed", "unresolved", "merged", "merged", "kept", "kept"]
    assert {name: row[0] for name, row in rows.items()} == dict(table["verdict"])
    assert rows["two"][2] == f"split into {parts.max()} + {parts.min()} cells"
    assert rows["left"][1:3] == ["of one cloud with right", "merged with right"]
    assert rows["whole"][-1] == f"gap with {table.loc['whole', 'compared_with']} holds in 3 of 3"
    assert rows["left"][-1] == ""
    tracks, bars = ([np.ptp(path.vertices[:, 0]) for path in one.get_paths()] for one in ax.collections[-2:])
    np.testing.assert_allclose(np.divide(bars, tracks), table.loc[list(rows), "stability"].fillna(0))
    assert ax.get_title("left").endswith("2 kept, 2 merged, 1 unresolved, 1 mixed, 1 split")
    with pytest.raises(ValueError, match="part of a split group"):
        sr.pl.noise_curve(adata, adata.obs["mine_robustness_fine"][group == "two"].iloc[0], key="mine_robustness")


def test_audit_fits_the_axes_that_it_is_given(adata):
    sr.tl.robustness(adata, "type")
    ax = sr.pl.audit(adata, ax=plt.subplots(figsize=(4, 2))[1], show=False)
    assert not overlapping(list(ax.texts))
    assert max(text.get_window_extent().x1 for text in ax.texts) < ax.bbox.x1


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
    assert "Size (cells)" in texts(sr.pl.robustness(adata, show=False)[1])
    assert "type" in texts(sr.pl.dendrogram(adata, show=False))


def test_a_chain_of_5000_scores_labels_and_plots():
    adata = as_adata(types((2500, 2500), d=5)[0])
    sr.tl.robustness(adata, linkage=chain(5000))
    table = sr.get.robustness_df(adata)
    assert np.isfinite(table["sigma_max"].iloc[:-1]).all()
    assert 2500 <= table.loc[table["sigma_max"].idxmax(), "size"] < 2600
    assert adata.obs["robustness"].notna().all()
    assert len(sr.pl.robustness(adata, show=False)[1].collections[0].get_offsets()) < 2000
    assert len(sr.pl.dendrogram(adata, show=False).collections[0].get_segments()) == 1000
