"""Trains a method once for each fold of the labels, which that run never sees."""

from typing import NamedTuple

import jax
import numpy as np
from jraph import GraphsTuple

from glnoise import runtime, training
from glnoise.audit.copies import Copies
from glnoise.data import Split
from glnoise.errors import UserError
from glnoise.methods import Method

FOLDS = 5


class Folded(NamedTuple):
    """Each fold's `[N, C]` probabilities and `[N]` masks, stacked. Its tests are what it hid."""

    probabilities: np.ndarray
    splits: Split

    @property
    def unseen(self) -> np.ndarray:
        """`[N, C]`: from the fold that hid a node's label, or from all if it has none."""
        is_blind = ~(self.splits.train | self.splits.validation)
        return np.einsum("kn,knc->nc", is_blind / is_blind.sum(axis=0), self.probabilities)


class Folds:
    """A method on a graph, compiled once for any labels. One in `every` of them validates."""

    def __init__(self, method: Method, graph: GraphsTuple, every: int, copies: Copies) -> None:
        def run(
            key: jax.Array, split: Split, labels: jax.Array, graph: GraphsTuple, prepared: object
        ) -> tuple:
            logits, checkpoint = training.train(
                key, method, graph, labels, split, prepared=prepared
            )
            return jax.nn.softmax(logits), checkpoint.diverged

        self._run = runtime.jit(run)
        self._shared = jax.device_put((graph, method.prepare(graph) if method.prepare else None))
        self._every, self._first = every, copies.first

    def __call__(self, labels: np.ndarray, seed: int) -> Folded:
        # Not stratified, so that no label has a say in who shares its fold.
        is_given, places = labels >= 0, np.zeros(len(labels), int)
        originals, numbers = np.unique(self._first[is_given], return_inverse=True)
        places[is_given] = np.random.default_rng(seed).permutation(len(originals))[numbers]
        hidden = is_given & (places % FOLDS == np.arange(FOLDS)[:, None])
        validates = places // FOLDS % self._every == 0
        splits = Split(is_given & ~hidden & ~validates, is_given & ~hidden & validates, hidden)
        keys = jax.random.split(jax.random.key(seed), FOLDS)
        runs = [
            self._run(key, Split(*masks), labels, *self._shared)
            for key, *masks in zip(keys, *splits, strict=True)
        ]
        if any(diverged for _, diverged in runs):
            raise UserError("Training diverged. Scale the features to about one.")
        return Folded(np.stack([probabilities for probabilities, _ in runs]), splits)
