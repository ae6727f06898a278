"""Gene expression and gene names, for markers and the stemness score."""
