"""The stemness score of cells as tables."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._input.expression.scored import read_again
from .._input.expression.source import Source
from .._store import stemness_score as store
from .._store.stemness import text_labels
from ..smap._cells import ColumnWeights, gene_contributions
from ..smap._verdict import group_verdicts
from ._stemness import Groups, chosen_groups

ALL_CELLS = "all cells"


def groups_of_cells(adata: AnnData, groupby: str | None) -> pd.Categorical:
    if groupby is None:
        return pd.Categorical.from_codes(np.zeros(adata.n_obs, np.int8), [ALL_CELLS])
    if (labels := text_labels(adata, groupby)) is None:
        raise KeyError(f"`groupby={groupby!r}` is not among the columns of `obs`: {listing(adata.obs.columns, 20)}.")
    if len(labels.categories) > 1000:
        raise ValueError(
            f"`groupby={groupby!r}` has {len(labels.categories):,} values. Name a column of 1,000 groups or fewer."
        )
    return labels


def stemness_score_df(adata: AnnData, groupby: str | None = None, *, key: str = store.DEFAULT_KEY) -> pd.DataFrame:
    """Whether each group of cells is stem-like.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_score`.
    groupby
        The column of `obs` with the groups. By default, all cells are one group.
    key
        The `key_added` of that call.

    Returns
    -------
    One row per group, indexed by its name, with `verdict`, `score` and `stem_like` as in :func:`stemness_df`, and the
    group's `size`.
    """
    result, cells = store.read(adata, key)
    labels = groups_of_cells(adata, groupby)
    table = group_verdicts(cells, labels.codes, len(labels.categories), result.note)
    table["size"] = labels.value_counts(dropna=True).to_numpy()
    return table[["verdict", "score", "stem_like", "size"]].set_axis(pd.Index(labels.categories, name="group"))


def stemness_score_drivers_df(
    adata: AnnData, groupby: str | None = None, group: Groups = None, *, key: str = store.DEFAULT_KEY
) -> pd.DataFrame:
    """The genes behind each group's score, largest contribution first. It reads the expression values again.

    Parameters
    ----------
    adata
        An AnnData after :func:`scrobust.tl.stemness_score`.
    groupby
        The column of `obs` with the groups, such as `"stem_like"`. By default, all cells are one group.
    group
        One group or several. By default, all.
    key
        The `key_added` of that call.

    Returns
    -------
    One row per group and expressed gene, with its `names` in the data, and its `gene` and `weight` in the reference:

    `contribution`
        Its part of the group's mean score before smoothing and the allowance for unmeasured genes. Genes
        that all cells express well lead in every group.
    `versus_rest`
        That, less its part in all other cells: what sets the group apart. NaN if there are no other cells.
    `change`
        `"up"` if the group has more of the gene than the rest, else `"down"`. Lacking a gene of mature cells raises
        a group's score, as having a gene of stem cells does.
    """
    result, scores = store.read(adata, key)
    labels = groups_of_cells(adata, groupby)
    wanted = list(dict.fromkeys(chosen_groups(group, labels.categories.tolist())))
    source, base = Source(result.params.get("layer"), bool(result.params["use_raw"])), result.params.get("log_base")
    cells, names = read_again(adata, source, base and np.log(base))
    genes = result.genes.astype({"names": object, "gene": object}).drop_duplicates("names").set_index("names")
    if genes.index.isin(names).mean() < 0.5:
        raise ValueError(f"Most genes that were scored are gone or renamed. Run `{store.TOOL}` again.")
    genes = genes.reindex(names)
    counted, weight = genes["weight"].notna().to_numpy(), genes["weight"].fillna(0).to_numpy()
    weights = ColumnWeights(genes["gene"].to_numpy(), counted, weight, tuple(result.anchors))
    # The cells of other groups, and those without one, make up one more group.
    code = labels.set_categories(wanted).codes.astype(int) % (len(wanted) + 1)
    code[scores["score"].isna()] = -1
    sums, sizes = gene_contributions(cells, weights, code, len(wanted) + 1)
    own = sums[:-1] / np.maximum(sizes[:-1], 1)[:, None]
    n_rest = (sizes.sum() - sizes[:-1])[:, None]
    rest = (sums.sum(axis=0) - sums[:-1]) / np.where(n_rest > 0, n_rest, np.nan)
    # A gene's terms all have one sign, so the larger part goes with the higher expression.
    change = np.where(np.isnan(rest), -1, np.abs(own) <= np.abs(rest))

    row, column = np.nonzero((sizes[:-1, None] > 0) & sums.any(axis=0))
    order = np.lexsort((-np.abs(own[row, column]), row))
    row, column = row[order], column[order]
    return pd.DataFrame(
        {
            "group": pd.Categorical.from_codes(row, wanted),
            "names": names[column],
            "contribution": own[row, column],
            "versus_rest": (own - rest)[row, column],
            "change": pd.Categorical.from_codes(change[row, column], ["up", "down"]),
            "gene": weights.gene[column],
            "weight": weight[column],
        }
    )
