"""Fit `stability`, and measure how well it tells Leiden clusters that are whole published types from fragments.

python benchmarks/stability.py FOLDER      (see `labelled.py`; files of up to 20,000 cells)
"""

import sys
from pathlib import Path

import numpy as np
from labelled import read, study
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from scrobust._core.evidence.stability import features, stability
from scrobust._core.labels.cells import leading_components
from scrobust._core.labels.neighbourhood import Neighbourhood
from scrobust._core.labels.search import Search
from scrobust._core.settings import Settings

WHOLE, FRAGMENT = 0.8, 0.6  # shares of a published type


def main(folder: Path) -> None:
    measured, shipped, shares, studies = [], [], [], []
    for name, data in read(folder).items():
        if data.truth.max() == 0 or len(data.truth) > 20_000:
            continue
        search = Search.of(leading_components(data.points, 0), Settings(n_jobs=-1))
        truth = search.data.from_rows(data.truth)
        for labels in (data.leiden[resolution] for resolution in (0.5, 1.0, 2.0) if data.leiden[resolution].max() > 0):
            found = Neighbourhood(search.rule, search.rule.clusters(search.data.from_rows(labels)))
            counts = [np.bincount(truth[cluster.cells]) for cluster in found.clusters.values()]
            shares += [count.max() / np.bincount(truth)[count.argmax()] for count in counts]
            measured.append(features(search, found))
            shipped.append(stability(search, found))
            studies += [study(name)] * len(counts)
    clear = (np.array(shares) >= WHOLE) | (np.array(shares) <= FRAGMENT)
    x, y, value = np.concatenate(measured)[clear], np.array(shares)[clear] >= WHOLE, np.concatenate(shipped)[clear]
    model, groups = LogisticRegression().fit(x, y), np.array(studies)[clear]
    left_out = cross_val_predict(model, x, y, groups=groups, cv=LeaveOneGroupOut(), method="predict_proba")[:, 1]
    print(f"{len(y)} clusters; fitted weights {model.coef_[0].round(2)}, intercept {model.intercept_[0]:.2f}")
    print(f"AUROC as shipped {roc_auc_score(y, value):.3f}; fitted without each study {roc_auc_score(y, left_out):.3f}")
    for low, high in (0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1.01):
        print(f"stability from {low}: {y[(low <= value) & (value < high)].mean():.0%} are whole types")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
