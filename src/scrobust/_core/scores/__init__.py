"""The silhouette and sigma_max of every node, and their null."""
