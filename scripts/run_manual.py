"""Run the code blocks of the README and of each page of the manual, from top to bottom, in an empty folder.

The cells are those that scanpy bundles, with simulated counts for the genes that they lack, and simulated donors.
"""

import re
import subprocess
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
from scipy.sparse import csr_matrix

import scrobust as sr

ROOT = Path(__file__).parents[1].resolve()
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def example_cells() -> ad.AnnData:
    blood, rng = sc.datasets.pbmc68k_reduced(), np.random.default_rng(0)
    others = sr.smap.Genes.packaged().symbols.difference(blood.raw.var_names)
    counts = rng.poisson(rng.lognormal(-4, 1.5, len(others)), (blood.n_obs, len(others)))
    counts = np.hstack([np.expm1(blood.raw.X.toarray()).round(), counts])
    obs = blood.obs[["phase", "n_counts"]].assign(cell_type=blood.obs["bulk_labels"])
    obs["donor"] = pd.Categorical(rng.choice(["A", "B", "C"], blood.n_obs))
    var = pd.DataFrame(index=[*blood.raw.var_names, *others])
    adata = ad.AnnData(csr_matrix(counts, dtype="f4"), obs=obs, var=var, obsm=dict(blood.obsm))
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    sc.pp.neighbors(adata, method="gauss", transformer="sklearn")
    sc.tl.leiden(adata, flavor="igraph", n_iterations=2)
    return adata


def run_page(page: Path, cells: ad.AnnData) -> None:
    """Of shell blocks, only the calls of scrobust itself are run."""
    blocks, names = BLOCK.findall(page.read_text(encoding="utf-8")), {"sc": sc, "sr": sr, "np": np, "pd": pd}
    if blocks:
        print(f"{page.name}: {len(blocks)} blocks", flush=True)
        names["adata"] = sr.tl.robustness(cells, copy=True)
    for language, code in blocks:
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            plt.close("all")
        for line in re.findall(r"^scrobust .*", code, re.MULTILINE) if language == "bash" else ():
            cells.write_h5ad("cells.h5ad")
            subprocess.run(line, shell=True, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    plt.switch_backend("agg")
    warnings.simplefilter("ignore")
    example = example_cells()
    for path in ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            run_page(path, example)
