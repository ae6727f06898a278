"""The reader of expression: its choice of matrix, the unit, and the pass over the rows."""

import anndata as ad
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_matrix, csr_array, csr_matrix

from scrobust._input.expression import sparse_rows
from scrobust._input.expression.reader import choose_expression
from scrobust._input.expression.units import looks_like_counts

rng = np.random.default_rng(0)
RATES = rng.lognormal(-2, 1.8, 1500) * rng.lognormal(0, 0.4, (90, 1))
COUNTS = rng.poisson(RATES).astype(np.float32)
FPKM = (RATES * rng.lognormal(3, 1, RATES.shape) * (COUNTS > 0)).astype(np.float32)
FRACTIONAL = COUNTS * np.where(rng.random(COUNTS.shape) < 0.02, 0.99, 1)


def normalised(values, total=1e4):
    return values * (total / values.sum(axis=1, keepdims=True))


def logs(expression, **options):
    return np.vstack(list(expression.map_rows(csr_array.toarray, **options)))


@pytest.mark.parametrize(
    "values",
    [COUNTS, FRACTIONAL, normalised(COUNTS, 50), np.log1p(normalised(COUNTS)), np.log10(1 + normalised(COUNTS))],
    ids=["counts", "fractional", "normalised", "ln", "log10"],
)
def test_every_unit_gives_the_same_logs(values):
    expression = choose_expression(ad.AnnData(csr_matrix(values)))
    assert expression.reading.is_known
    assert logs(expression) == pytest.approx(np.log1p(normalised(COUNTS)), abs=0.02)


@pytest.mark.parametrize(
    "values",
    [
        np.log10(1 + FPKM),
        np.log1p(FPKM),
        np.sqrt(normalised(COUNTS)),
        np.sqrt(normalised(FPKM, 1e6)),
        np.log1p(normalised(np.log1p(normalised(COUNTS)))),
        np.log1p(normalised(np.log1p(FPKM))),
        normalised(np.log1p(normalised(COUNTS))),
        np.log1p(np.log1p(normalised(COUNTS))),
    ],
    ids=["log10", "ln", "roots", "roots of TPM", "twice", "FPKM twice", "normalised logs", "logged twice"],
)
def test_a_unit_that_the_values_do_not_show_is_not_known(values):
    assert not choose_expression(ad.AnnData(csr_matrix(values))).reading.is_known


def test_a_record_gives_the_base_unless_the_values_contradict_it():
    reading = choose_expression(ad.AnnData(np.log10(1 + FPKM), uns={"log1p": {"base": 10}})).reading
    assert reading == ("logged", pytest.approx(np.log(10)), True)
    twice = np.log1p(np.log1p(normalised(COUNTS)))
    assert not choose_expression(ad.AnnData(twice, uns={"log1p": {"base": None}})).reading.is_known


def test_small_counts_are_counts():
    assert looks_like_counts(np.minimum(COUNTS, 9))
    assert looks_like_counts(np.minimum(FRACTIONAL, 9))
    assert not any(map(looks_like_counts, [np.log1p(COUNTS), COUNTS - 0.5, COUNTS > 0, COUNTS * 0]))


def test_logged_values_are_preferred_and_placeholders_passed_over():
    adata = ad.AnnData(np.log1p(normalised(COUNTS)), raw=ad.AnnData(COUNTS))
    assert str(choose_expression(adata).source) == "`X`"
    adata.X = adata.X - 1
    assert str(choose_expression(adata).source) == "`raw`"
    for matrix in (None, csr_matrix((3, 2)), np.full((3, 2), np.nan), np.full((3, 2), "a")):
        assert choose_expression(ad.AnnData(matrix, shape=None if matrix is not None else (3, 2))) is None


def test_symbols_and_what_is_no_gene():
    var = pd.DataFrame(
        {
            "feature_name": ["CD3D", None, "CD4", "LYZ"],
            "feature_types": ["Gene Expression"] * 2 + ["Antibody Capture", "Gene Expression"],
            "feature_is_filtered": [False] * 3 + [True],
        },
        index=[f"ENSG{number}" for number in range(4)],
    )
    expression = choose_expression(ad.AnnData(np.array([[1, 3, 900, 0]]), var=var))
    assert expression.names().tolist() == ["CD3D", "ENSG1", "CD4", "LYZ"]
    assert expression.is_gene.tolist() == [True, True, False, False]
    assert logs(expression)[0, :2] == pytest.approx(np.log1p([2500, 7500]))


def test_chunks_in_memory_are_views(monkeypatch):
    monkeypatch.setattr(sparse_rows, "CHUNK_VALUES", 4000)
    adata = ad.AnnData(csr_matrix(np.log1p(normalised(COUNTS))))
    chunks = list(choose_expression(adata).map_rows(lambda chunk: chunk, n_jobs=2))
    assert len(chunks) > 4
    assert all(np.shares_memory(chunk.data, adata.X.data) for chunk in chunks)


def sums_with(chunk, offset):
    return chunk.sum(axis=1) + offset


@pytest.mark.parametrize("convert", [csr_matrix, csc_matrix, np.asarray], ids=["csr", "csc", "dense"])
@pytest.mark.parametrize("how", ["memory", "backed", (20, -1), (-1, 400), (50, 400)], ids=str)
def test_rows_and_their_arrays_arrive_together(tmp_path, monkeypatch, convert, how):
    monkeypatch.setattr(sparse_rows, "CHUNK_VALUES", 4000)
    monkeypatch.setattr(sparse_rows, "_VALUES_BY_COLUMN", 40_000)
    adata, rows = ad.AnnData(convert(COUNTS)), np.r_[3:30, 61:90:2]
    if how == "backed":
        adata.write_h5ad(tmp_path / "cells.h5ad")
        adata = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    elif how != "memory":
        adata.X = da.from_array(adata.X, chunks=how)
    sums = choose_expression(adata).map_rows(sums_with, np.arange(90), rows=rows, logged=False, n_jobs=2)
    assert np.concatenate(list(sums)).tolist() == (COUNTS.sum(axis=1) + np.arange(90))[rows].tolist()
    adata.file.close()
