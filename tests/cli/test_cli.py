import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import scrobust as sr
from scrobust._cli import main
from simulate import as_adata, types

pytestmark = pytest.mark.filterwarnings("ignore:.*zarr v[23]")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def read_table(path):
    return pd.read_csv(path, sep="\t", index_col=0, converters={0: str})


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_adata(*types()).write_h5ad("in.h5ad")
    return tmp_path / "in.h5ad"


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("", {}),
        ("--groupby type --metric correlation --n-pcs 6", {"groupby": "type", "metric": "correlation", "n_pcs": 6}),
        (
            "--restrict-to type type0 type2 --key-added sub",
            {"restrict_to": ("type", ["type0", "type2"]), "key_added": "sub"},
        ),
    ],
)
def test_run_mirrors_the_tool(source, capsys, flags, arguments):
    assert main(["run", "in.h5ad", "-o", "out.h5ad", "--plot", "fig.png", *flags.split()]) == 0
    expected = sr.tl.robustness(ad.read_h5ad(source), copy=True, **arguments)
    pd.testing.assert_frame_equal(sr.get.clusters_df(ad.read_h5ad("out.h5ad")), sr.get.clusters_df(expected))
    assert source.with_name("fig.png").read_bytes().startswith(b"\x89PNG")
    assert "stability" in capsys.readouterr().out
    assert len(list(source.parent.iterdir())) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in.h5ad -o in.h5ad", "never overwritten"),
        ("in.h5ad -o link.png", "never overwritten"),
        ("in.h5ad -o out.h5ad --plot link.png", "never overwritten"),
        ("in.h5ad -o out.png --plot out.png", "a file each"),
        ("in.h5ad -o absent/out.h5ad", "does not exist"),
        ("in.h5ad -o .", "is a folder"),
        ("in.h5ad -o photos.zarr --overwrite", "is a folder"),
        ("in.h5ad -o out.loom", "End it in .h5ad or .zarr"),
        ("in.h5ad -o old.h5ad", "Pass `--overwrite`"),
        ("in.h5ad --report photos.zarr", "audit.png exists"),
        ("in.h5ad --report notes.txt", "is a file"),
        ("in.h5ad --report new --plot new/audit.png", "a file each"),
        ("in.h5ad -o out.zarr --report out.zarr", "a file each"),
        ("in.h5ad --report new --stemness --expression raw", "has no 'raw'"),
        ("in.h5ad --report new --stemness --gene-symbols symbol", "'symbol' is not in `var`"),
        ("store --report store/tables", "never overwritten"),
        ("photos.zarr -o out.h5ad", "cannot be read as a zarr store"),
        ("in.h5ad -o out.h5ad --plot fig.txt", "no picture format"),
        ("in.h5ad -o out.h5ad --use-rep X_umap", "'X_umap' is not in `obsm`"),
        ("absent.h5ad -o out.h5ad", "no file absent.h5ad"),
        ("notes.txt -o out.h5ad", "cannot be read as an .h5ad"),
    ],
)
def test_errors_take_one_line_and_touch_nothing(source, capsys, line, message):
    source.with_name("link.png").symlink_to(source)
    source.with_name("notes.txt").write_text("not HDF5")
    for path in map(Path, ("old.h5ad", "photos.zarr/audit.png", "store/.zgroup")):
        path.parent.mkdir(exist_ok=True)
        path.write_text("kept")
    before = contents(source.parent)
    assert main(["run", *line.split()]) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert contents(source.parent) == before


@pytest.mark.parametrize("line", ["in.h5ad", "in.h5ad -o out.h5ad --organism mouse"])
def test_usage_errors_take_one_line(capsys, line):
    with pytest.raises(SystemExit, match="2"):
        main(["run", *line.split()])
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_zarr_in_and_out(source):
    assert main(["run", "in.h5ad", "-o", "first.zarr"]) == 0
    for groupby in "type", "robustness":
        assert main(["run", "first.zarr/", "-o", "second.zarr", "--groupby", groupby, "--overwrite"]) == 0
    written = ad.read_zarr("second.zarr")
    assert list(sr.get.clusters_df(written, key="robustness_robustness")["size"]) == [90, 60, 40]
    assert "type_robustness" not in written.uns
    assert len(list(source.parent.iterdir())) == 3


@pytest.mark.filterwarnings("default:`X` is scaled")
def test_a_report_holds_what_fits_the_last_run(source):
    arguments = ["run", "in.h5ad", "--report", "report", "-o", "report/out.h5ad"]
    assert main([*arguments, "--groupby", "type", "--plot", "verdicts.png"]) == 0
    assert Path("verdicts.png").read_bytes() == Path("report/audit.png").read_bytes()
    assert list(read_table("report/clusters.tsv")["status"]) == ["kept"] * 3
    Path("report/notes.txt").write_text("mine")
    assert main([*arguments, "--overwrite"]) == 0
    names = {path.name for path in Path("report").iterdir()}
    assert names >= {"cells.tsv", "clusters.tsv", "nodes.tsv", "dendrogram.png", "robustness.png", "notes.txt"}
    assert not names & {"audit.png", "stemness.tsv"}
    written = ad.read_h5ad("report/out.h5ad")
    assert read_table("report/cells.tsv")["robustness"].astype(str).to_dict() == written.obs["robustness"].to_dict()
    expected = sr.get.clusters_df(written)["sigma_max"].to_dict()
    assert read_table("report/clusters.tsv")["sigma_max"].to_dict() == pytest.approx(expected)


def test_a_report_has_every_level_and_the_markers_of_the_matrix_named(source, capsys, caplog, monkeypatch):
    adata = as_adata(*types((90, 60)))
    adata.layers["logged"], adata.X = np.log1p(abs(adata.X)), np.where(adata.X > 10, np.nan, adata.X)
    adata.obs["donor"] = list("abc") * 50
    adata.write_h5ad(source)
    monkeypatch.setenv("COLUMNS", "80")
    arguments = ["run", "in.h5ad", "--report", ".", "--sample-key", "donor", "--overwrite"]
    assert main([*arguments, "--expression", "logged"]) == 0
    printed = capsys.readouterr().out.splitlines()
    assert printed[1].split()[1] == "discrete"
    assert any("3/3" in line for line in printed)
    assert max(map(len, printed)) <= 80
    sr.tl.robustness(adata, sample_key="donor")
    for level, ending in ("coarse", "_coarse"), ("default", ""), ("fine", "_fine"):
        assert list(read_table(f"clusters{ending}.tsv").index) == list(sr.get.clusters_df(adata, level=level).index)
        assert list(read_table(f"boundaries{ending}.tsv")["n_held"]) == list(
            sr.get.boundaries_df(adata, level=level)["n_held"]
        )
    expected = sr.get.markers_df(adata, layer="logged")
    assert list(read_table("markers.tsv")["scores"]) == pytest.approx(list(expected["scores"]))
    assert read_table("clusters.tsv").loc["0", "markers"].startswith(expected["names"][0])
    assert [path.name for path in Path().glob("boundary*")] == ["boundary_1.png"]

    assert main([*arguments, "--expression", "X"]) == 0  # `X` has gaps, which cost only the markers
    assert "NaN" in caplog.text
    assert not Path("markers.tsv").exists()


@pytest.mark.filterwarnings("ignore:Glyph 9")
def test_names_stay_text_in_a_spreadsheet(source):
    adata = as_adata(*types((30,) * 6))
    adata.rename_categories("type", ["=1+1", "+ve", " @A1", "-1", "CD4-\tT", "-2+3"])
    adata.X, adata.var_names = np.log1p(abs(adata.X)), ["@" + name for name in adata.var_names]
    adata.obs_names, adata.obs["=batch"] = ["=" + name for name in adata.obs_names], "=A1"
    adata.write_h5ad(source)
    assert main(["run", "in.h5ad", "--report", ".", "--groupby", "type", "--covariates", "=batch"]) == 0
    assert list(read_table("clusters.tsv").index) == ["'=1+1", "'+ve", "' @A1", "-1", "CD4- T", "'-2+3"]
    fields = [
        field for path in Path().glob("*.tsv") for line in path.read_text().splitlines() for field in line.split("\t")
    ]
    assert {"'=batch_top", "'@gene0"} < set(fields)
    assert "'=1+1" in {*read_table("boundaries.tsv").index} & {*read_table("markers.tsv").index}
    assert not [field for field in fields if field.strip().startswith(("=", "+", "@"))]


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*scale does not hold")
def test_stemness_is_that_of_a_wilcoxon_test_on_the_labels(source):
    adata = sc.datasets.pbmc68k_reduced()
    adata.write_h5ad(source)
    assert main(["run", "in.h5ad", "-o", "out.h5ad", "--report", ".", "--stemness"]) == 0
    written = ad.read_h5ad("out.h5ad")
    assert written.uns["rank_genes_groups"]["params"]["groupby"] == "bulk_labels"
    sr.tl.robustness(adata)
    sc.tl.rank_genes_groups(adata, "robustness", method="wilcoxon")
    sr.tl.stemness_index(adata)
    for table in read_table("stemness.tsv"), sr.get.stemness_df(written):
        assert table["si"].to_dict() == pytest.approx(sr.get.stemness_df(adata)["si"].to_dict())
    sr.tl.stemness_score(adata)
    np.testing.assert_allclose(read_table("cells.tsv")["stemness_score"], adata.obs["stemness_score"], atol=1e-5)
    assert read_table("stemness_score.tsv")["size"].sum() == adata.n_obs
    assert Path("stemness.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("default:There is one cluster", "default:The cells have no stemness score")
def test_stemness_needs_normalised_values_and_two_clusters(source, capsys):
    adata = as_adata(*types((60,)))
    adata.layers["counts"] = (100 * abs(adata.X)).round()
    adata.write_h5ad(source)
    assert main(["run", "in.h5ad", "-o", "out.h5ad", "--stemness", "--expression", "counts"]) == 1
    assert main(["run", "in.h5ad", "-o", "out.h5ad", "--stemness"]) == 0
    error, no_score, warning = capsys.readouterr().err.splitlines()
    assert "looks like raw counts" in error
    assert "scaled or centred" in no_score
    assert warning.startswith("scrobust: warning: There is one cluster")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere HDF5 reports a full disk itself")
def test_a_full_disk_takes_one_line_and_leaves_nothing(source):
    main(["run", "in.h5ad", "-o", "old.h5ad"])  # also compiles the kernels, whose cache could not be written below
    before = contents(source.parent)
    script = """if True:
        import resource
        from scrobust._cli import main
        for size, flags in (60000, "-o old.h5ad"), (3000, "-o new.zarr"), (3000, "--report new"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            print(main(["run", "in.h5ad", "--overwrite", *flags.split()]))
    """
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["1"] * 3
    assert [line.startswith("scrobust: error: Cannot save") for line in done.stderr.splitlines()] == [True] * 3
    assert contents(source.parent) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_while_writing_keeps_the_old_output(source, monkeypatch, number):
    def write_half(_, path):
        path.write_text("half")
        os.kill(command, number)
        time.sleep(60)

    output, command = source.with_name("out.h5ad"), os.getpid()
    output.write_text("old")
    monkeypatch.setattr(ad.AnnData, "write_h5ad", write_half)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    assert main(["run", "in.h5ad", "-o", "out.h5ad", "--overwrite"]) == 130
    signal.signal(signal.SIGINT, previous)
    assert output.read_text() == "old"
    assert sorted(source.parent.iterdir()) == [source, output]


def test_an_interruption_waits_until_all_outputs_are_in_place(source, monkeypatch):
    def replace_and_interrupt(draft, path):
        draft.rename(path)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Path, "replace", replace_and_interrupt)
    assert main(["run", "in.h5ad", "-o", "out.h5ad", "--plot", "fig.png"]) == 130
    assert {path.name for path in source.parent.iterdir()} == {"in.h5ad", "out.h5ad", "fig.png"}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_demo_shows_both_tools(capsys):
    assert main(["demo"]) == 0
    clusters, stemness = capsys.readouterr().out.split("stem-like", 1)
    assert "sigma_max" in clusters
    assert stemness.splitlines()[2].startswith("CD34+")
    assert "scale does not hold" in stemness
