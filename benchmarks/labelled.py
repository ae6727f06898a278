"""Published data sets with their labels, shared by the benchmarks of labels, audits and stability.

A folder holds files named `<study>_<data set>.<embedding>.h5ad`, with `obsm["X_pca"]` and `obs["label"]`. A file with
one label is a control. Leiden is read from `obs["leiden_<resolution>"]`, or run where that is missing.
"""

import re
from pathlib import Path
from typing import NamedTuple

import anndata as ad
import numpy as np
import pandas as pd

RESOLUTIONS = (0.1, 0.2, 0.3, 0.5, 0.8, 1.0, 1.5, 2.0)


class Labelled(NamedTuple):
    points: np.ndarray
    truth: np.ndarray
    leiden: dict[float, np.ndarray]

    def perturbed(self, seed: int) -> np.ndarray:
        """The rows in another order, less 1% of them."""
        n = len(self.truth)
        return np.random.default_rng(seed).permutation(n)[: n - n // 100]


def read(folder: Path) -> dict[str, Labelled]:
    files = {}
    for path in sorted(folder.glob("*.h5ad")):
        adata = ad.read_h5ad(path)
        if missing := [resolution for resolution in RESOLUTIONS if f"leiden_{resolution}" not in adata.obs]:
            import scanpy as sc

            sc.pp.neighbors(adata, use_rep="X_pca")
            for resolution in missing:
                sc.tl.leiden(adata, resolution, flavor="igraph", n_iterations=2, key_added=f"leiden_{resolution}")
        leiden = {resolution: codes(adata.obs[f"leiden_{resolution}"]) for resolution in RESOLUTIONS}
        files[path.stem] = Labelled(adata.obsm["X_pca"], codes(adata.obs["label"]), leiden)
    return files


def codes(labels: pd.Series) -> np.ndarray:
    return pd.factorize(labels)[0]


def blind(points: np.ndarray, **columns: np.ndarray) -> ad.AnnData:
    obs = pd.DataFrame({name: pd.Categorical(values) for name, values in columns.items()}, pd.RangeIndex(len(points)))
    return ad.AnnData(obs=obs.set_axis(obs.index.astype(str)), obsm={"X_pca": np.asarray(points, np.float32)})


def by_data_set(table: pd.DataFrame) -> pd.DataFrame:
    """Average the embeddings of each data set, so that it counts once."""
    return table.groupby(lambda name: name.partition(".")[0]).mean()


def study(name: str) -> str:
    """The leading letters of a file's name, with mixtures counted under the study that they were made from."""
    return re.split(r"mix|[^a-z]", name)[0]
