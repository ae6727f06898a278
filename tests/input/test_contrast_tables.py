"""`tl.stemness_index` on the tables of other tools."""

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from pandas.testing import assert_frame_equal

import scrobust as sr

SCORES = ["si", "tmo", "n_up", "n_down", "n_tested"]
TOOLS = {
    "PyDESeq2": {"scores": "stat", "logfoldchanges": "log2FoldChange", "pvals": "pvalue", "pvals_adj": "padj"},
    "Seurat": {"logfoldchanges": "avg_log2FC", "pvals": "p_val", "pvals_adj": "p_val_adj"},
    "edgeR": {"logfoldchanges": "logFC", "pvals": "PValue", "pvals_adj": "FDR"},
    "limma": {"scores": "t", "logfoldchanges": "logFC", "pvals": "P.Value", "pvals_adj": "adj.P.Val"},
}


def as_tool(adata, group, tool="PyDESeq2"):
    table = sc.get.rank_genes_groups_df(adata, group).set_index("names").rename_axis(None)
    return table[list(TOOLS[tool])].rename(columns=TOOLS[tool]).sample(frac=1, random_state=0)


def genome_table(names):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"logFC": rng.normal(size=len(names)), "FDR": rng.random(len(names)) ** 3}, index=names)


@pytest.mark.parametrize("tool", TOOLS)
def test_tools_agree_with_anndata(indexed, index, tool):
    table = index({group: as_tool(indexed, group, tool) for group in ["stem", "mature", "other"]})
    assert_frame_equal(table[SCORES], sr.get.stemness_df(indexed)[SCORES])


def test_long_tables_are_split_by_group(indexed, index):
    expected = sr.get.stemness_df(indexed)
    assert_frame_equal(index(sc.get.rank_genes_groups_df(indexed, None))[SCORES], expected[SCORES])
    parts = [
        as_tool(indexed, group, "Seurat").reset_index(names="gene").assign(cluster=group) for group in expected.index
    ]
    assert_frame_equal(index(pd.concat(parts))[["versus", *SCORES]], expected[["versus", *SCORES]])


def test_stacked_contrasts_are_never_merged_nor_classes_of_genes_split(tested, index):
    tables = {group: as_tool(tested, group) for group in ("stem", "mature")}
    stacked = pd.concat(tables, names=["cell_type"]).reset_index(level=0)
    with pytest.raises(ValueError, match="several contrasts"):
        index(stacked)
    assert_frame_equal(index(stacked.rename(columns={"cell_type": "group"})), index(tables))
    classed = tables["stem"].assign(group=np.where(tables["stem"]["stat"] > 0, "up", "down"))
    assert_frame_equal(index(classed), index(tables["stem"]))


def test_result_works_with_the_getters(tested, toy):
    table = as_tool(tested, "stem")
    before = table.copy()
    result = sr.tl.stemness_index(table.reset_index(names="ID"), smap=toy, gene_symbols="ID", n_random=20)
    assert sr.get.stemness_df(result)["si"].item() == pytest.approx(
        sr.get.stemness_modules_df(result)["contribution"].sum()
    )
    assert sr.get.stemness_genes_df(result)["names"].tolist() == table.index.tolist()
    assert "G0" in sr.get.stemness_gene_sets(result)["on"]
    assert_frame_equal(table, before)


def test_deseq2_conventions(tested, index):
    table = as_tool(tested, "stem")
    assert_frame_equal(index(table.assign(stat=table["stat"] ** 2)), index(table))  # a likelihood-ratio test
    table.loc[[f"G{number}" for number in range(500, 600)], "padj"] = np.nan
    assert index(table)["n_tested"].item() == 500


@pytest.mark.parametrize(
    ("cut", "sign"),
    [("padj < 0.05", "no p-value above"), ("abs(log2FoldChange) > 0.06", "no fold change near zero")],
)
def test_filtered_table_needs_a_background(tested, index, cut, sign):
    table = as_tool(tested, "stem")
    with pytest.raises(ValueError, match=f"{sign}.*`background`"):
        index(table.query(cut))
    assert_frame_equal(index(table.query(cut), background=tested.var_names), index(table))


def test_positive_markers_only(tested, index):
    table = as_tool(tested, "stem")
    with pytest.raises(ValueError, match="both directions"):
        index(table.query("stat > 0"))
    with pytest.warns(UserWarning, match="cut to one direction"):
        assert index(table.query("stat > 0"), background=table.index)["si"].item() == index(table)["se_up"].item()
    assert index(table[:0], background=table.index)["note"].item() == "no significant genes"


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda table: table.add_prefix("my_"), ValueError, "has the columns 'my_stat'.*'avg_log2FC'"),
        (lambda table: table.drop(columns="padj"), ValueError, "adjusted p-value"),
        (lambda table: table.assign(padj=-np.log10(table["padj"])), ValueError, "between 0 and 1"),
        (lambda table: table.assign(padj="0,5"), ValueError, "decimal commas"),
        (lambda table: table.reset_index(drop=True), ValueError, "row numbers"),
        (lambda table: table.to_numpy(), TypeError, "not ndarray"),
    ],
)
def test_bad_tables(tested, index, change, error, message):
    with pytest.raises(error, match=message):
        index(change(as_tool(tested, "stem")))


def test_every_kind_of_name_gives_one_index(index):
    synonyms = sr.smap.Genes.packaged().to_dict()["synonyms"]
    name_of = {}
    for organism in ("human", "mouse"):
        name_of[organism, "symbol"] = {gene: name for name, gene in synonyms[organism]["symbols"].items()}
        for name, gene in synonyms[organism]["ids"].items():
            kind, name = ("entrez", int(name)) if name.isdigit() else ("ensembl", f"{name}.4")
            name_of.setdefault((organism, kind), {})[gene] = name
    name_of["mouse", "upper case"] = {gene: name.upper() for gene, name in name_of["mouse", "symbol"].items()}
    genes = sorted(set.intersection(*map(set, name_of.values())))[::8]
    indices = set()
    for (organism, _), names in name_of.items():
        result = sr.tl.stemness_index(genome_table([names[gene] for gene in genes]), n_random=20)
        assert result.params["organism"] == organism
        indices.add(tuple(sr.get.stemness_df(result)[["si", "n_mapped"]].iloc[0]))
    ((_, n_mapped),) = indices
    assert n_mapped == len(genes)


def test_noncycling_index_is_the_index_without_those_genes(index):
    genes = sr.smap.Genes.packaged()
    table = genome_table(genes.symbols[::5])
    without = index(table[~genes.cycling[::5]], smap=None, n_genes=None)["si"].item()
    whole = index(table, smap=None, n_genes=None)
    assert whole["si_noncycling"].item() == pytest.approx(without)
    assert whole["si"].item() != pytest.approx(without)


@pytest.mark.parametrize("species", ["zebrafish", "fruit fly"])
def test_other_species_are_refused(species):
    names = list(sr.smap.Genes.packaged().to_dict()["synonyms"][species]["symbols"])
    with pytest.raises(ValueError, match=f"look like {species} genes"):
        sr.tl.stemness_index(genome_table(names[::5]))


def test_dates_among_the_genes_are_reported(tested, index):
    with pytest.warns(UserWarning, match="turned into dates: '1-Mar'"):
        assert index(as_tool(tested, "stem").rename({"G599": "1-Mar"}))["n_mapped"].item() == 599


@pytest.mark.parametrize("column", ["group", "contrast"])
def test_stacked_contrasts_that_share_few_genes(tested, index, column):
    stem, mature = as_tool(tested, "stem"), as_tool(tested, "mature")
    parts = {"stem": stem.drop(tested.var_names[400:]), "mature": mature.drop(tested.var_names[60:380])}
    assert_frame_equal(index(pd.concat([part.assign(**{column: name}) for name, part in parts.items()])), index(parts))
    for unnamed, remedy in [
        (pd.concat(parts, names=["kind"]), r"groupby\('kind'\)"),
        (pd.concat(parts.values()), "a dict"),
    ]:
        with pytest.raises(ValueError, match=f"several contrasts.*{remedy}"):
            index(unnamed)
    with pytest.raises(ValueError, match="may name contrasts or classes"):
        index(stem.assign(group=["a", "b"] * 300))


def test_several_probes_for_a_gene_are_one_contrast(tested, index):
    table = as_tool(tested, "stem")
    probes = pd.concat([table, table[:300]]).sample(frac=1, random_state=1)
    assert_frame_equal(index(probes), index(table))
    assert_frame_equal(index(probes.assign(group=np.where(probes["stat"] > 0, "Up", "NS"))), index(table))


@pytest.mark.parametrize("column", ["row", "ID", "feature", "...1"])
def test_genes_in_a_column_beside_row_numbers(column):
    table = genome_table(sr.smap.Genes.packaged().symbols[::5])
    tidy = table.reset_index(names=column).rename(index=lambda number: number + 1)
    si = [sr.tl.stemness_index(each, organism="human", n_random=20).groups["si"].item() for each in (tidy, table)]
    assert si[0] == si[1]
    with pytest.raises(ValueError, match="row numbers"):
        sr.tl.stemness_index(tidy.rename(columns={column: "unusual"}), organism="human")


def test_names_as_r_writes_them():
    genes = sr.smap.Genes.packaged()
    found = genes.locate(["HLA.DRA", "MT.CO1", "NKX2.5", "X7157", "XIAP"], "human")
    assert genes.symbols[found].tolist() == ["HLA-DRA", "MT-CO1", "NKX2-5", "TP53", "XIAP"]


def test_regression_tables_need_three_groups(cells, index):
    sc.tl.rank_genes_groups(cells, "type", method="logreg")
    assert index(sc.get.rank_genes_groups_df(cells, None))["si"].equals(index(cells)["si"])
    sc.tl.rank_genes_groups(cells, "type", method="logreg", groups=["stem", "mature"])
    with pytest.raises(ValueError, match="may favour either"):
        index(sc.get.rank_genes_groups_df(cells, "stem"))


def test_frames_keep_a_null_that_is_matched_on_expression(tissue, index):
    sc.pp.log1p(tissue)
    sc.tl.rank_genes_groups(tissue, "type", pts=True)
    frame = sc.get.rank_genes_groups_df(tissue, "T").set_index("names")
    bare, genes = frame.drop(columns=["pct_nz_group", "pct_nz_reference"]), sr.smap.Genes.packaged().symbols
    typical = pd.Series(sr.smap.Reference.packaged().typical_level, genes)[frame.index]
    detected = (frame["pct_nz_group"] + frame["pct_nz_reference"]) / 2
    for table, level in [(frame, detected), (bare, typical)]:
        z = [index(table, smap=None, background=given)["z"].item() for given in (None, level, level * 0)]
        assert z[0] == z[1] != z[2]


def test_plain_gene_lists(indexed, index):
    genes, expected = sr.get.stemness_genes_df(indexed, "stem"), sr.get.stemness_df(indexed).loc["stem"]
    up, down = (genes.loc[genes["query"] == side, "names"] for side in ("up", "down"))
    lists = {"both": {"up": set(up), "down": down.str.lower()}, "up": {"up": up}, "down": {"down": list(down)}}
    table = index(lists, background=indexed.var_names, n_genes=5)
    assert table["si"].tolist() == pytest.approx([expected["si"], expected["se_up"], -expected["se_down"]])
    assert table["note"].tolist() == ["", "only one list was given", "only one list was given"]
    with pytest.warns(UserWarning, match="Left out 1 of .*'typo'"):
        assert index({"up": [*up, "typo"]}, background=indexed.var_names)["si"].item() == table.at["up", "si"]


@pytest.mark.parametrize(
    ("lists", "background", "error", "message"),
    [
        ({"up": ["G1"]}, None, ValueError, "need a `background`"),
        ({"up": "G1"}, ["G1"], TypeError, "not all with a list"),
        ({"signature": ["G1"]}, ["G1"], TypeError, "has the keys 'signature'"),
        ({"up": ["G1"], "down": ["G1"]}, ["G1"], ValueError, "in both lists"),
        ({"up": ["G1"]}, ["G2"], ValueError, "none of the table's genes"),
    ],
)
def test_bad_gene_lists(index, lists, background, error, message):
    with pytest.raises(error, match=message):
        index(lists, background=background)
