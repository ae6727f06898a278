"""The paper's simulation, and error rates on lists that hold no signal."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import scrobust as sr
from scrobust.smap import Compendium, Modules, Reference, Settings
from scrobust.smap._index import Scorer, _shuffle_within_bins, significance

N_TYPES = 9


def simulated_events(pattern, size, rng):
    """A genes-by-experiments array for one module of the paper's simulation."""
    events = np.zeros((size, N_TYPES), dtype=bool)
    favoured = lambda n: np.r_[0.8, np.full(n - 1, 0.2 / (n - 1))]  # noqa: E731
    if pattern in ("MM", "SM", "SS"):
        for _ in range(2 if pattern == "MM" else 1):
            events[rng.choice(size, N_TYPES, p=favoured(size) if pattern == "SM" else None), range(N_TYPES)] = True
    else:
        genes = np.flatnonzero(rng.random(size) < 0.5)
        odds = rng.permutation(favoured(N_TYPES)) if pattern == "TS" else None
        events[genes, rng.choice(N_TYPES, len(genes), p=odds)] = True
    return events


def build(stem, differentiated, families, tested=None, **settings):
    genes = np.array([f"G{index}" for index in range(len(stem))])
    table = pd.DataFrame(
        [(f"{side}{j}", side, f"type{j}") for side in ("stem", "differentiated") for j in range(N_TYPES)],
        columns=["list_id", "direction", "stem_cell_type"],
    )
    as_sets = lambda masks: dict(zip(table["list_id"], (genes[mask] for mask in masks.T), strict=True))  # noqa: E731
    lists = as_sets(np.hstack([stem, differentiated]))
    compendium = Compendium(lists, table, tested=None if tested is None else as_sets(tested), genes=genes)
    modules = Modules({f"M{index}": genes[members] for index, members in enumerate(families)})
    return Reference.build(compendium, modules, settings=Settings(n_permutations=100, **settings)).table


@pytest.fixture(scope="module")
def simulation():
    rng = np.random.default_rng(0)
    patterns = np.repeat(["MM", "SM", "SS", "TS", "NR"], [40, 40, 40, 752, 1128])
    sizes = 2 + rng.exponential(2.5, len(patterns)).astype(int)
    stem = np.vstack([simulated_events(pattern, size, rng) for pattern, size in zip(patterns, sizes, strict=True)])
    families = np.split(np.arange(len(stem)), np.cumsum(sizes)[:-1])
    return patterns, (stem, rng.random(stem.shape) < 0.05, families)


def test_planted_modules_are_recovered(simulation):
    patterns, inputs = simulation
    table = build(*inputs)
    planted, found = np.isin(patterns, ["MM", "SM", "SS"]), (table["stemness"] == "on").to_numpy()
    assert roc_auc_score(planted, table["recurrence_stem"]) > 0.97
    assert found[planted].mean() > 0.85
    assert planted[found].mean() > 0.95
    assert table["pattern_stem"][patterns == "MM"].mode().item() == "AFA"
    assert set(patterns[table["pattern_stem"] == "OFA"]) & {"MM", "SM", "SS"} == {"SM"}


def test_a_higher_exponent_favours_one_recurrent_gene(simulation):
    patterns, inputs = simulation
    either = np.isin(patterns, ["SM", "SS"])
    low, high = (
        roc_auc_score(patterns[either] == "SM", build(*inputs, q=q)["recurrence_stem"][either]) for q in (0.5, 3)
    )
    assert low < 0.5 < high


@pytest.mark.parametrize("uneven", [False, True], ids=["all tested", "some genes rarely tested"])
def test_fdr_holds_on_random_lists(uneven):
    # With nothing to find, the FDR is the chance of any discovery, here in each of 2 sides x 2 size classes x 10 runs.
    discoveries = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        tested = rng.random((600, 2 * N_TYPES)) < (np.repeat([0.3, 1], [200, 400])[:, None] if uneven else 1)
        listed = tested & (rng.random(tested.shape) < 0.1)
        table = build(*np.hsplit(listed, 2), np.arange(300).reshape(-1, 2), tested)
        discoveries += (table.groupby("size")[["fdr_stem", "fdr_differentiated"]].min() < 0.05).stack().tolist()
    assert np.mean(discoveries) <= 0.125


@pytest.mark.parametrize("length", [30, 300])
def test_pvalues_are_uniform_on_random_lists(length):
    reference, rng = Reference.packaged(), np.random.default_rng(length)
    scorer = Scorer.build(reference.module_index, np.arange(0, len(reference.genes), 4))
    n_genes = scorer.membership.shape[0]
    lists = np.array([rng.choice(n_genes, 2 * length, replace=False) for _ in range(1000)])
    up, down = np.hsplit(lists, 2)
    (random,) = scorer.random_indices([(up[0], down[0])], np.full(n_genes, np.nan), 1000, seed=0)
    z, pvals = np.transpose([significance(si, random.si) for si in scorer.index(up, down).si])
    assert 0.025 < np.mean(pvals < 0.05) < 0.075
    assert z.std() == pytest.approx(1, abs=0.1)


def test_matching_on_expression_removes_its_bias(toy):
    # The stem genes are among the 100 highest expressed, from which the up lists are drawn at random.
    rng, genes = np.random.default_rng(0), toy.genes.symbols
    level = pd.Series(np.r_[np.full(20, 9.0), np.ones(500), np.full(80, 9.0)], index=genes)
    tables = {
        str(repeat): pd.DataFrame({"logFC": 2.0, "FDR": 0.0}, index=rng.choice(genes[level > 1], 40, replace=False))
        for repeat in range(20)
    }
    rejected = []
    for background in (level, genes):
        with pytest.warns(UserWarning, match="one direction"):
            result = sr.tl.stemness_index(tables, smap=toy, background=background, n_random=100)
        rejected.append((sr.get.stemness_df(result)["pval"] < 0.05).mean())
    assert rejected[0] <= 0.15
    assert rejected[1] >= 0.85


def test_shuffles_are_uniform_within_bins():
    bits = np.random.default_rng(0).integers(2**32, size=(6000, 5), dtype=np.uint32)
    genes, bin_start = np.array([[7, 8, 1, 2, 3], [0, 0, 2, 2, 2]], np.uint32)
    orders, counts = np.unique(_shuffle_within_bins(genes, bin_start, bits), axis=0, return_counts=True)
    assert {(*sorted(order[:2]), *sorted(order[2:])) for order in orders} == {(7, 8, 1, 2, 3)}
    assert counts == pytest.approx([500] * 12, rel=0.15)
