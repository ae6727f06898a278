"""The default label rule: which tree to build, and which of its splits the data support. See `docs/labels.md`."""

from .boundary import MIN_SIZE
from .splits import split_pvalues
from .trees import default_tree, group_tree

__all__ = ["MIN_SIZE", "default_tree", "group_tree", "split_pvalues"]
