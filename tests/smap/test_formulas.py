"""Each formula against a worked example, or a slow version written with loops."""

from math import comb, log, log2

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from scrobust.smap import Compendium, Genes, Modules
from scrobust.smap._compendium import Events
from scrobust.smap._diversity import cell_diversity, gene_diversity, type_shares
from scrobust.smap._enrichment import enriched_categories
from scrobust.smap._expression_map import correlation_links
from scrobust.smap._index import ModuleIndex, Scorer, random_band, significance
from scrobust.smap._patterns import pattern_class
from scrobust.smap._recurrence import Votes, false_discovery_rate, recurrence


def random_events(rng, n_genes=30):
    tested = rng.random((n_genes, 6)) < 0.8
    listed = tested & (rng.random(tested.shape) < 0.4)
    return Events(listed, tested, np.array([0, 0, 0, 1, 2, 2]), np.array(list("aaabcc")))


def test_recurrence_worked_example():
    # Lists 0 and 1 share a vote. List 1 did not test gene 1, so list 0 has that group's whole vote there.
    listed = np.array([[1, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 0]], dtype=bool)
    tested = np.ones((4, 3), dtype=bool)
    tested[1, 1] = False
    shares = Votes(Events(listed, tested, np.array([0, 0, 1]), np.array(list("aab"))), "log").shares()
    z = log(2), log(3), log(4)
    first = (z[0] / 2 + z[2]) / (z[0] / 2 + z[1] / 2 + z[2])
    second = z[0] / (z[0] + z[2])
    assert shares[[0, 1, 3]] == pytest.approx([first, second, 0])
    module = csr_array(np.array([[1.0, 1, 0, 0]]))
    assert recurrence(shares, module, np.array([2]), q=2) == pytest.approx([(first**2 + second**2) / 2])


@pytest.mark.parametrize(
    ("name", "weight"),
    [("log", lambda v: -log(v)), ("inverse", lambda v: 1 / v), ("complement", lambda v: 1 - v), ("equal", lambda v: 1)],
)
def test_gene_shares_match_loops(name, weight):
    events = random_events(np.random.default_rng(0))
    expected = []
    for listed, tested in zip(events.listed, events.tested, strict=True):
        votes = possible = 0
        for j in np.flatnonzero(tested):
            z = weight(events.listed[:, j].sum() / events.tested[:, j].sum())
            u = 1 / tested[events.group == events.group[j]].sum()
            votes, possible = votes + z * u * listed[j], possible + z * u
        expected.append(votes / possible)
    assert Votes(events, name).shares() == pytest.approx(expected)


def test_permutations_keep_groups_together_and_genes_within_what_was_tested():
    listed, tested = np.zeros((10, 2), dtype=bool), np.zeros((10, 2), dtype=bool)
    listed[:2], tested[:6] = True, True
    votes = Votes(Events(listed, tested, np.array([0, 0]), np.array(list("aa"))), "log")
    permuted = np.array(list(votes.permuted_shares(2000, np.random.default_rng(0))))
    assert np.sort(permuted, axis=1) == pytest.approx(np.tile([0] * 8 + [1, 1], (2000, 1)))
    assert permuted.mean(axis=0) == pytest.approx([1 / 3] * 6 + [0] * 4, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_fdr_matches_loops(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([1, 2, 3, 4, 5, 10, 11, 50], 80)
    observed, permuted = rng.integers(0, 14, 80) / 10, rng.integers(0, 10, (7, 80)) / 10
    size_class = np.where(size <= 4, size, np.where(size <= 10, 5, 6))
    expected = []
    for score, own in zip(observed, size_class, strict=True):
        peers, null = observed[size_class == own], permuted[:, size_class == own]
        expected.append(min(1, *((null >= c).sum() / 7 / (peers >= c).sum() for c in peers if c <= score)))
    assert false_discovery_rate(observed, permuted, size) == pytest.approx(expected)


def test_diversity_worked_example():
    listed = np.array([[1, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 0]], dtype=bool)
    events = Events(listed, np.ones_like(listed), np.arange(4), np.array(list("aabc")))
    modules = csr_array(np.array([[1.0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 1, 1]]))
    assert type_shares(events, modules)[0] == pytest.approx([0.75, 0.5, 0])
    over_types = -(0.6 * log2(0.6) + 0.4 * log2(0.4))
    assert cell_diversity(events, modules) == pytest.approx([over_types, 1, 0, over_types])
    over_genes = -(0.8 * log2(0.8) + 0.2 * log2(0.2))
    assert gene_diversity(events, modules) == pytest.approx([over_genes, 0, 0, over_genes / log2(3)])


@pytest.mark.parametrize(
    ("recurrent", "specific", "cell_diverse", "gene_diverse", "expected"),
    [
        (1, 1, 1, 1, "AFA"),
        (1, 1, 1, 0, "OFA"),
        (1, 0, 1, 1, "CM"),
        (1, 0, 1, 0, "CG"),
        (1, 1, 0, 1, "AFO"),
        (1, 0, 0, 0, "OFO"),
        (0, 1, 1, 1, ""),
    ],
)
def test_pattern_classes(recurrent, specific, cell_diverse, gene_diverse, expected):
    assert pattern_class(*np.array([[recurrent], [specific], [cell_diverse], [gene_diverse]], dtype=bool)) == [expected]


def test_redundancy_filter():
    functional = {
        "small": list("abc"),
        "a quarter in small": list("axyz"),
        "a fifth in small": list("bxyzw"),
        "half in a family": list("pqde"),
        "mostly a family": list("rst") + list("fg"),
    }
    kept = Modules({"family": list("pqrst")}, functional).without_redundancy()
    assert set(kept.functional) == {"small", "a fifth in small", "half in a family"}


def test_list_groups_need_one_type_and_a_large_overlap():
    genes = [f"G{index}" for index in range(20_000)]
    lists = {"a": genes[:500], "b": genes[:500], "other type": genes[:500], "weak": genes[480:980], "down": genes[:500]}
    table = pd.DataFrame({"list_id": list(lists), "stem_cell_type": list("xxyxx")})
    table["direction"] = ["stem"] * 4 + ["differentiated"]
    assert Compendium(lists, table, genes=genes).groups().tolist() == [0, 0, 1, 2, 3]
    table["group"] = ["mine", "", "", "mine", ""]
    assert Compendium(lists, table, genes=genes).groups().tolist() == [0, 1, 2, 0, 3]


def hit(query, subject, evalue, length=100, qlen=100, slen=100):
    return {"qseqid": query, "sseqid": subject, "evalue": evalue, "length": length, "qlen": qlen, "slen": slen}


def test_homolog_families():
    hits = pd.DataFrame(
        [
            hit("a", "a", 0),
            hit("a", "b", 1e-80),
            hit("c", "b", 0),
            hit("d", "e", 1e-90),
            hit("c", "d", 1e-60),  # too weak to join two families
            hit("f", "a", 1e-20),
            hit("d", "f", 1e-30),  # the lone gene's best match
            hit("g", "f", 1e-15),  # follows f on the next round
            hit("h", "a", 1e-100, slen=300),  # a third of the longer protein
            hit("i", "j", 1e-12),
            hit("k", "a", 1e-9),
        ]
    )
    assert sorted(Modules.from_hits(hits).homologs.values()) == [list("abc"), list("defg"), list("ij")]


def test_isoforms_are_one_gene_with_its_best_hit():
    hits = pd.DataFrame([hit("a1", "a2", 0), hit("a1", "b1", 1e-3), hit("b1", "a2", 1e-99), hit("b1", "unknown", 0)])
    assert Modules.from_hits(hits, protein_to_gene={"a1": "A", "a2": "A", "b1": "B"}).homologs == {"A/B": ["A", "B"]}
    with pytest.raises(ValueError, match="name their proteins 'a1'"):
        Modules.from_hits(hits, protein_to_gene={"a1.1": "A"})


def test_coverage_leaves_gaps_out():
    gapped = hit("a", "b", 0, length=60, slen=70) | {"qstart": 1, "qend": 45, "sstart": 1, "send": 60}
    assert not Modules.from_hits(pd.DataFrame([gapped])).homologs
    assert Modules.from_hits(pd.DataFrame([gapped | {"qend": 55}])).homologs


@pytest.fixture
def scorer():
    modules = pd.DataFrame(
        {
            "genes": [list("abz"), list("c"), list("defg"), list("z")],
            "stemness": ["on", "on", "off", "on"],
            "cell_diversity": [3.0, 1, 2, 5],
        }
    )
    return Scorer.build(ModuleIndex.of(modules, Genes(list("abcdefghijz"))), tested=np.arange(10))


def test_index_worked_example(scorer):
    up, down = np.array([0, 3]), np.array([2, 4, 5, 8, 9])
    so_up, do_up = 0.75 * log2(1 + (1 / 2) / (2 / 10)), log2(1 + (1 / 4) / (2 / 10))
    so_down, do_down = 0.25 * log2(1 + 1 / (5 / 10)), log2(1 + (2 / 4) / (5 / 10))
    se_up, se_down = (so_up - do_up) / 2, (so_down - do_down) / 2
    expected = [se_up - se_down, (so_up + do_up + so_down + do_down) / 2, se_up, se_down]
    assert np.ravel(scorer.index(up[None], down[None])) == pytest.approx(expected)
    assert scorer.contributions(up, down) == pytest.approx([so_up / 2, -so_down / 2, (do_down - do_up) / 2])


def test_index_properties(scorer):
    lists = np.random.default_rng(0).permuted(np.tile(np.arange(10), (50, 1)), axis=1)
    forward, backward = scorer.index(lists[:, :3], lists[:, 3:7]), scorer.index(lists[:, 3:7], lists[:, :3])
    assert forward.si == pytest.approx(-backward.si)
    assert (np.abs(forward.si) <= forward.tmo + 1e-12).all()
    assert scorer.index(lists[:, :3], lists[:, :0]).si == pytest.approx(forward.se_up)


def test_significance_worked_example():
    random = np.array([-1.0, 0, 0, 1])
    assert significance(5, random) == pytest.approx((5 / np.sqrt(2 / 3), 1 / 5))
    assert significance(-5, random)[1] == pytest.approx(1 / 5)
    assert significance(0, random)[1] == 1


def test_band_follows_the_spread():
    rng = np.random.default_rng(0)
    tmo = rng.uniform(1, 3, 20_000)
    band = random_band(tmo, rng.normal(0.2, 0.1 * tmo))
    assert band["sd"].to_numpy() == pytest.approx(0.1 * band["tmo"].to_numpy(), rel=0.15)
    assert band["mean"].to_numpy() == pytest.approx(0.2, abs=0.02)


def test_enrichment_worked_example():
    names = [f"G{index}" for index in range(200)]
    categories = {"hit": names[:5], "rest": names[5:50], "too general": names[:101]}
    modules = pd.Series({"module": [*names[:4], names[10], names[150]], "other": names[20:22]})
    (row,) = enriched_categories(modules, categories, Genes(names), 100, 0.01).to_dict("records")
    pval = (comb(5, 4) * comb(45, 1) + 1) / comb(50, 5)
    assert (row["module"], row["category"], row["overlap"], row["module_size"]) == ("module", "hit", 4, 5)
    assert (row["pval"], row["pval_adj"]) == pytest.approx((pval, 4 * pval))


def test_map_links_match_corrcoef():
    rng = np.random.default_rng(0)
    shares, recurrent = pd.DataFrame(rng.random((40, 4))), rng.random(40) < 0.4
    r = np.corrcoef(shares)
    shares.loc[40], recurrent = 0.1, np.append(recurrent, True)  # a constant row correlates with nothing
    expected = [(a, b) for a in range(40) for b in range(a + 1, 40) if r[a, b] > 0.8 and (recurrent[a] or recurrent[b])]
    links = correlation_links(shares, recurrent, 0.8)
    assert sorted(map(tuple, np.sort(links[["source", "target"]], axis=1).tolist())) == expected
    assert links["r"].to_numpy() == pytest.approx(r[links["source"], links["target"]])
