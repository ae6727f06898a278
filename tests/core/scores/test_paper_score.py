"""`sides="own"` gives the numbers of the release that had no other score."""

import numpy as np
import pytest

import scrobust as sr
from simulate import as_adata, uneven

CASES = {
    "embedding": (300, {}),
    "correlation": (300, {"metric": "correlation"}),
    "genes": (300, {"use_rep": "X", "n_null": 2}),
    "experiment": (100, {"method": "permutation", "n_draws": 5}),
    "sampled pairs and null": (4200, {}),
}
#: Over all nodes, the sums of `silhouette`, `sigma_max` and `sigma_null`, each weighted by the node's size.
RELEASED = {
    "embedding": (595.791796, 3910.67176, 6262.35331),
    "correlation": (1099.57865, 7010.95272, 12129.2783),
    "genes": (595.791796, 3910.67176, 6204.81637),
    "experiment": (155.128062, 680.59014, 1235.86459),
    "sampled pairs and null": (11701.9363, 132956.717, 170885.519),
}


@pytest.mark.parametrize("case", CASES)
def test_own_side_keeps_its_released_values(case):
    n, arguments = CASES[case]
    adata = as_adata(uneven(n, 6, seed=0))
    sr.tl.robustness(adata, linkage="ward", sides="own", **arguments)
    table = sr.get.robustness_df(adata).iloc[:-1]
    found = table["size"] @ table[["silhouette", "sigma_max", "sigma_null"]]
    np.testing.assert_allclose(found, RELEASED[case], rtol=1e-6)
