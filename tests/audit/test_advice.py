import numpy as np
import pandas as pd
import pytest

from glnoise.audit import Costs, advice
from glnoise.benchmarks import advice as trials
from glnoise.errors import UserError


def test_a_known_curve_is_recovered():
    share, signal = advice._POINTS.T
    errors = 0.1 + 0.05 * (share * signal**3) ** -0.6
    np.testing.assert_allclose(np.ravel(advice._fit(errors[None])), [0.05, 0.6, 3])


def test_the_advice_follows_the_costs(corrupt):
    curve = advice.Curve(corrupt(0.3))
    cheap_checks, cheap_labels = (curve.advise(Costs(*x, 300), 300) for x in [(2, 100), (300, 1)])
    assert (cheap_checks.choice, cheap_checks.checks, cheap_checks.new_labels) == ("clean", 150, 3)
    assert cheap_checks.errors == pytest.approx(150, rel=0.1)
    assert cheap_labels.choice == "label" and cheap_labels.difference.value < 0
    # The curve's form is uncertain too, by more than a factor of two.
    assert cheap_checks.cleaning.high > 2 * cheap_checks.cleaning.value
    between = {curve.advise(Costs(x, 1, 300), 300).choice for x in np.geomspace(2, 30, 12)}
    assert "cannot tell" in between


@pytest.mark.parametrize("costs", [(0, 1), (1, np.nan), (1, 1, -5), (2, 3, 1)])
def test_costs_are_checked(costs):
    with pytest.raises(UserError):
        Costs(*costs)


def test_trials_score_only_the_cases_that_differ():
    rows = pd.DataFrame({"run": [0, 1, 2, 3] * 2, "budget": [1] * 4 + [2] * 4, "label": 0.0})
    rows["clean"] = [0.02, 0.021, 0.019, 0.02, 0.02, -0.02, 0.01, -0.01]
    rows["choice"] = ["clean", "clean", "label", "cannot tell"] * 2
    rows["difference"] = [1, 1, -1, 1] * 2
    rows = rows.assign(dataset="d", noise="n", rate=0, share=0, label_cost=1, low=0, high=1)
    found = trials.summarise(rows).loc["all"]
    assert found[["cases", "right", "wrong", "leans right"]].tolist() == [1, 50, 25, 75]
