"""A small graph of payments, in which fraud shows in the amounts that a customer receives."""

import numpy as np
import pandas as pd


def payments(size=600):
    rng = np.random.default_rng(0)
    is_fraud, ids = rng.random(size) < 0.15, np.array([f"c{n}" for n in range(size)])
    nodes = pd.DataFrame({"id": ids, "label": np.where(is_fraud, "fraud", "legit")})
    nodes["spend"] = rng.lognormal(5 + 0.5 * is_fraud, 1.5).round(2)
    nodes["city"] = rng.choice(["Oslo", "Rome", "Lima"], size)
    source, target = rng.integers(0, size, (2, 8 * size))
    amounts = rng.lognormal(3 + 2 * is_fraud[target]).round(2)
    return nodes, pd.DataFrame({"source": ids[source], "target": ids[target], "amount": amounts})


def among(nodes, edges):
    return nodes, edges[edges["source"].isin(nodes["id"]) & edges["target"].isin(nodes["id"])]
