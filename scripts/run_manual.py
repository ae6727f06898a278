"""Run the code blocks of the README and of each page of the manual, from top to bottom, in an empty folder.

The cells are those that scanpy bundles, with simulated counts for the genes that they lack, and simulated donors.
"""

import re
import subprocess
import tempfile
import warnings
from contextlib import chdir
from itertools import islice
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
    sc.tl.rank_genes_groups(adata, "cell_type")
    return adata


def write_reference_files() -> dict[str, str]:
    """The files that the page on references starts from, made of packaged lists, and the gene of each protein."""
    packaged = sr.smap.Reference.packaged()
    table = packaged.compendium.table[["direction", "stem_cell_type", "study"]]
    table.to_csv("lists.csv")
    for name, sets in ("lists.gmt", packaged.compendium.lists), ("pathways.gmt", packaged.modules.functional):
        Path(name).write_text("\n".join("\t".join([key, "", *genes]) for key, genes in islice(sets.items(), 100)))
    pairs = [list(genes)[:2] for genes in packaged.modules.homologs.values()]
    hit = "p{}\tp{}\t90\t100\t10\t0\t1\t100\t1\t100\t1e-90\t300\t100\t100\n"
    Path("hits.tsv").write_text("".join(hit.format(*pair) for pair in pairs))
    return {f"p{gene}": gene for pair in pairs for gene in pair}


def run_page(page: Path, cells: ad.AnnData) -> None:
    """Of shell blocks, only the calls of scrobust itself are run."""
    blocks, names = BLOCK.findall(page.read_text(encoding="utf-8")), {"sc": sc, "sr": sr, "np": np, "pd": pd}
    if blocks:
        print(f"{page.name}: {len(blocks)} blocks", flush=True)
        names["adata"] = sr.tl.robustness(cells, copy=True)
        names["gene_of_protein"] = write_reference_files()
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
