import matplotlib
import matplotlib.pyplot as plt
import pytest

import scrobust as sr
from simulate import as_adata, types

pytest_plugins = ["stemness_fixtures"]

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def adata():
    """Three clear types of 90, 60 and 40 cells."""
    return as_adata(*types())


@pytest.fixture
def scored(adata):
    sr.tl.robustness(adata)
    return adata
