import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from glnoise.methods.pseudo.criteria import CRITERIA


@pytest.mark.parametrize("seed", range(3))
def test_the_criteria_equal_their_formulas(seed):
    rng = np.random.default_rng(seed)
    views, candidates = rng.normal(size=(3, 40, 4)).astype(np.float32), rng.random(40) < 0.7
    p, of_mean = special.softmax(views, axis=2), special.softmax(views.mean(axis=0), axis=1)
    by_class = pd.Series(-of_mean.max(axis=1)).where(candidates).groupby(of_mean.argmax(axis=1))
    expected = {
        "confidence": -of_mean.max(axis=1),
        "quota": (by_class.rank() - 0.5) / by_class.transform("count"),
        "entropy": stats.entropy(p.mean(axis=0), axis=1),
        "disagreement": stats.entropy(p, p.mean(axis=0), axis=2).mean(axis=0),
    }
    for name, criterion in CRITERIA.items():
        found = criterion(views, candidates)[candidates]
        np.testing.assert_allclose(found, expected[name][candidates], atol=1e-5, err_msg=name)
