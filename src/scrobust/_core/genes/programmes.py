"""Gene programmes that set cells apart without making them another type.

The lists are model-compiled from gene families, under their human symbols. Mouse symbols match in any letter case.
"""

import re
from collections.abc import Iterable

import numpy as np

# Replication and its licensing, nucleotide supply, chromatin, kinetochore and spindle, and their regulators.
_CELL_CYCLE = r"""
    MCM[2-7] MCM10 ORC[16] CDC6 CDC7 CDC45 CDT1 GMNN GINS[1-4] PCNA PCLAF KIAA0101 2810417H13RIK FEN1 LIG1 PRIM1
    POLA[12] POLD[13] POLE2 RFC[2-5] RPA[23] CLSPN TIPIN DTL UHRF1 HELLS UNG CHAF1[AB] ASF1B SLBP NASP DNAJC9 ATAD2
    BRCA[12] EXO1 RAD51 RAD51AP1 FANCI UBE2[CST] RRM[12] TYMS TK1 DUT DHFR DTYMK E2F[178] MYBL2 FOXM1 MXD3 CCN[AB][12]
    CCNE[12] CCNF CDK1 CDKN3 CDKN2C CKS1B CKS2 CDC20 CDC25[BC] CDCA[2-8] PLK[14] AURK[AB] BUB1B? BUB3 MAD2L1 TTK NEK2
    MELK PBK PKMYT1 MKI67 TOP2A BIRC5 INCENP TPX2 NUSAP1 PRC1 ASPM ANLN ECT2 RACGAP1 CEP55 CIT DLGAP5 HMMR TACC3 GTSE1
    TROAP PTTG1 ESPL1 SGOL?[12]A? CENP[AEFHKMNUW] HJURP MIS18BP1 NDC80 NUF2 SPC2[45] KNL1 CASC5 KNSTRN ZWINT SKA[1-3]
    SPAG5 CKAP2L? CKAP5 KIF(11|14|15|18[AB]|20[AB]|22|23|2C|4A?|C1) SMC[24] NCAP(D2|G2?|H) ESCO2 FBXO5 DEPDC1[AB]?
    ARHGAP11A PIMREG FAM64A FAM111[AB] SHCBP1 DIAPH3 KPNA2 ARL6IP1 LOCKD LMNB1 TMPO STMN1 TUBA1B TUBB TUBB5 TUBB4B
    HMGB[123] HMGN2 DEK RANBP1 H2AF[VXZ] H2A[XZ][12]? HIST[12]H\w+ H1-[1-5] H1F[1-5] H2[AB]C\d+ H[34]C\d+
"""
# Immediate early and heat-shock genes, which rise within minutes of warm dissociation.
_STRESS = r"""
    FOS FOSB JUN JUNB JUND EGR[123] ATF3 IER[235] DUSP[12] ZFP36 BTG2 NR4A[123] KLF[46] CYR61 CCN1 SOCS3 NFKBI[AZ]
    CEBP[BD] PPP1R15A GADD45[BG] RHOB UBC MT[12][AEGX]? HSPA1[AB] HSPA[68] HSPB1 HSPH1 HSPD1 HSPE1 HSP90A[AB]1
    DNAJ[AB]1 DNAJB4 BAG3
"""
_GENES = {
    # A cell with a torn membrane keeps its mitochondria and its nucleus.
    "damaged cells": r"MT-\w+ MTRNR2L\d+ MALAT1 NEAT1",
    "cell cycle": _CELL_CYCLE,
    # Heavy-chain classes and the gamma-delta chains are left out, as they do mark types.
    "receptor genes": r"IG[HKL]V[\dIV][\w-]* IG[HKL]J\d+ IGKC IGLC\d IGLL5 TR[AB]V\d[\w-]* TR[AB]J\d[\w-]* TRBC[12]",
    "stress genes": _STRESS,
    "sex genes": "XIST TSIX RPS4Y[12] DDX3Y EIF1AY EIF2S3Y KDM5D UTY USP9Y ZFY NLGN4Y TMSB4Y PRKY TXLNGY TTTY1[45]",
}
PROGRAMMES = tuple(_GENES)
DOUBLETS = "doublets"
#: What makes a cluster technical.
CAUSES = (*PROGRAMMES, DOUBLETS)
# R's `make.names` writes MT-CO1 as MT.CO1.
_PATTERN = re.compile(
    "|".join(f"(?P<p{number}>{'|'.join(genes.split())})" for number, genes in enumerate(_GENES.values()))
)


def programme_of(symbols: Iterable[str]) -> np.ndarray:
    """For each gene, its place in `PROGRAMMES`, or -1."""
    matches = (_PATTERN.fullmatch(symbol.upper().replace(".", "-")) for symbol in symbols)
    return np.array([-1 if match is None else int(str(match.lastgroup)[1:]) for match in matches], int)
