"""Telling apart the contrasts that one differential expression table holds."""

import re

import numpy as np
import pandas as pd

from ..._arguments import listing
from ..expression.gene_names import is_missing

# What the classes of genes in a volcano plot are called.
_GENE_CLASS = re.compile(
    r"(?i)up|down|sig|stable|unch|n\.?s|no(t|n|ne|diff|sig|change|rmal)?(\b|_|$)|true$|false$|yes$"
)
_MIN_REPEATS = 20


def holds_contrasts(column: pd.Series, genes: pd.Series, from_markers: bool) -> bool:
    """Whether a `group` or `cluster` column names contrasts, rather than classes of one contrast's genes."""
    labels = column.dropna().unique()
    if from_markers or len(labels) == 1:
        return True
    pairs = pd.DataFrame({"gene": genes.to_numpy(), "label": column.to_numpy()})[~is_missing(genes)].drop_duplicates()
    shared = pairs["gene"].duplicated(keep=False).mean()
    if shared < 0.5 and all(_GENE_CLASS.match(str(label)) for label in labels):
        return False
    if not shared:
        raise ValueError(
            f"The column {column.name!r} ({listing(labels, 5)}) may name contrasts or classes of genes, since no gene "
            f"is under two of its values. Pass `dict(list(table.groupby({column.name!r})))` for contrasts, or drop it."
        )
    return True


def refuse_stacked(name: str, frame: pd.DataFrame, genes: pd.Series) -> None:
    """Refuse a table whose genes repeat because it holds several contrasts. Probes and transcripts repeat at random."""
    named = ~is_missing(genes)
    gene = pd.factorize(genes.to_numpy()[named])[0]
    n_repeats = len(gene) - gene.max(initial=-1) - 1
    if n_repeats < _MIN_REPEATS:
        return
    remedy = "Pass a dict with one table for each."
    for column, values in frame[named].items():
        label = pd.factorize(values)[0] + 1
        if 10 * label.max() <= n_repeats and len(np.unique(gene * (label.max() + 1) + label)) == len(gene):
            remedy = f"Pass `dict(list(table.groupby({column!r})))`."
            break
    else:
        if (np.bincount(gene) > 1).mean() <= 0.9 and _count_runs(gene) > 0.4 * np.sqrt(n_repeats):
            return
    raise ValueError(f"Genes have several rows in {name!r}, which seems to hold several contrasts. {remedy}")


def _count_runs(gene: np.ndarray) -> int:
    """The fewest stretches of rows without a repeated gene: one for each of some tables that were put end to end."""
    n_runs, seen = 1, set[int]()
    for each in gene.tolist():
        if each in seen:
            n_runs, seen = n_runs + 1, set()
        seen.add(each)
    return n_runs
