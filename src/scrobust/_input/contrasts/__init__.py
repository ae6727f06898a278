"""Results of differential expression, for the Stemness Index."""
