"""The nearest-neighbour graph of the cells, and its communities."""
