"""Read differential expression tables from PyDESeq2, Seurat, edgeR, limma and scanpy."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from .._arguments import listing
from .contrasts import COLUMNS, ONE_DIRECTION, Contrast, Experiment, as_names, read_background, tested_genes

_SPELLINGS = {
    "scores": ("scores", "stat", "t"),
    "logfoldchanges": ("logfoldchanges", "log2FoldChange", "avg_log2FC", "logFC"),
    "pvals": ("pvals", "pvalue", "p_val", "P.Value"),
    "pvals_adj": ("pvals_adj", "padj", "p_val_adj", "FDR", "adj.P.Val"),
    "level": ("baseMean", "logCPM", "AveExpr", "pct.1", "pct.2"),
    "gene": ("names", "gene", "genes", "gene_id", "gene_name", "gene_symbol", "symbol", "Unnamed: 0"),
    "group": ("cluster", "group"),
}


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _columns(frame: pd.DataFrame, role: str) -> list[pd.Series]:
    """The columns with this role, in any letter case and punctuation, the preferred one first."""
    columns = list(map(_plain, frame.columns))
    return [frame.iloc[:, columns.index(name)] for name in map(_plain, _SPELLINGS[role]) if name in columns]


def read_tables(data: object, gene_symbols: str | None, background: Collection[str] | None) -> list[Experiment]:
    frames = {None: data} if isinstance(data, pd.DataFrame) else data
    if not isinstance(frames, Mapping) or not frames or not all(isinstance(f, pd.DataFrame) for f in frames.values()):
        raise TypeError(f"`data` must be an AnnData, a DataFrame or a dict of DataFrames, not {type(data).__name__}.")
    experiments: list[Experiment] = []
    for name, frame in frames.items():
        for group, versus, part in _split(name, frame, gene_symbols):
            contrast, tested = _read(group, versus, part, gene_symbols, background)
            tested = tested.sort_index()
            if experiments and experiments[-1].tested.equals(tested):  # their random lists can be drawn once
                experiments[-1].contrasts.append(contrast)
            else:
                experiments.append(Experiment([contrast], tested))
    return experiments


def _genes(frame: pd.DataFrame, gene_symbols: str | None) -> pd.Series | pd.Index:
    if gene_symbols is None:
        return [*_columns(frame, "gene"), frame.index][0]
    if gene_symbols not in frame:
        raise KeyError(f"`gene_symbols={gene_symbols!r}` is not among the columns: {listing(frame.columns, 20)}.")
    return frame[gene_symbols]


def _is_stacked(genes: pd.Series | pd.Index) -> bool:
    """Whether nearly every gene has several rows. Probes and transcripts repeat only some genes."""
    return (genes.value_counts().loc[lambda counts: counts > 0] > 1).mean() > 0.9


def _split(name: object, frame: pd.DataFrame, gene_symbols: str | None) -> list[tuple[str, str, pd.DataFrame]]:
    """Each contrast in the frame: its name, what it is against, and its rows."""
    groups = next(iter(_columns(frame, "group")), None)
    # In other tools' tables, such a column may class the genes, as "up" and "down" do for a volcano plot.
    from_markers = not {"names", "pvaladj"}.isdisjoint(map(_plain, frame.columns))
    if groups is None or frame.empty or not (from_markers or _is_stacked(_genes(frame, gene_symbols))):
        return [("contrast" if name is None else str(name), "baseline", frame)]
    versus = "rest" if _plain(groups.name) == "cluster" else "baseline"
    if name is not None and groups.nunique() == 1:
        return [(str(name), versus, frame)]
    prefix = "" if name is None else f"{name}: "
    return [(f"{prefix}{group}", versus, part) for group, part in frame.groupby(groups.to_numpy(), sort=False)]


def _as_floats(group: str, column: pd.Series) -> np.ndarray:
    try:
        return pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
    except ValueError as error:
        raise ValueError(
            f"The column {column.name!r} of {group!r} is not numeric: {error}. "
            "If the file has decimal commas, read it with `decimal=','`."
        ) from None


def _statistics(group: str, frame: pd.DataFrame) -> pd.DataFrame:
    """The test's statistics under scanpy's names."""
    found = {role: _columns(frame, role) for role in COLUMNS[1:]}
    table = pd.DataFrame({role: _as_floats(group, columns[0]) for role, columns in found.items() if columns})
    scanpy = "scores" in map(_plain, frame.columns)
    regression = scanpy and "pvals" not in table
    if not (regression or ("pvals_adj" in table and (scanpy or "logfoldchanges" in table))):
        raise ValueError(
            f"{group!r} has the columns {listing(frame.columns, 20)}. Rename them so that there is a log2 fold change "
            f"({listing(_SPELLINGS['logfoldchanges'])}) and an adjusted p-value ({listing(_SPELLINGS['pvals_adj'])})."
        )
    if "pvals_adj" in table and not table["pvals_adj"].dropna().between(0, 1).all():
        raise ValueError(f"The adjusted p-values of {group!r} are not all between 0 and 1. Pass them untransformed.")
    if "scores" in table and not scanpy:  # a likelihood-ratio statistic has no sign
        table["scores"] = np.abs(table["scores"]) * np.sign(table["logfoldchanges"])
    return table


def _sign_of_filtering(contrast: Contrast) -> str:
    """What a whole table would have and this one lacks."""
    table = contrast.table
    if len(set(contrast.direction()) - {0}) < 2:
        return "its genes do not change in both directions"
    if "pvals_adj" in table and table.get("pvals", table["pvals_adj"]).max() < 0.5:
        return "it has no p-value above 0.5"
    if "logfoldchanges" in table and table["logfoldchanges"].abs().min() > 0.05:
        return "it has no fold change near zero"
    return ""


def _read(
    group: str, versus: str, frame: pd.DataFrame, gene_symbols: str | None, background: Collection[str] | None
) -> tuple[Contrast, pd.DataFrame]:
    """One contrast, and its tested genes."""
    table, genes = _statistics(group, frame), _genes(frame, gene_symbols)
    if _is_stacked(genes):
        raise ValueError(
            f"Nearly every gene has several rows in {group!r}, which seems to hold several contrasts. "
            "Pass `dict(list(table.groupby(column)))` with the column that tells them apart."
        )
    names = as_names(genes)
    table.insert(0, "names", pd.Series(names, dtype=object))
    # DESeq2 leaves the adjusted p-value out for genes that it did not test.
    tested = pd.notna(np.asarray(genes)) & np.asarray(table["pvals_adj"].notna() if "pvals_adj" in table else True)
    levels = [_as_floats(group, column) for column in _columns(frame, "level")]
    level = pd.Series(np.mean(levels, axis=0), index=names) if levels else None
    contrast = Contrast(group, versus, table[tested])

    if background is None:
        if sign := _sign_of_filtering(contrast):
            raise ValueError(
                f"The table for {group!r} looks filtered or truncated: {sign}. Pass the whole table, or all the "
                "genes that were tested as `background` (for Seurat, the object's row names)."
            )
        return contrast, tested_genes(names[tested], level)

    universe, given_level = read_background(background, names)
    if given_level is not None or not universe.isin(names).all():
        level = given_level  # levels known only for the table's genes would confine the random lists to them
    if len(set(contrast.direction()) - {0}) == 1:
        contrast = Contrast(group, versus, contrast.table, ONE_DIRECTION)
    return contrast, tested_genes(universe, level)
