"""Read differential expression tables from DESeq2, Seurat, presto, edgeR, limma and scanpy, and plain gene lists."""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from ..._arguments import listing
from ...smap._contrasts import COLUMNS, ONE_DIRECTION, Contrast, Experiment
from ..expression.gene_names import are_row_numbers, as_names, is_missing, refuse_row_numbers
from .common import read_background, signed_scores, tested_genes
from .gene_lists import is_signature, read_signature
from .stacked import holds_contrasts, refuse_stacked

_SPELLINGS = {
    "scores": ("scores", "stat", "t"),
    "logfoldchanges": ("logfoldchanges", "log2FoldChange", "avg_log2FC", "logFC"),
    "pvals": ("pvals", "pvalue", "p_val", "P.Value"),
    "pvals_adj": ("pvals_adj", "padj", "p_val_adj", "FDR", "adj.P.Val"),
    "abundance": ("baseMean", "logCPM", "AveExpr"),
    "detected": ("pct.1", "pct.2", "pct_in", "pct_out", "pct_nz_group", "pct_nz_reference"),
    "gene": ("names", "gene", "genes", "gene_id", "gene_name", "gene_symbol", "symbol", "Unnamed: 0"),
    # These hold the genes only where the rows are merely numbered. `...1` and `X` are R's names for an unnamed column.
    "row label": ("feature", "features", "row", "row.names", "rowname", "rn", "ID", "index", "...1", "X"),
    "group": ("cluster", "group", "contrast", "comparison"),
}


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _columns(frame: pd.DataFrame, role: str) -> list[pd.Series]:
    """The columns with this role, in any letter case and punctuation, the preferred one first."""
    columns = list(map(_plain, frame.columns))
    return [frame.iloc[:, columns.index(name)] for name in map(_plain, _SPELLINGS[role]) if name in columns]


def read_tables(data: object, gene_symbols: str | None, background: Collection[str] | None) -> list[Experiment]:
    named = {None: data} if isinstance(data, pd.DataFrame) else {"signature": data} if is_signature(data) else data
    if not isinstance(named, Mapping) or not all(isinstance(each, pd.DataFrame | Mapping) for each in named.values()):
        raise TypeError(
            f"`data` must be an AnnData, a DataFrame, or a dict of DataFrames or gene lists, not {type(data).__name__}."
        )
    experiments: list[Experiment] = []
    for name, given in named.items():
        if isinstance(given, Mapping):
            parts = [read_signature(str(name), given, background)]
        else:
            parts = [_read(*part, background) for part in _split(name, given, gene_symbols)]
        for contrast, tested in parts:
            tested = tested.sort_index()
            if experiments and experiments[-1].tested.equals(tested):  # their random lists can be drawn once
                experiments[-1].contrasts.append(contrast)
            else:
                experiments.append(Experiment([contrast], tested))
    _refuse_unsigned_regressions([contrast for each in experiments for contrast in each.contrasts])
    return experiments


def _genes(frame: pd.DataFrame, gene_symbols: str | None) -> pd.Series:
    if gene_symbols is not None:
        if gene_symbols not in frame:
            raise KeyError(f"`gene_symbols={gene_symbols!r}` is not among the columns: {listing(frame.columns, 20)}.")
        return frame[gene_symbols]
    index = pd.Series(frame.index.get_level_values(-1))
    candidates = [*_columns(frame, "gene"), index, *_columns(frame, "row label")]
    genes = next((each for each in candidates if not are_row_numbers(each)), candidates[0])
    refuse_row_numbers(genes)
    return genes


def _split(
    name: object, frame: pd.DataFrame, gene_symbols: str | None
) -> Iterator[tuple[str, str, pd.DataFrame, pd.Series]]:
    """Each contrast in the frame: its name, what it is against, its rows and their genes."""
    if frame.index.nlevels > 1:  # as from `pd.concat` of a dict
        frame = frame.reset_index(list(range(frame.index.nlevels - 1)), allow_duplicates=True)
    genes, groups = _genes(frame, gene_symbols), next(iter(_columns(frame, "group")), None)
    columns = set(map(_plain, frame.columns))
    from_markers = not columns.isdisjoint({"names", "pvaladj", "auc"})
    if groups is None or groups.isna().all() or not holds_contrasts(groups, genes, from_markers):
        yield "contrast" if name is None else str(name), "baseline", frame, genes
        return
    versus = "rest" if _plain(groups.name) == "cluster" or "auc" in columns else "baseline"
    parts = frame.groupby(groups.to_numpy(), sort=False).indices
    for group, rows in sorted(parts.items(), key=lambda part: part[1][0]):
        label = str(group) if name is None else str(name) if len(parts) == 1 else f"{name}: {group}"
        yield label, versus, frame.iloc[rows], genes.iloc[rows]


def _refuse_unsigned_regressions(contrasts: list[Contrast]) -> None:
    """Allow only the tables of one regression over three groups or more, whose scores sum to zero for each gene."""
    fitted = [each for each in contrasts if each.given is None and "pvals_adj" not in each.table]
    if not fitted:
        return
    scores = pd.concat([each.table.groupby("names")["scores"].sum() for each in fitted], axis=1).dropna()
    if len(fitted) < 3 or not scores.sum(axis=1).abs().sum() < 0.01 * scores.abs().to_numpy().sum():
        raise ValueError(
            f"The tables of {listing(each.group for each in fitted)} have scores but no p-values, as from a logistic "
            "regression. With two groups, scanpy's scores may favour either, and a table does not say which. "
            "Pass the AnnData, or the whole tables of all groups of a regression over three or more."
        )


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
    return signed_scores(table)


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
    group: str, versus: str, frame: pd.DataFrame, genes: pd.Series, background: Collection[str] | None
) -> tuple[Contrast, pd.DataFrame]:
    """One contrast, and its tested genes."""
    table, names = _statistics(group, frame), as_names(genes)
    refuse_stacked(group, frame, genes)
    table.insert(0, "names", pd.Series(names, dtype=object))
    # DESeq2 leaves the adjusted p-value out for genes that it did not test.
    tested = ~is_missing(genes) & np.asarray(table["pvals_adj"].notna() if "pvals_adj" in table else True)
    abundances = [_as_floats(group, column) for column in _columns(frame, "abundance") or _columns(frame, "detected")]
    abundance = pd.Series(np.mean(abundances, axis=0), index=names) if abundances else None
    contrast = Contrast(group, versus, table[tested])

    if background is None:
        if sign := _sign_of_filtering(contrast):
            raise ValueError(
                f"The table for {group!r} looks filtered or truncated: {sign}. Pass the whole table, or all the "
                "genes that were tested as `background` (for Seurat, the object's row names)."
            )
        return contrast, tested_genes(names[tested], abundance)

    universe, given_abundance = read_background(background, names)
    if given_abundance is not None or not universe.isin(names).all():
        # Abundances known only for the table's genes would confine the random lists to them.
        abundance = given_abundance
    if len(set(contrast.direction()) - {0}) == 1:
        contrast = Contrast(group, versus, contrast.table, ONE_DIRECTION)
    return contrast, tested_genes(universe, abundance)
