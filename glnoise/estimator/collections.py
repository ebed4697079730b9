"""Learns a collection's labels by `auto`, and describes other graphs alike."""

import jax
import jax.numpy as jnp
import numpy as np

from glnoise import runtime, training
from glnoise.data import Collection, Split
from glnoise.errors import UserError
from glnoise.estimator.learning import calibrate, held_out
from glnoise.features.fitted import Fit
from glnoise.features.kernels import graph_views
from glnoise.graph.tiles import Array
from glnoise.methods.base import Params
from glnoise.methods.blocks.networks import rows
from glnoise.methods.collections.auto import predict
from glnoise.methods.ensemble import calibration
from glnoise.problems.candidates import Candidate

Views = tuple[Array, ...]


class CollectionLearner:
    """As `Learner`."""

    def __init__(self, candidate: Candidate, num_classes: int) -> None:
        if candidate.name != "auto":
            raise UserError(f"For whole graphs, only auto can be kept, and not {candidate.name}.")
        self.candidate, self._classes = candidate, num_classes

    def inputs(self, graphs: Collection, fit: Fit) -> Views:
        return graph_views(graphs, self.candidate.settings["depth"], fit)

    def learn(self, views: Views, labels: np.ndarray, seed: int) -> Params:
        method, graph = self.candidate.method(self._classes), rows(jnp.zeros((len(labels), 1)))

        @runtime.jit
        def kernels(views: Views, given: jax.Array) -> Params:
            split = Split(given, given & False, given & False)
            key, known = jax.random.key(seed), jnp.asarray(labels)
            return method.params(
                training.train(key, method, graph, known, split, prepared=views)[1]
            )

        held = held_out(labels, seed)
        opinions = predict(kernels(views, (labels >= 0) & ~held), views)[None]
        calibrated = runtime.jit(calibrate)(graph, opinions, np.where(held, labels, -1))
        return jax.device_get({"params": kernels(views, labels >= 0), "calibration": calibrated})

    @runtime.precision()
    def probabilities(self, learned: Params, views: Views) -> np.ndarray:
        opinions = predict(learned["params"], views)[None]
        return np.exp(calibration.calibrated(learned["calibration"], opinions))
