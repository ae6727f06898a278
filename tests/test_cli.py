import signal

import anndata as ad
import pandas as pd
import pytest

import scrobust as sr
from scrobust._cli import main
from simulate import as_adata, types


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
    assert "sigma_max" in capsys.readouterr().out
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
        ("in.h5ad -o out.h5ad --plot fig.txt", "no picture format"),
        ("in.h5ad -o out.h5ad --use-rep X_umap", "'X_umap' is not in `obsm`"),
        ("absent.h5ad -o out.h5ad", "no file absent.h5ad"),
        ("notes.txt -o out.h5ad", "cannot be read as an .h5ad"),
    ],
)
def test_errors_take_one_line_and_touch_nothing(source, capsys, line, message):
    source.with_name("link.png").symlink_to(source)
    source.with_name("notes.txt").write_text("not HDF5")
    before = {path: path.read_bytes() for path in source.parent.iterdir()}
    assert main(["run", *line.split()]) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert {path: path.read_bytes() for path in source.parent.iterdir()} == before


def test_usage_errors_take_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "in.h5ad"])
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_while_writing_keeps_the_old_output(source, monkeypatch, number):
    def write_half(_, path):
        path.write_text("half")
        signal.raise_signal(number)

    output = source.with_name("out.h5ad")
    output.write_text("old")
    monkeypatch.setattr(ad.AnnData, "write_h5ad", write_half)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    assert main(["run", "in.h5ad", "-o", "out.h5ad"]) == 130
    signal.signal(signal.SIGINT, previous)
    assert output.read_text() == "old"
    assert sorted(source.parent.iterdir()) == [source, output]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_demo_shows_both_tools(capsys):
    assert main(["demo"]) == 0
    clusters, stemness = capsys.readouterr().out.split("stem-like")
    assert "sigma_max" in clusters
    assert stemness.splitlines()[3].startswith("CD34+")
