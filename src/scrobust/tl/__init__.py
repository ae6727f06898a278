"""Tools: each reads an AnnData and adds its results to it."""
