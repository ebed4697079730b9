"""Methods that descend a loss with Adam, and the commonest of them: a model and a per-node loss."""

import dataclasses
import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jraph import GraphsTuple

from glnoise.errors import UserError
from glnoise.graph import Scalar
from glnoise.limits import Limit, Positive, Range, Weight
from glnoise.losses import CrossEntropy, Loss
from glnoise.methods.base import Array, Method, Minibatches, Params, Schedule, Task, Terms
from glnoise.models import Model
from glnoise.models.adapter import any_model

# (key, params, task, epoch), and with minibatches the batch -> named losses
Objective = Callable[..., Terms]


def _is_pattern(text: str) -> bool:
    try:
        return bool(re.compile(text))
    except re.error:
        return False


@dataclasses.dataclass(frozen=True)
class Training(Schedule):
    """Adam with coupled L2, as in PyTorch, on a schedule.

    Attributes:
      lr: The learning rate.
      weight_decay: λ in the penalty (λ/2)‖W‖².
      decay_on: A regular expression. It is searched for in each parameter's path, such as
        `layer0/kernel`, and the parameters that match are penalised. By default, all.
    """

    lr: Annotated[Positive, Range(1e-3, 1e-1, log=True)] = 0.01
    weight_decay: Annotated[Weight, Range(1e-5, 1e-1, log=True)] = 5e-4
    decay_on: Annotated[str, Limit("a regular expression", _is_pattern)] = ""

    def decayed(self, params: Params) -> Params:
        """For each parameter, whether it is penalised."""

        def matches(path: jax.tree_util.KeyPath, _: Array) -> bool:
            name = jax.tree_util.keystr(path, simple=True, separator="/")
            return bool(re.search(self.decay_on, name))

        mask = jax.tree.map_with_path(matches, params)
        if not any(jax.tree.leaves(mask)):
            raise UserError(f"decay_on={self.decay_on!r} matches no parameter of the model.")
        return mask

    def optimiser(self) -> optax.GradientTransformation:
        decay = optax.add_decayed_weights(self.weight_decay, self.decayed)
        return optax.chain(decay, optax.adam(self.lr))

    def penalty(self, params: Params) -> Scalar:
        pairs = zip(jax.tree.leaves(params), jax.tree.leaves(self.decayed(params)), strict=True)
        return self.weight_decay / 2 * sum(jnp.square(leaf).sum() for leaf, on in pairs if on)


class TrainState(NamedTuple):
    """The state of a method that descends a loss."""

    params: Params
    opt_state: optax.OptState


def minimise(
    training: Training,
    init_params: Callable[[Array, Task], Params],
    terms: Objective,
    logits: Callable[[Params, Task], Array],
    batches: Minibatches | None = None,
) -> Method:
    """Trains any parameters, such as those of several networks, on the sum of `terms`."""
    optimiser = training.optimiser()

    def init(key: Array, task: Task) -> TrainState:
        params = init_params(key, task)
        return TrainState(params, optimiser.init(params))

    def step(key: Array, state: TrainState, task: Task, *when: object) -> tuple[TrainState, Terms]:
        def total(params: Params) -> tuple[Scalar, Terms]:
            named = terms(key, params, task, *when)
            return sum(named.values()), named

        gradients, named = jax.grad(total, has_aux=True)(state.params)
        updates, moments = optimiser.update(gradients, state.opt_state, state.params)
        return TrainState(optax.apply_updates(state.params, updates), moments), named

    def predict(state: TrainState, task: Task) -> Array:
        return logits(state.params, task)

    def penalty(state: TrainState) -> Scalar:
        return training.penalty(state.params)

    return Method(init, step, predict, training, penalty, batches=batches)


@any_model
def descend(
    model: Model, training: Training, terms: Objective, batches: Minibatches | None = None
) -> Method:
    """Trains `model` on the sum of `terms(key, params, task, epoch)`, a dict of named losses."""
    return minimise(
        training,
        lambda key, task: model.init(key, task.graph),
        terms,
        lambda params, task: model.apply(params, task.graph),
        batches,
    )


def with_dropout(model: Model, key: Array, params: Params, graph: GraphsTuple) -> Any:
    """The model's output in a training pass."""
    return model.apply(params, graph, train=True, rngs={"dropout": key})


@any_model
def supervised(model: Model, training: Training, loss: Loss | None = None) -> Method:
    """Trains `model` on the mean of `loss` (cross entropy by default) over the training nodes.

      L = ⟨loss(z, y)⟩

    Shapes: logits `[N, C]`.
    """
    per_node = loss or CrossEntropy()

    def terms(key: Array, params: Params, task: Task, epoch: Array) -> Terms:
        logits = with_dropout(model, key, params, task.graph)
        losses = per_node.of(logits, task.labels)
        return {"supervised": task.mean(losses, model.num_classes)}

    return descend(model, training, terms)._replace(reach=model.reach)
