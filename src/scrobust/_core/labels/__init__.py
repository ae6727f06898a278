"""The default label rule: which tree to build, and which of its splits the data support."""

from .splits import MIN_SIZE, split_pvalues
from .trees import default_tree, group_tree

__all__ = ["MIN_SIZE", "default_tree", "group_tree", "split_pvalues"]
