"""Stored results as tables."""

from ._markers import markers_df
from ._robustness import boundaries_df, clusters_df, node_cells, robustness_df
from ._stemness import stemness_df, stemness_drivers_df, stemness_gene_sets, stemness_genes_df, stemness_modules_df
from ._stemness_score import stemness_score_df, stemness_score_drivers_df

__all__ = [
    "boundaries_df",
    "clusters_df",
    "markers_df",
    "node_cells",
    "robustness_df",
    "stemness_df",
    "stemness_drivers_df",
    "stemness_gene_sets",
    "stemness_genes_df",
    "stemness_modules_df",
    "stemness_score_df",
    "stemness_score_drivers_df",
]
