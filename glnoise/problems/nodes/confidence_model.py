"""The classifier whose doubts decide confidence noise."""

import jax
import numpy as np
from jraph import GraphsTuple

from glnoise import methods, models, runtime, training
from glnoise.data import Dataset, splits
from glnoise.problems.grid import key_for


def probabilities(seed: np.uint32, graph: GraphsTuple, dataset: Dataset) -> np.ndarray:
    """`[N, C]` predictions of a GraphSAGE trained on a fifth of the true labels."""

    @runtime.jit
    def run(seed: jax.Array, graph: GraphsTuple, labels: jax.Array) -> jax.Array:
        split_key, train_key = jax.random.split(key_for(seed))
        split = splits.by_fraction(split_key, labels, 0.2, 0.2)
        method = methods.supervised(models.SAGE(dataset.num_classes), methods.Training())
        return jax.nn.softmax(training.train(train_key, method, graph, labels, split).logits)

    with runtime.on_host():
        return np.asarray(run(seed, graph, dataset.labels))
