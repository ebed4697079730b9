"""Label propagation, which has no features, parameters or randomness. An epoch is one iteration."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from glnoise.graph import Hop, full_hop
from glnoise.graph.filters import pagerank_step
from glnoise.limits import Teleport
from glnoise.methods.base import Array, Method, Schedule, Task, Terms


def labelprop(num_classes: int, schedule: Schedule) -> Method:
    """F ← D⁻¹AF, with the training rows reset to their labels (Zhu and Ghahramani, 2002).

    Shapes: F `[N, C]` is the state, and stands for the logits.
    Paper: http://mlg.eng.cam.ac.uk/zoubin/papers/CMU-CALD-02-107.pdf
    """

    def update(hop: Hop, scores: Array, given: Array) -> Array:
        return jnp.where(given.any(axis=1, keepdims=True), given, hop.mean(scores))

    return _propagate(num_classes, schedule, update)


def labelprop_nl(num_classes: int, schedule: Schedule, *, teleport: Teleport = 0.05) -> Method:
    """F ← (1 − ρ)D^(-1/2)AD^(-1/2)F + ρY, for ρ = `teleport` (Zhou et al., NeurIPS 2003).

    Shapes: F and Y `[N, C]`.
    Paper: https://papers.nips.cc/paper/2003/hash/87682805257e619d49b8e0dfdc14affa-Abstract.html
    """

    def update(hop: Hop, scores: Array, given: Array) -> Array:
        return pagerank_step(hop.symmetric(scores), given, teleport)

    return _propagate(num_classes, schedule, update)


def _propagate(
    num_classes: int, schedule: Schedule, update: Callable[[Hop, Array, Array], Array]
) -> Method:
    def init(key: Array, task: Task) -> Array:
        return jax.nn.one_hot(task.labels, num_classes) * task.weights(num_classes)[:, None]

    def step(key: Array, scores: Array, task: Task, epoch: Array) -> tuple[Array, Terms]:
        return update(full_hop(task.graph), scores, init(key, task)), {}

    return Method(init, step, lambda scores, task: scores, schedule)
