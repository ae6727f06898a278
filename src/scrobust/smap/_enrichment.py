"""Which functional categories a module overlaps more than chance allows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ._genes import Genes


def enriched_categories(
    modules: pd.Series, categories: Mapping[str, list[str]], genes: Genes, max_size: int, alpha: float
) -> pd.DataFrame:
    """Hypergeometric tests among annotated genes, with Bonferroni's correction for all pairs."""
    from scipy.stats import hypergeom

    categories = {name: members for name, members in categories.items() if 0 < len(members) <= max_size}
    if not categories:
        raise ValueError(f"No category has between 1 and `max_size={max_size}` genes that the reference knows.")
    in_category, in_module = genes.indicator(categories.values()), genes.indicator(modules)
    annotated = in_category.sum(axis=0) > 0
    overlap = (in_module @ in_category.T).tocoo()
    table = pd.DataFrame(
        {
            "module": modules.index[overlap.row],
            "category": np.array(list(categories), dtype=object)[overlap.col],
            "overlap": overlap.data.astype(int),
            "module_size": (in_module @ annotated)[overlap.row].astype(int),
            "category_size": np.diff(in_category.indptr)[overlap.col],
        }
    )
    table["pval"] = hypergeom.sf(table["overlap"] - 1, annotated.sum(), table["category_size"], table["module_size"])
    table["pval_adj"] = np.minimum(table["pval"] * len(modules) * len(categories), 1)
    return table[table["pval_adj"] < alpha].sort_values(["pval", "module", "category"], ignore_index=True)
