"""Accuracy on parts of the graph: by how wrong labels reach a node, and by its degree."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.data.splits import Split
from glnoise.graph import full_hop

DIAGNOSTICS = ("aclt", "ailt", "ailmt", "aucs", "auu", "auis")


def diagnose(
    graph: GraphsTuple, predictions: jax.Array, truth: jax.Array, given: jax.Array, split: Split
) -> dict[str, jax.Array]:
    """NoisyGL's accuracies on six sets of nodes, or NaN where a set is empty.

    Returns:
      `aclt` and `ailt` on the correctly and the incorrectly labelled training nodes; `ailmt` on the
      latter, but against their wrong labels; and `aucs`, `auu` and `auis` on the test nodes that
      have a correctly labelled neighbour, no labelled one, and an incorrectly labelled one.
    """
    right, wrong = split.train & (given == truth), split.train & (given != truth)
    has_neighbour = full_hop(graph).sum(jnp.stack([right, wrong], axis=1).astype(jnp.float32)) > 0
    tests = has_neighbour[:, 0], ~has_neighbour.any(axis=1), has_neighbour[:, 1]
    shares = [
        *on_training_nodes(predictions, truth, given, split.train).values(),
        *(_share(predictions == truth, split.test & among) for among in tests),
    ]
    return dict(zip(DIAGNOSTICS, shares, strict=True))


def on_training_nodes(
    predictions: jax.Array, truth: jax.Array, given: jax.Array, train: jax.Array
) -> dict[str, jax.Array]:
    """Accuracy on the rightly and the wrongly labelled, and the share of wrong labels predicted."""
    right, wrong = train & (given == truth), train & (given != truth) & (truth >= 0)
    return {
        "accuracy_on_right": _share(predictions == truth, right),
        "accuracy_on_wrong": _share(predictions == truth, wrong),
        "memorised": _share(predictions == given, wrong),
    }


def _share(hits: jax.Array, among: jax.Array) -> jax.Array:
    return (hits & among).sum() / among.sum()


def by_degree(
    graph: GraphsTuple, is_correct: jax.Array, among: jax.Array, edges: Sequence[int]
) -> dict[str, jax.Array]:
    """Counts `nodes_from_d` and `right_from_d`, in buckets that start at 0 and at `edges`."""
    buckets = jnp.searchsorted(jnp.array(edges), full_hop(graph).degrees, side="right")
    counts: dict[str, jax.Array] = {}
    for index, start in enumerate([0, *edges]):
        own = among & (buckets == index)
        counts |= {
            f"nodes_from_{start}": own.sum(),
            f"right_from_{start}": (own & is_correct).sum(),
        }
    return counts
