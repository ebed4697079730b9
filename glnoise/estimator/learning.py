"""Learns from most labels, chooses and calibrates on the rest, and then learns from all."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jraph import GraphsTuple

from glnoise import methods, runtime, training
from glnoise.data import Dataset, Split
from glnoise.errors import UserError
from glnoise.features.encodings import encoded
from glnoise.features.fitted import Fit
from glnoise.losses import Loss
from glnoise.methods.base import Params
from glnoise.methods.ensemble import calibration
from glnoise.methods.ensemble.auto import predict as predict_each
from glnoise.methods.ensemble.described import Described, describe
from glnoise.problems.candidates import Candidate
from glnoise.training import selection
from glnoise.training.loop import non_finite

_VALIDATION_SHARE = 0.2
# Where noise cannot be told from the model's own errors, this errs towards doubt.
_MISFIT = 0.15
Inputs = tuple[GraphsTuple, Described | None]


class Learner:
    """A method whose parameters apply to any graph: `auto`, or a model with a loss."""

    def __init__(self, candidate: Candidate, num_classes: int) -> None:
        recipe = candidate.entry.recipe
        self._is_auto, loss = recipe.build is methods.auto, recipe.forwards_to
        if not (self._is_auto or (isinstance(loss, type) and issubclass(loss, Loss))):
            raise UserError(
                f"{candidate.name} cannot be kept to predict for new nodes. Choose auto, a model"
                " such as gcn, or a model with a loss, such as gce:gcn."
            )
        self.candidate, self._classes = candidate, num_classes
        self._probabilities = runtime.jit(self._calibrated)

    def __reduce__(self) -> tuple:
        # So that joblib can send it to another process, which a jitted closure does not allow.
        return Learner, (self.candidate, self._classes)

    def inputs(self, dataset: Dataset, fit: Fit, known: np.ndarray | None = None) -> Inputs:
        """All that is made on the host. `fit` and `known` are those of `Bank`."""
        settings = self.candidate.settings
        graph = encoded(dataset, settings["features"], fit).prepare()
        return graph, describe(graph, settings["views"], fit, known) if self._is_auto else None

    def learn(self, inputs: Inputs, labels: np.ndarray, seed: int) -> Params:
        """The parameters, and their calibration."""
        given, held = jnp.asarray(labels >= 0), jnp.asarray(held_out(labels, seed))
        nobody = jnp.zeros_like(given)
        key, inputs = jax.random.key(seed), jax.device_put(inputs)
        split = Split(given & ~held, held, nobody)
        params, epoch = self._train(self.candidate, key, inputs, labels, split)
        calibrated = runtime.jit(self._calibrate)(params, inputs, np.where(held, labels, -1))
        as_long = self.candidate.override({"epochs": epoch + 1, "patience": 0})
        everyone = Split(given, nobody, nobody)
        if self._is_auto:
            # With no label left to weigh them by, the members keep the weights that they earned.
            params |= self._train(as_long, key, inputs, labels, everyone, parts=["members"])[0]
        else:
            params, _ = self._train(as_long, key, inputs, labels, everyone)
        return jax.device_get({"params": params, "calibration": calibrated})

    def probabilities(self, learned: Params, inputs: Inputs) -> np.ndarray:
        """`[N, C]`."""
        return np.array(self._probabilities(learned, inputs))

    def _train(
        self,
        candidate: Candidate,
        key: jax.Array,
        inputs: Inputs,
        labels: np.ndarray,
        split: Split,
        parts: Sequence[str] = ("members", "mix"),
    ) -> tuple[Params, int]:
        """The parameters and the network's best epoch. Of `auto`, only the `parts` are compiled."""
        method = candidate.method(self._classes)

        def run(key: jax.Array, inputs: Inputs, labels: jax.Array, split: Split) -> tuple:
            _, best = training.train(key, method, inputs[0], labels, split, prepared=inputs[1])
            params = method.params(best)
            if not self._is_auto:
                return params, best.epoch, best.failure
            params, epoch = {x: params[x] for x in parts}, params["members"].get("epoch", 0)
            return params, epoch, non_finite(params, "is not finite", epoch)

        params, epoch, failure = runtime.jit(run)(key, inputs, labels, split)
        if failure.happened:
            raise UserError(f"Training {candidate.name} failed: {failure.describe()}")
        return params, int(epoch)

    def _opinions(self, params: Params, inputs: Inputs) -> jax.Array:
        (graph, described), model = inputs, self.candidate.model(self._classes)
        assert model is not None
        if described is not None:
            return predict_each(params, model, graph, described)
        return jnp.asarray(model.apply(params, graph))[None]

    def _calibrate(self, params: Params, inputs: Inputs, held: jax.Array) -> Params:
        return calibrate(inputs[0], self._opinions(params, inputs), held)

    def _calibrated(self, learned: Params, inputs: Inputs) -> jax.Array:
        opinions = self._opinions(learned["params"], inputs)
        return jnp.exp(calibration.calibrated(learned["calibration"], opinions))


def calibrate(graph: GraphsTuple, opinions: jax.Array, held: jax.Array) -> Params:
    """Of `[members, N, C]` logits, on the labels that were `held` out."""
    validate, nobody = functools.partial(selection.score, held), jnp.zeros(len(held), bool)
    task: methods.Task = methods.Task(graph, held, nobody, held >= 0, validate=validate)
    return calibration.calibrate(task, opinions, _MISFIT)


def held_out(labels: np.ndarray, seed: int) -> np.ndarray:
    """`bool[N]`: a fifth of each class, to the nearest label."""
    held, order = np.zeros(len(labels), bool), np.random.default_rng(seed).permutation(len(labels))
    for label in np.unique(labels[labels >= 0]):
        members = order[labels[order] == label]
        held[members[: round(_VALIDATION_SHARE * len(members))]] = True
    if not held.any():
        raise UserError("There are too few labels to hold any out: no class has three.")
    return held
