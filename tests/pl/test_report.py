import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import scrobust as sr
from scrobust.pl._report import boundaries, page
from simulate import as_adata, types


def written(adata, folder):
    sr.pl.report(adata, folder / "report.html")
    return re.sub(r"base64,[^\"]*", "", (folder / "report.html").read_text(encoding="utf-8"))


def test_an_audit_has_every_part_in_the_users_names_and_changes_nothing(tmp_path):
    adata = as_adata(*types())
    adata.X, adata.obsm["X_umap"] = np.log1p(abs(adata.X)), adata.X[:, :2]
    adata.obs["donor"] = ["ann", "bob"] * 95
    adata.obs["type"] = adata.obs["type"].cat.rename_categories(["</script><b id=x>", "$T_{reg$ 制御性", "B"])
    sr.tl.robustness(adata, "type", sample_key="donor")
    before, text = adata.copy(), written(adata, tmp_path)
    assert "<b id=x>" not in text
    for part in "3 of 3 groups are discrete", "制御性", "gene0", "bob", "45 cells", "On the map", "Dot plot":
        assert part in text
    assert set(re.findall(r'href="#(\w+)"', text)) <= set(re.findall(r'id="(\w+)"', text))
    assert not re.search(r'(src|href)="(?!data:|#)', text)
    pd.testing.assert_frame_equal(adata.obs, before.obs)
    assert list(adata.uns) == list(before.uns)
    assert not plt.get_fignums()


def test_parts_with_no_data_are_left_out(scored, tmp_path):
    scored.X = None
    del scored.obsm["X_pca"]
    text = written(scored, tmp_path)
    assert text.count("The dip is") == 3
    assert not [part for part in ("On the map", "Dot plot", "Stemness", "on the left", "each sample") if part in text]


def test_boundaries_beyond_the_limit_are_given_in_words(scored, tmp_path, monkeypatch):
    monkeypatch.setattr(boundaries, "_MOST_PICTURES", 2)
    text = written(scored, tmp_path)
    assert (text.count("on the left"), text.count("The dip is")) == (2, 3)


def test_a_failure_keeps_the_old_file(scored, tmp_path, monkeypatch):
    (tmp_path / "report.html").write_text("old")
    monkeypatch.setattr(page, "draw_maps", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        written(scored, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
