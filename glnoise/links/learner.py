"""What the rounds ask of a link predictor, and how one is trained in the common epoch loop."""

import abc
import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from glnoise import runtime
from glnoise.graph.tiles import Array
from glnoise.links.metrics import auc, average_precision
from glnoise.links.pairs import Edges
from glnoise.links.views import Views
from glnoise.methods.base import Checkpoint, Task, Terms
from glnoise.methods.supervised import Descent, Params, Training, minimise
from glnoise.models import Model
from glnoise.training import fit
from glnoise.training.selection import Scores

Jit = Callable[..., Callable[..., Any]]


class Fitted(NamedTuple):
    """A trained model, and the graph that it was trained on.

    Attributes:
      inputs: What `Learner.inputs` returned.
      edges: The training edges and pseudo-links.
      checkpoint: The selected epoch. Its state is the parameters.
      truncated: The share of training subgraphs that were cut short, if the model uses any.
    """

    inputs: Any
    edges: Edges
    checkpoint: Checkpoint
    truncated: float | None = None


class Learner(abc.ABC):
    """A model, its training and their compiled programs. Its methods are called on the host.

    They depend on their arguments alone, and none is given a test edge to learn from.
    """

    def __init__(self, model: Any, training: Training, jit: Jit = runtime.jit) -> None:
        self.model, self.training = model, training
        self.metrics = jit(lambda logits: (auc(*logits), average_precision(*logits)))

    @abc.abstractmethod
    def inputs(self, key: Array, features: Any, edges: Edges) -> Any:
        """What stays fixed over the rounds of a run."""

    @abc.abstractmethod
    def fit(self, key: Array, inputs: Any, edges: Edges, validation: np.ndarray) -> Fitted:
        """Trains on `edges`, and selects the epoch on the `validation` pairs."""

    @abc.abstractmethod
    def logits(self, key: Array, fitted: Fitted, pairs: np.ndarray, views: Views) -> np.ndarray:
        """`[views, ...]`, the logits of `[..., 2]` pairs."""

    @abc.abstractmethod
    def propose(
        self, key: Array, fitted: Fitted, views: Views, count: int, at_random: bool
    ) -> np.ndarray:
        """At most `count` new pseudo-links."""

    @abc.abstractmethod
    def parameter_shapes(self, num_features: int) -> Params:
        """The parameters, without their values."""

    @abc.abstractmethod
    def working_bytes(self, num_nodes: int, capacity: int) -> int:
        """Roughly what training on `capacity` edges holds, the parameters aside."""


class LinkModel(Model):
    """A model that gives a pair of nodes one logit, so its `num_classes` is 1."""

    def learner(self, training: Training, jit: Jit = runtime.jit) -> Learner:
        raise NotImplementedError


def descend_and_select(
    key: Array,
    training: Training,
    *,
    init: Callable[[Array], Params],
    batches: Callable[[Array], tuple[Array, Any]],
    loss: Callable[[Array, Params, Any, Array], Array],
    validate: Callable[[Params], Array],
    every: int = 1,
) -> Checkpoint:
    """Trains in the common loop, and keeps the parameters of the best validation AUC.

    Args:
      key: Decides the initialisation and every step's randomness.
      training: The optimiser and the schedule, in epochs.
      init: `(key) -> params`.
      batches: `(key) -> (count, plan)`, the steps of one epoch.
      loss: `(key, params, plan, step) -> scalar`.
      validate: `(params) -> [2, n]`, the logits of the validation edges and non-edges.
      every: Validate after so many epochs, and after the last.
    """
    spans = {name: math.ceil(getattr(training, name) / every) for name in ("epochs", "patience")}
    method = minimise(
        dataclasses.replace(training, **spans),
        lambda key, _: init(key),
        lambda key, params, task, step: {"links": loss(key, params, task.memory, step)},
        lambda params, _: validate(params),
    )

    def span(key: Array, state: Descent, task: Task, number: Array) -> tuple[Descent, Terms]:
        def epoch(index: Array, carry: tuple[Descent, Array]) -> tuple[Descent, Array]:
            plan_key, step_key = jax.random.split(jax.random.fold_in(key, index))
            count, plan = batches(plan_key)

            def step(nth: Array, carry: tuple[Descent, Array]) -> tuple[Descent, Array]:
                own_key = jax.random.fold_in(step_key, nth)
                state, terms = method.step(own_key, carry[0], task._replace(memory=plan), nth)
                return state, carry[1] + terms["links"]

            return jax.lax.fori_loop(0, count, step, carry)

        # The loop steps once more after its last validation. That span is empty here.
        length = jnp.clip(training.epochs - number * every, 0, every)
        state, total = jax.lax.fori_loop(0, length, epoch, (state, jnp.float32(0)))
        return state, {"links": total}

    no_nodes = jnp.zeros(0, bool)
    task = Task(None, no_nodes, no_nodes, no_nodes)
    best = fit(key, method._replace(step=span), task, no_nodes, _judge)
    return best._replace(
        state=best.state.params,
        epoch=jnp.minimum((best.epoch + 1) * every, training.epochs) - 1,
        epochs_run=jnp.minimum(best.epochs_run * every, training.epochs),
    )


def _judge(logits: Array, _: Array, penalty: Array) -> Scores:
    [[edges, non_edges]] = logits
    loss = (jax.nn.softplus(-edges).mean() + jax.nn.softplus(non_edges).mean()) / 2
    area = auc(edges, non_edges)[None]
    return Scores(area, (loss + penalty)[None], area)
