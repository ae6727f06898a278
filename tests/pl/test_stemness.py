import matplotlib.pyplot as plt
import numpy as np
import pytest
import scanpy as sc

import scrobust as sr


def test_stemness_plot_shows_the_table(indexed):
    table = sr.get.stemness_df(indexed)
    groups, modules = sr.pl.stemness(indexed, n_modules=6, show=False)
    points = groups.collections[-1]
    assert np.asarray(points.get_offsets()) == pytest.approx(table[["tmo", "si"]].to_numpy())
    assert (points.get_facecolors()[:, :3].min(axis=1) < 1).tolist() == (table["pval_adj"] < 0.05).tolist()
    assert {text.get_text() for text in groups.texts} == set(table.index)
    assert "versus rest" in groups.get_ylabel()
    assert modules.get_title() == "stem versus rest"
    largest = sr.get.stemness_modules_df(indexed, "stem").groupby("stemness").head(3)["contribution"]
    assert sorted(bar.get_width() for bar in modules.patches) == pytest.approx(sorted(largest))


def test_genes_come_first_and_sum_to_the_index(indexed):
    genes = sr.get.stemness_drivers_df(indexed)
    sums = genes.groupby("group", observed=True)["contribution"].sum()
    assert sums.to_dict() == pytest.approx(sr.get.stemness_df(indexed)["si"].to_dict())
    leading = genes[genes["group"] == "stem"][:5]
    assert leading["contribution"].abs().is_monotonic_decreasing
    assert set(leading["names"]) <= {f"G{index}" for index in range(40)}
    groups, bars = sr.pl.stemness(indexed, n_genes=5, show=False)
    assert sorted(bar.get_width() for bar in bars.patches) == pytest.approx(sorted(leading["contribution"]))
    assert {label.get_text()[:-2] for label in bars.get_yticklabels()} == set(leading["names"])
    assert groups.get_title().endswith("unknown:\nthe reference has no threshold")


def test_users_text_is_not_a_formula(cells, index):
    cells.obs["type"] = cells.obs["type"].cat.rename_categories([r"$\bad$ a/b", "$x_$", "c"])
    sc.tl.rank_genes_groups(cells, "type", reference="$x_$")
    index(cells)
    groups, modules = sr.pl.stemness(cells, n_modules=40, show=False)
    groups.figure.canvas.draw()
    assert modules.get_title() == r"\$\bad\$ a/b versus \$x_\$"
    assert any(label.get_text().startswith(r"\$stem\$ set") for label in modules.get_yticklabels())


def test_given_axes_and_groups_without_an_index(tested, toy):
    table = sc.get.rank_genes_groups_df(tested, "stem")
    result = sr.tl.stemness_index({"real": table, "flat": table.assign(pvals_adj=1.0)}, smap=toy, n_random=50)
    ax = plt.subplots()[1]
    assert sr.pl.stemness(result, ax=ax, show=False) == [ax]
    assert ax.get_xlabel().endswith("No index: flat")
    with pytest.raises(KeyError, match="with an index, 'real'"):
        sr.pl.stemness(result, "flat")


@pytest.mark.parametrize("color", ["pattern", "cell_type"])
def test_module_map_draws_every_node_and_link(toy, color):
    nodes, links = toy.expression_map("differentiated", n_modules=60)
    ax = sr.pl.module_map(toy, direction="differentiated", color=color, n_modules=60, show=False)
    lines, *points = ax.collections
    assert len(lines.get_segments()) == len(links)
    assert sorted(len(each.get_offsets()) for each in points) == sorted(nodes[color].value_counts())
