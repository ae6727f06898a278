"""Array-level numerics for cluster robustness. Nothing here knows AnnData."""
