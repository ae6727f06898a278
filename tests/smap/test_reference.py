"""Building, inspecting, cross-validating, saving and loading a reference."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scrobust.smap import Compendium, Genes, Modules, Reference, Settings, _archive

QUICK = Settings(n_permutations=20)


def test_planted_modules_get_their_sides(toy):
    table = toy.table
    assert (table.loc[[f"family{start}" for start in range(0, 20, 2)], "stemness"] == "on").all()
    assert (table.loc[["family20", "family28", "G30", "G39"], "stemness"] == "off").all()
    assert table.loc[["family0", "G30"], "kind"].tolist() == ["homolog", "gene"]
    assert table.loc["family0", ["pattern_stem", "specificity"]].tolist() == ["AFA", "high"]
    assert toy.stemness_modules().loc["G30", "pattern"] == "OFA"
    assert "G0" not in table.index


def test_a_module_in_both_directions_is_constitutive(toy_inputs):
    lists, table, genes, modules = toy_inputs
    compendium = Compendium({name: [*each, "G598"] for name, each in lists.items()}, table, genes=genes)
    row = Reference.build(compendium, modules, settings=QUICK).table.loc["G598"]
    assert row[["pattern_stem", "pattern_differentiated", "stemness"]].tolist() == ["CG", "CG", ""]


def test_genes_that_no_list_tested_are_left_out(toy_inputs):
    lists, table, genes, _ = toy_inputs
    compendium = Compendium(lists, table, tested=dict.fromkeys(lists, genes), genes=[*genes, "never", "nor"])
    reference = Reference.build(compendium, Modules({"family": ["G0", "G1", "never"]}), settings=QUICK)
    assert reference.table.at["family", "genes"] == ["G0", "G1"]
    assert "nor" not in reference.table.index


def test_round_trip(toy, tmp_path):
    reference = replace(toy, sources={"lists": "simulated ±"}, settings=Settings(n_permutations=np.int64(50)))
    reference.save(tmp_path / "first.zip")
    loaded = Reference.load(tmp_path / "first.zip")
    pd.testing.assert_frame_equal(loaded.table, toy.table)
    pd.testing.assert_frame_equal(loaded.gene_table, toy.gene_table)
    assert (loaded.name, loaded.sources, loaded.settings) == ("toy", reference.sources, toy.settings)
    rebuilt = Reference.build(loaded.compendium, loaded.modules, settings=loaded.settings, rng=loaded.seed)
    pd.testing.assert_frame_equal(rebuilt.table, toy.table)
    loaded.save(tmp_path / "second.zip")
    assert (tmp_path / "first.zip").read_bytes() == (tmp_path / "second.zip").read_bytes()


def test_failed_save_keeps_the_old_file(toy, tmp_path):
    (path := tmp_path / "reference.zip").write_text("old")
    with pytest.raises(TypeError):
        replace(toy, sources={"not": object()}).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_newer_and_foreign_files_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.writestr("format.json", '{"format_version": 3}')
    with pytest.raises(ValueError, match=r"format version 3.*Upgrade"):
        Reference.load(tmp_path / "newer.zip")
    with pytest.raises(ValueError, match="not written by"):
        Reference.load(__file__)


def test_cross_validation_holds_out_whole_studies(toy):
    validation = toy.cross_validate(4, n_permutations=20)
    assert (validation.scores.groupby("study")["fold"].nunique() == 1).all()
    summary = validation.summary()
    assert summary.loc[["all", "homolog", "functional"]].to_numpy().min() > 0.95
    assert summary.loc["random"].to_numpy() == pytest.approx(0.5, abs=0.15)
    curve = validation.precision_recall().query("modules == 'all'")
    assert curve.loc[curve["recall"] == 1, "precision"].max() == 1


def test_cross_validation_does_not_see_the_held_out_study(toy_inputs):
    # Each study repeats its own genes in lists of every type, so only a leak could score them.
    _, _, genes, _ = toy_inputs
    rows = [
        (f"{s}{t}{d}", d, f"type{t}", f"study{s}")
        for s in range(3)
        for t in range(4)
        for d in ("stem", "differentiated")
    ]
    table = pd.DataFrame(rows, columns=["list_id", "direction", "stem_cell_type", "study"])
    lists = {name: genes[40 * int(study[-1]) + 20 * (side == "stem") :][:20] for name, side, _, study in rows}
    reference = Reference.build(Compendium(lists, table, genes=genes), Modules(), settings=QUICK)
    assert len(reference.stemness_modules()) == 120
    assert (reference.cross_validate(3, n_permutations=20).scores.query("modules == 'all'")["se"] == 0).all()


def test_enrichment_names_the_planted_category(toy):
    categories = {"planted": [f"g{index}" for index in range(0, 12, 2)], "rest": [f"g{i}" for i in range(100, 200)]}
    assert toy.enrichment(categories)[["module", "category"]].to_numpy().tolist() == [["$stem$ set", "planted"]]


def test_linked_modules_lie_close(toy):
    nodes, links = toy.expression_map(n_modules=80)
    xy = nodes[["x", "y"]]
    linked = np.linalg.norm(xy.loc[links["source"]].to_numpy() - xy.loc[links["target"]].to_numpy(), axis=1)
    assert linked.mean() < 0.5 * np.linalg.norm(xy.to_numpy()[:, None] - xy.to_numpy(), axis=2).mean()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="direction"), "needs a row for each list"),
        (lambda table: table.replace({"direction": {"stem": "up"}}), "row 0: `direction` must be"),
        (lambda table: pd.concat([table, table[:1]]), "empty or repeated"),
        (lambda table: table.replace({"list_id": {"stem0": "typo"}}), "names 'typo'"),
        (lambda table: table.assign(stem_cell_type="one"), "two stem cell types"),
        (lambda table: table[table["direction"] == "stem"], "needs differentiated lists"),
    ],
)
def test_bad_tables(toy_inputs, change, message):
    lists, table, genes, modules = toy_inputs
    with pytest.raises(ValueError, match=message):
        Reference.build(Compendium(lists, change(table), genes=genes), modules)


def test_bad_genes(toy_inputs, toy):
    lists, table, genes, _ = toy_inputs
    with pytest.raises(ValueError, match="for another species, pass `genes`"):
        Compendium({name: ["unheard-of"] for name in lists}, table)
    with pytest.raises(ValueError, match="holds every gene that was tested"):
        Compendium(lists, table, tested=lists, genes=genes)
    with pytest.raises(ValueError, match="protein_to_gene"):
        Reference.build(toy.compendium, Modules([["P1", "P2"]]))
    with pytest.raises(TypeError, match="list of genes"):
        Modules({"family": "G1 G2"})


@pytest.mark.parametrize("setting", [{"q": 0}, {"list_weight": "z"}, {"n_permutations": 0}, {"cell_diversity": 2.5}])
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=f"`{next(iter(setting))}`"):
        Settings(**setting)


def test_mouse_and_human_lists_mix():
    table = pd.DataFrame({"list_id": ["mouse", "human"], "direction": "stem", "stem_cell_type": "embryonic"})
    compendium = Compendium({"mouse": ["Trp53", "Sox2"], "human": ["TP53", "ENSG00000181449"]}, table)
    assert compendium.lists == {"mouse": ["SOX2", "TP53"], "human": ["SOX2", "TP53"]}
    assert compendium.tested().sum(axis=0).tolist() == [
        len(compendium.genes.of_organism("mouse")),
        len(compendium.genes),
    ]


def test_packaged_reference_is_what_the_code_builds():
    packaged = Reference.packaged()
    rebuilt = Reference.build(
        packaged.compendium, packaged.modules, settings=replace(packaged.settings, n_permutations=50)
    )
    exact = packaged.table.filter(regex="recurrence|diversity|size").columns
    pd.testing.assert_frame_equal(rebuilt.table[exact], packaged.table[exact])
    assert (rebuilt.table["stemness"] == packaged.table["stemness"]).mean() > 0.99
    recipe = pd.read_csv(Path(__file__).parents[2] / "scripts" / "compendium.tsv", sep="\t", index_col="list_id")
    assert packaged.compendium.table["msigdb_sets"].to_dict() == recipe["msigdb_sets"].to_dict()
    assert _archive.PACKAGED.stat().st_size < 5e6


@pytest.mark.parametrize(
    ("names", "organism", "expected"),
    [
        (["POU5F1", "TP53", "MT-CO1"], "human", ["POU5F1", "TP53", "MT-CO1"]),
        (["znf281", "tp53", "c1orf43"], "human", ["ZNF281", "TP53", "C1orf43"]),
        (["Pou5f1", "Trp53", "mt-Co1"], "mouse", ["POU5F1", "TP53", "MT-CO1"]),
        (["ENSG00000141510.17", "ENSG00000181449", "7157", "6657.0"], "human", ["TP53", "SOX2", "TP53", "SOX2"]),
        (["ENSMUSG00000059552.3", "20674"], "mouse", ["TP53", "SOX2"]),
        (["H2AFZ", "CYR61", "ATP5A1"], "human", ["H2AZ1", "CCN1", "ATP5F1A"]),
        (["H2afz", "Sept7", "Sox2"], "mouse", ["H2AZ1", "SEPTIN7", "SOX2"]),
        (["Ins1", "Ins2"], "mouse", [None, "INS"]),  # one to one
        (["CCN1", "CYR61", "P16"], "human", ["CCN1", None, None]),  # an alias yields to the symbol, or is ambiguous
    ],
)
def test_gene_names(names, organism, expected):
    genes = Genes.packaged()
    assert genes.choose_organism(names) == organism
    assert [genes.symbols[at] if at >= 0 else None for at in genes.locate(names, organism)] == expected


def test_names_that_differ_only_in_case_stay_apart():
    assert Genes(["dl", "Dl", "wg"]).locate(["Dl", "dl", "DL", "WG"], "custom").tolist() == [1, 0, -1, 2]
