import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy.sparse import csr_matrix

import scrobust as sr
from scrobust.smap._coverage import HOUSEKEEPING


@pytest.fixture(scope="session")
def toy_inputs():
    """600 genes, four cell types with two studies each. G0-G19 recur in stem lists, G20-G39 in differentiated ones."""
    rng = np.random.default_rng(0)
    genes = [f"G{index}" for index in range(600)]
    lists, rows = {}, []
    for study in range(8):
        for direction, planted in {"stem": genes[:20], "differentiated": genes[20:40]}.items():
            name = f"{direction}{study}"
            lists[name] = [*rng.choice(planted, 15, replace=False), *rng.choice(genes[40:], 30, replace=False)]
            rows.append((name, direction, f"type{study % 4}", f"study{study}", f"comparison{study}"))
    table = pd.DataFrame(rows, columns=["list_id", "direction", "stem_cell_type", "study", "comparison_id"])
    families = {f"family{start}": genes[start : start + 2] for start in [*range(0, 30, 2), *range(40, 400, 2)]}
    functional = {f"pathway{start}": genes[start:600:40][:3] for start in range(40, 60)}
    functional |= {"$stem$ set": genes[0:12:2], "mature/set": genes[20:32:2]}
    return lists, table, genes, sr.smap.Modules(families, functional)


@pytest.fixture(scope="session")
def toy(toy_inputs):
    lists, table, genes, modules = toy_inputs
    compendium = sr.smap.Compendium(lists, table, genes=genes)
    return sr.smap.Reference.build(compendium, modules, settings=sr.smap.Settings(n_permutations=50), name="toy")


@pytest.fixture(scope="session")
def _cells():
    """Three groups over the toy genes: one with the stem genes up, one with the differentiated genes, one neither."""
    rng = np.random.default_rng(1)
    rate = np.tile(rng.uniform(1, 4, 600), (3, 1))
    rate[0, np.r_[0:20, 100:130]] *= 6
    rate[1, np.r_[20:40, 130:160]] *= 6
    rate[2, 160:200] *= 6
    group = np.repeat([0, 1, 2], 30)
    obs = pd.DataFrame({"type": pd.Categorical.from_codes(group, ["stem", "mature", "other"])})
    obs.index = [f"cell{index}" for index in range(90)]
    var = pd.DataFrame(index=[f"G{index}" for index in range(600)])
    return AnnData(np.log1p(rng.poisson(rate[group])).astype(np.float32), obs=obs, var=var)


@pytest.fixture
def cells(_cells):
    return _cells.copy()


@pytest.fixture
def tested(cells):
    sc.tl.rank_genes_groups(cells, "type", method="t-test")
    return cells


@pytest.fixture
def indexed(tested, toy):
    sr.tl.stemness_index(tested, smap=toy, n_random=200)
    return tested


@pytest.fixture
def index(toy):
    """Score an AnnData or tables against the toy reference, and return the table of groups."""

    def run(data, **options):
        result = sr.tl.stemness_index(data, **{"smap": toy, "n_random": 100} | options)
        return sr.get.stemness_df(data if result is None else result)

    return run


@pytest.fixture(scope="session")
def _tissue():
    """Counts of stem, myeloid and T cells under real gene names. Each raises the genes of some published lists."""
    reference, rng = sr.smap.Reference.packaged(), np.random.default_rng(2)
    genes = reference.genes.symbols
    kept = (reference.weights.n_stem >= 3) | genes.isin(HOUSEKEEPING.split()) | (np.arange(len(genes)) % 12 == 0)
    common = rng.lognormal(0, 1, len(genes)) * np.where(genes.isin(HOUSEKEEPING.split()), 5, 1)
    common /= 0.1 + reference.weights.stem_share
    programmes = {
        "stem": reference.markers["stem"]["ZHENG_CORD_BLOOD_C6_HSC_MULTIPOTENT_PROGENITOR"]
        + reference.compendium.lists["Jaatinen2006_HSC_SGL"],
        "myeloid": reference.markers["differentiated"]["HAY_BONE_MARROW_NEUTROPHIL"],
        "T": reference.markers["differentiated"]["HAY_BONE_MARROW_NK_CELLS"],
    }
    rate = np.array([common * np.where(genes.isin(raised), 30, 1) for raised in programmes.values()])[:, kept]
    kind = np.repeat([0, 1, 2], [40, 60, 60])
    counts = rng.poisson(3000 * (rate / rate.sum(axis=1, keepdims=True))[kind] * rng.uniform(0.7, 1.4, (160, 1)))
    obs = pd.DataFrame({"type": pd.Categorical.from_codes(kind, list(programmes))}).rename(index="cell{}".format)
    return AnnData(csr_matrix(counts, dtype=np.float32), obs=obs, var=pd.DataFrame(index=genes[kept].tolist()))


@pytest.fixture
def tissue(_tissue):
    return _tissue.copy()
