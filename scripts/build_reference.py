"""Build the packaged S-MAP reference from the packages that build_reference.sh unpacks.

Usage: python build_reference.py DOWNLOAD_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd
from r_packages import find_package, internal_table, query

from scrobust.smap import Compendium, Genes, Modules, Reference

HERE = Path(__file__).parent
OUTPUT = HERE.parent / "src" / "scrobust" / "smap" / "data" / "reference.zip"
VERSION = "2"
# The score from which a cell is stem-like. benchmarks/stemness_potency.py measures where it belongs.
THRESHOLD = 0.28
PACKAGES = {"msigdbr": "7.5.1", "babelgene": "22.9", "org.Hs.eg.db": "3.16.0", "GO.db": "3.16.0"}
SOURCES = {
    "gene lists": "MSigDB 7.5.1 (CC BY 4.0) from msigdbr 7.5.1; cell types and directions are model-labelled",
    "marker lists": "MSigDB 7.5.1, collection C8 (CC BY 4.0); directions are model-labelled",
    "homolog families": "Genes with the same set of Pfam domains in org.Hs.eg.db 3.16.0 (Artistic-2.0)",
    "functional sets": "Reactome and Gene Ontology (CC BY 4.0) from MSigDB 7.5.1, GO.db and org.Hs.eg.db 3.16.0",
    "human names": "org.Hs.eg.db 3.16.0 (Artistic-2.0)",
    "mouse names": "One-to-one orthologues in babelgene 22.9 (MIT)",
}

MOUSE = 10090
# Their symbols overlap with human ones enough to pass unnoticed, so they are listed in order to be refused.
OTHER_SPECIES = {"zebrafish": 7955, "fruit fly": 7227, "nematode": 6239, "yeast": 4932}
PROTEIN_COMPLEX = "GO:0032991"
CYCLING_SETS = (
    "REACTOME_CELL_CYCLE",
    "HALLMARK_E2F_TARGETS",
    "HALLMARK_G2M_CHECKPOINT",
    "GOMF_STRUCTURAL_CONSTITUENT_OF_RIBOSOME",
)
MAX_FUNCTIONAL_SIZE = 100


def unambiguous(names: pd.Series, genes: pd.Series) -> dict[str, str]:
    """Each name, in upper case, that belongs to one gene only, where that gene is in the reference."""
    pairs = pd.DataFrame({"name": names.astype("string").str.upper(), "gene": genes}).dropna(subset="name")
    pairs = pairs.drop_duplicates().drop_duplicates("name", keep=False).dropna()
    return dict(sorted(zip(pairs["name"], pairs["gene"], strict=True)))


def human_genes(database: Path) -> pd.DataFrame:
    """All human genes, with `gene` set for the protein-coding ones that have been named."""
    genes = query(database, "SELECT * FROM genes JOIN gene_info USING (_id) JOIN genetype USING (_id)")
    genes = genes.set_index("_id")
    # NCBI calls a mitochondrial gene COX1 where HGNC, and so every count matrix, has MT-CO1.
    mitochondrial = query(database, "SELECT _id FROM chromosomes WHERE chromosome = 'MT'")["_id"]
    short = genes.loc[mitochondrial, "symbol"].str.replace("COX", "CO").replace("CYTB", "CYB")
    genes.loc[mitochondrial, "symbol"] = "MT-" + short
    coding = (genes["gene_type"] == "protein-coding") & ~genes["symbol"].str.match(r"LOC\d+$")
    genes["gene"] = genes["symbol"].where(coding)
    return genes


def human_names(database: Path, genes: pd.DataFrame) -> dict[str, dict[str, str]]:
    ensembl, aliases = (query(database, f"SELECT * FROM {table}") for table in ("ensembl", "alias"))
    ensembl = ensembl.assign(gene=ensembl["_id"].map(genes["gene"])).dropna()
    aliases = aliases[~aliases["alias_symbol"].str.upper().isin(genes["symbol"].str.upper())]
    aliases = aliases[~aliases["alias_symbol"].str.fullmatch(r"[\d.]+")]
    return {
        "symbols": {gene: gene for gene in sorted(genes["gene"].dropna())},
        "ids": unambiguous(ensembl["ensembl_id"], ensembl["gene"]) | unambiguous(genes["gene_id"], genes["gene"]),
        "aliases": unambiguous(aliases["alias_symbol"], aliases["_id"].map(genes["gene"])),
    }


def mouse_names(pairs: pd.DataFrame, human: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Match genes one to one, best-supported pair first; between equals, the pair that shares its symbol."""
    pairs = pairs.dropna(subset="symbol").assign(same=lambda rows: rows["symbol"].str.upper() == rows["gene"])
    ranked = pairs[pairs["gene"].notna() & (pairs["support_n"] >= 3)].sort_values(
        ["support_n", "same", "symbol", "gene"], ascending=[False, False, True, True]
    )
    symbols = dict.fromkeys(sorted(pairs["symbol"]), "")
    matched = set()
    for symbol, gene in zip(ranked["symbol"], ranked["gene"], strict=True):
        if not symbols[symbol] and gene not in matched:
            symbols[symbol] = gene
            matched.add(gene)
    mapped = pairs.assign(gene=pairs["symbol"].map(symbols)).query("gene != ''")
    # The source has no former mouse symbols, but renamings follow the human ones: H2afz was H2AFZ.
    current = {symbol.upper() for symbol in symbols}
    borrowed = human["aliases"] | {symbol.upper(): gene for symbol, gene in human["symbols"].items()}
    return {
        "symbols": symbols,
        "ids": unambiguous(mapped["ensembl"], mapped["gene"]) | unambiguous(mapped["entrez"], mapped["gene"]),
        "aliases": {name: gene for name, gene in borrowed.items() if gene in matched and name not in current},
    }


def msigdb_sets(package: Path, gene_of_entrez: pd.Series) -> dict[str, list[str]]:
    sets, members, genes = (
        internal_table(package, f"msigdbr_{table}") for table in ("genesets", "geneset_genes", "genes")
    )
    gene_of_id = genes.groupby("gene_id")["human_entrez_gene"].first().map(gene_of_entrez)
    members["gene"] = members["gene_id"].map(gene_of_id)
    names = members["gs_id"].map(sets.set_index("gs_id")["gs_name"])
    return grouped(members["gene"], names)


def grouped(genes: pd.Series, by: pd.Series) -> dict[str, list[str]]:
    return {name: sorted(set(members)) for name, members in genes.dropna().astype(object).groupby(by)}


def make_compendium(table: pd.DataFrame, sets: dict[str, list[str]], genes: Genes) -> Compendium:
    """Merge each row's sets, and drop the genes that a comparison has in both directions."""
    table = table.set_index("list_id").rename(columns={"organism": "study_organism"})
    merged = {
        name: {g for part in parts.split(";") for g in sets[part]} for name, parts in table["msigdb_sets"].items()
    }
    in_mouse = genes.of_organism("mouse")
    tested = dict.fromkeys(table.index[table["study_organism"].str.contains("mouse")], in_mouse)
    lists = {}
    for name, comparison in table["comparison_id"].items():
        opposite = table.index[(table["comparison_id"] == comparison) & (table.index != name)]
        members = merged[name].difference(*(merged[other] for other in opposite))
        lists[name] = sorted(members.intersection(tested.get(name, members)))
    return Compendium(lists, table.assign(organism="human"), tested=tested, genes=genes)


def make_modules(database: Path, ontology: Path, gene_of_id: pd.Series, sets: dict[str, list[str]]) -> Modules:
    domains = query(database, "SELECT DISTINCT _id, pfam_id FROM pfam WHERE pfam_id IS NOT NULL ORDER BY pfam_id")
    families = grouped(gene_of_id, domains.groupby("_id")["pfam_id"].agg(" ".join))
    complexes = query(
        ontology,
        "SELECT term.go_id, term.term FROM go_cc_offspring JOIN go_term AS term ON term._id = _offspring_id "
        f"JOIN go_term AS root ON root._id = go_cc_offspring._id WHERE root.go_id = '{PROTEIN_COMPLEX}'",
    )
    members = query(database, "SELECT DISTINCT _id, go_id FROM go_cc_all").merge(complexes)
    functional = grouped(members["_id"].map(gene_of_id), members["term"])
    functional |= {name: genes for name, genes in sets.items() if name.startswith(("REACTOME_", "GOBP_", "GOCC_"))}
    return Modules(
        [genes for genes in families.values() if len(genes) > 1],
        {name: genes for name, genes in functional.items() if len(genes) <= MAX_FUNCTIONAL_SIZE},
    )


def read_sources(root: Path) -> tuple[Genes, dict[str, list[str]], Modules]:
    msigdbr, babelgene, database, ontology = (find_package(root, *pinned) for pinned in PACKAGES.items())
    table = human_genes(database)
    gene_of_entrez = table["gene"].set_axis(table["gene_id"].astype(int))
    sets = msigdb_sets(msigdbr, gene_of_entrez)
    orthologs = internal_table(babelgene, "orthologs_df")
    orthologs["gene"] = orthologs["human_entrez"].map(gene_of_entrez)
    human = human_names(database, table)
    synonyms = {"human": human, "mouse": mouse_names(orthologs[orthologs["taxon_id"] == MOUSE], human)}
    for species, taxon in OTHER_SPECIES.items():
        symbols = orthologs.loc[orthologs["taxon_id"] == taxon, "symbol"].dropna()
        synonyms[species] = {"symbols": dict.fromkeys(sorted(symbols), "")}
    cycling = [gene for name in CYCLING_SETS for gene in sets[name]]
    genes = Genes(human["symbols"], cycling=cycling, synonyms=synonyms)
    return genes, sets, make_modules(database, ontology, table["gene"], sets)


def main(root: Path) -> None:
    genes, sets, modules = read_sources(root)
    compendium = make_compendium(pd.read_csv(HERE / "compendium.tsv", sep="\t", dtype=str), sets, genes)
    table = pd.read_csv(HERE / "markers.tsv", sep="\t", dtype=str)
    markers = {side: {name: sets[name] for name in names} for side, names in table.groupby("direction")["msigdb_set"]}
    reference = Reference.build(
        compendium, modules, markers=markers, threshold=THRESHOLD, name="scrobust", version=VERSION, sources=SOURCES
    )
    reference.save(OUTPUT)
    print(reference)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
