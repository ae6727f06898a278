"""S-MAP (Koeva et al. 2011): find the gene modules that recur in stem and in differentiated cells.

Everything here works on gene names, arrays and frames, and knows no AnnData.
"""

from ._compendium import Compendium
from ._genes import Genes
from ._modules import Modules
from ._patterns import Settings
from ._reference import Reference
from ._text import read_gmt, read_hits
from ._validation import CrossValidation
from ._weights import GeneWeights

__all__ = [
    "Compendium",
    "CrossValidation",
    "GeneWeights",
    "Genes",
    "Modules",
    "Reference",
    "Settings",
    "read_gmt",
    "read_hits",
]
