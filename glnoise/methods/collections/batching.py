"""Makes a method for node labels one for whole graphs, which steps on minibatches of them."""

import dataclasses
import functools
import math

import jax
import jax.numpy as jnp

from glnoise.graph.packing import with_packed, with_reference
from glnoise.graph.tiles import take
from glnoise.methods.base import Array, Checkpoint, Method, Minibatches, State, Task, Terms
from glnoise.methods.recipes import Recipe
from glnoise.methods.supervised import Training
from glnoise.models import Model
from glnoise.models.pooled import Pooled, Pooling


def for_graphs(recipe: Recipe, batch: int, pooling: Pooling) -> Recipe:
    """The recipe with a pooling head on its model, and in batches unless it draws its own."""
    if recipe.model is None:
        return recipe

    @functools.wraps(recipe.build)
    def build(model: Model, training: Training, **own: object) -> Method:
        method = recipe.build(Pooled(model.num_classes, model, pooling), training, **own)
        return method if method.batches else in_batches(method, batch)

    return dataclasses.replace(recipe, build=build)


def in_batches(method: Method, size: int, steps: int | None = None) -> Method:
    """Each step gets a task of `size` training graphs alone, and so do those of any stage.

    An epoch goes through them once, or takes so many `steps`. Its last batch is filled from its
    first. A graph for which its batch has no room sits that epoch out.
    """

    def draw(key: Array, task: Task) -> tuple[Array | int, tuple[Array, Array]]:
        total, count = len(task.train), task.train.sum()
        width = min(size, total)
        places = jnp.arange((steps or math.ceil(total / width)) * width).reshape(-1, width)
        ids = take(_shuffled(key, task), places % count.clip(1))
        return steps or -(-count // width), (ids, places % width < count)

    def step(
        key: Array, state: State, task: Task, epoch: Array, batch: tuple
    ) -> tuple[State, Terms]:
        ids, used = batch[0], task.graph.globals.fit(*batch)
        graphs = with_packed(task.graph._replace(nodes=ids[:, None]), node_mask=used, is_batch=True)
        labels, nobody = jnp.where(used, take(task.labels, ids), -1), jnp.zeros_like(used)
        own = task._replace(graph=graphs, labels=labels, train=used, validation=nobody, test=nobody)
        return method.step(key, state, own._replace(max_train=None), epoch)

    def setup(key: Array, task: Task) -> object:
        def fit(key: Array, stage: Method, own: Task) -> Checkpoint:
            return task.fit(key, in_batches(stage, size, steps), own._replace(graph=task.graph))

        assert method.setup is not None
        seen = with_packed(task.graph, node_mask=task.train | task.validation)
        return method.setup(key, _with_reference(task._replace(graph=seen, fit=fit)))

    return method._replace(
        step=step,
        predict=lambda state, task: method.predict(state, _with_reference(task)),
        setup=setup if method.setup else None,
        batches=Minibatches(draw),
    )


def _shuffled(key: Array, task: Task) -> Array:
    """The training graphs in a random order, and then the others."""
    return jnp.argsort(jnp.where(task.train, jax.random.uniform(key, task.train.shape), 2))


def _with_reference(task: Task) -> Task:
    return task._replace(graph=with_reference(task.graph, task.train))
