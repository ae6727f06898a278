"""Whether modules learnt without a study tell its stem lists from its differentiated lists."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ._compendium import Compendium
from ._index import ModuleIndex, Scorer
from ._patterns import Settings, score_modules, stemness_modules

_KINDS = {"all": ["homolog", "gene", "functional"], "homolog": ["homolog", "gene"], "functional": ["functional"]}
_N_SHUFFLES = 20


@dataclass(frozen=True, repr=False)
class CrossValidation:
    """The scores of held-out lists, from :meth:`Reference.cross_validate`."""

    #: The stemness enrichment `se` of each held-out list under each set of `modules`: "all", "homolog" (with single
    #: genes), "functional", and "random", which is "all" with its genes shuffled, once for each `repeat`.
    scores: pd.DataFrame

    def __repr__(self) -> str:
        return f"CrossValidation:\n{self.summary().round(2)}"

    def summary(self) -> pd.DataFrame:
        """For each set of modules, how well it separates the two directions.

        `auroc` and `average_precision` rank single lists by SE, with stem lists as the positives. `si_positive` is the
        share of comparisons with lists in both directions whose SI is above 0.
        """
        from sklearn.metrics import average_precision_score, roc_auc_score

        rows = {}
        for modules, scores in self.scores.groupby("modules", sort=False):
            stem = scores["direction"] == "stem"
            paired = scores.pivot_table("se", ["comparison_id", "repeat"], "direction").dropna()
            rows[modules] = {
                "auroc": roc_auc_score(stem, scores["se"]),
                "average_precision": average_precision_score(stem, scores["se"]),
                "si_positive": (paired["stem"] > paired["differentiated"]).mean(),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("modules")

    def precision_recall(self) -> pd.DataFrame:
        """For each set of `modules`, the `precision` and `recall` of stem lists at every cutoff on SE."""
        from sklearn.metrics import precision_recall_curve

        curves = []
        for modules, scores in self.scores.groupby("modules", sort=False):
            precision, recall, se = precision_recall_curve(scores["direction"] == "stem", scores["se"])
            curves.append(
                pd.DataFrame({"modules": modules, "se": se, "precision": precision[:-1], "recall": recall[:-1]})
            )
        return pd.concat(curves, ignore_index=True)


def cross_validate(
    compendium: Compendium, modules: pd.DataFrame, settings: Settings, n_folds: int, seed: int
) -> CrossValidation:
    """Deal whole studies into folds, and score each fold with modules chosen on the others."""
    rng = np.random.default_rng(seed)
    study, studies = pd.factorize(compendium.table["study"])
    if len(studies) < n_folds:
        raise ValueError(f"`n_folds={n_folds}` needs as many studies, but the compendium has {len(studies)}.")
    fold_of = rng.permutation(len(studies))[study] % n_folds
    rows = []
    for fold in range(n_folds):
        training, held_out = (compendium.subset(compendium.table.index[(fold_of == fold) == out]) for out in (0, 1))
        for name, kinds in _KINDS.items():
            candidates = modules[modules["kind"].isin(kinds)]
            if len(candidates):
                learnt = stemness_modules(score_modules(training, candidates, settings, seed)[0])
                rows += [(*row, fold) for row in _score_lists(held_out, learnt, name, rng)]
    scores = pd.DataFrame(rows, columns=["list_id", "modules", "repeat", "se", "fold"])
    return CrossValidation(scores.join(compendium.table[["study", "comparison_id", "direction"]], on="list_id"))


def _score_lists(
    lists: Compendium, modules: pd.DataFrame, name: str, rng: np.random.Generator
) -> Iterator[tuple[str, str, int, float]]:
    """Each list's id, set of modules, repeat and SE."""
    for list_id, listed, tested in zip(lists.table.index, lists.listed().T, lists.tested().T, strict=True):
        scorer = Scorer.build(ModuleIndex.of(modules, lists.genes), np.flatnonzero(tested))
        genes = np.flatnonzero(listed[tested])[None]
        yield list_id, name, 0, scorer.index(genes, genes[:, :0]).se_up[0]
        if name == "all":
            # Shuffling the list's genes is the same as shuffling the modules'.
            shuffled = np.array([rng.choice(tested.sum(), genes.size, replace=False) for _ in range(_N_SHUFFLES)])
            for repeat, se in enumerate(scorer.index(shuffled, shuffled[:, :0]).se_up):
                yield list_id, "random", repeat, se
