"""Gradient boosting on oblivious trees, in which all nodes of a level ask the same question."""

import jax
import jax.numpy as jnp
import numpy as np

from glnoise.methods.base import Array, Params

_ROUNDS, _DEPTH, _RATE = 96, 3, 0.15
# The members are the sums of so many trees. Few suit noisy labels.
_STAGES = np.array([12, 36, _ROUNDS])
# On normal scores, so that a split can also cut off a few percent of the nodes.
_THRESHOLDS = np.array([-1.7, -1.1, -0.55, 0.001, 0.55, 1.1, 1.7], np.float32)
_SAMPLE, _COLUMN_SHARE = 512, 0.3
# Each leaf is shrunk as if it held so many more labels.
_SHRINKAGE = 8


def learn(key: Array, table: Array, labels: Array, weights: Array, prior: Array) -> Params:
    """Each tree descends the cross entropy of a sample of the labels, drawn by their `weights`."""
    table, labels = jnp.asarray(table), jnp.asarray(labels)
    count, width = (weights > 0).sum(), table.shape[1]

    def grow(logits: Array, key: Array) -> tuple[Array, Params]:
        row_key, column_key = jax.random.split(key)
        ids = jax.random.choice(row_key, len(table), (_SAMPLE,), p=weights / weights.sum())
        above = (table[ids, :, None] > _THRESHOLDS).reshape(_SAMPLE, -1).astype(jnp.float32)
        residuals = jax.nn.one_hot(labels[ids], len(prior)) - jax.nn.softmax(logits[ids])
        counted = jnp.column_stack([residuals, jnp.ones(_SAMPLE)])
        shrinkage = _SHRINKAGE * jnp.maximum(_SAMPLE / count, 1) ** 0.5

        def gain(sums: Array) -> Array:
            return (jnp.square(sums[:, :-1]).sum(axis=1) / (sums[:, -1] + shrinkage)).sum(axis=0)

        leaves, questions = jnp.ones((1, _SAMPLE)), []
        for draws in jax.random.uniform(column_key, (_DEPTH, width)):
            by_leaf = leaves[:, None] * counted.T
            upper = by_leaf @ above
            gains = gain(upper) + gain(by_leaf.sum(axis=2, keepdims=True) - upper)
            # The draws also part ties, which rounding would otherwise decide.
            is_offered = draws <= jnp.maximum(_COLUMN_SHARE, draws.min())
            factors = jnp.repeat(is_offered * (1 - draws / 100), len(_THRESHOLDS))
            questions.append(jnp.argmax(gains * factors))
            answers = above[:, questions[-1]]
            leaves = jnp.concatenate([leaves * (1 - answers), leaves * answers])
        columns, places = jnp.divmod(jnp.stack(questions), len(_THRESHOLDS))
        means = leaves @ residuals / (leaves.sum(axis=1, keepdims=True) + shrinkage)
        tree = {"columns": columns, "thresholds": jnp.asarray(_THRESHOLDS)[places]}
        tree["values"] = _RATE * min(len(prior), 8) * means
        return logits + _output(tree, table), tree

    start = jnp.broadcast_to(jnp.log(prior), (len(table), len(prior)))
    return jax.lax.scan(grow, start, jax.random.split(key, _ROUNDS))[1]


def predict(trees: Params, table: Array, prior: Array) -> Array:
    """`[members, N, C]` log-probabilities."""
    table = jnp.asarray(table)

    def add(logits: Array, numbered: tuple[Array, Params]) -> tuple[Array, None]:
        number, tree = numbered
        return logits + (number < _STAGES)[:, None, None] * _output(tree, table), None

    start = jnp.broadcast_to(jnp.log(prior), (len(_STAGES), len(table), len(prior)))
    return jax.nn.log_softmax(jax.lax.scan(add, start, (jnp.arange(_ROUNDS), trees))[0])


def _output(tree: Params, table: Array) -> Array:
    answers = table[:, tree["columns"]] > tree["thresholds"]
    return tree["values"][(answers * 2 ** np.arange(_DEPTH)).sum(axis=1)]
