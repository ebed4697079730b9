"""Turns logits into probabilities of the true class, and those into decisions for macro-F1."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from glnoise.graph import node_mask
from glnoise.methods.base import Array, Params, Task

_STEPS = 400
_MOST_NOISE = 0.7
# In nats for all validation labels together: what a rate of one must gain to be believed.
_NOISE_COST = 2.0
_EVENNESS = np.linspace(0, 1.2, 25, dtype=np.float32)


def calibrate(task: Task, members: Array, misfit: float = 0.0) -> Params:
    """The weights and biases under which the validation labels are likeliest, if some are random.

      P(given) = (1 − ρ)·softmax(Σₘ wₘzᵐ + bias) + ρ/C,  w > 0

    Without ρ, wrong labels would pass for doubt, and a rare class for a common one. `members` are
    `[M, N, C]` logits, of which the last weighs as much as all others until the labels say more.
    A model's own confident errors look like noise too: ρ costs `misfit`·ρ nats for each label.
    """
    is_real, count = node_mask(task.graph)[:, None], jnp.maximum(task.validation.sum(), 1)
    centred = members - members.mean(axis=2, keepdims=True)
    means = centred.mean(axis=1, where=is_real)
    spreads = jnp.sqrt(jnp.square(centred - means[:, None]).mean(axis=(1, 2), where=is_real) + 1e-6)
    size, _, classes = members.shape
    usual = np.r_[np.ones(size - 1), max(size - 1, 1)].astype(np.float32)

    def unpacked(x: Params) -> Params:
        weights = jnp.exp(x["scale"]) * jax.nn.softmax(np.log(usual) + x["weights"]) / spreads
        return {
            "weights": weights,
            "bias": x["bias"] + (1 + x["shift"]) * means[-1] - weights @ means,
        }

    def loss(x: Params) -> Array:
        noise = _MOST_NOISE * jax.nn.sigmoid(x["noise"] - 2)
        p = jnp.exp(calibrated(unpacked(x), members))
        fit = task.validate(jnp.log((1 - noise) * p + noise / classes + 1e-12), "likelihood")
        # The more classes there are, the fewer labels speak for each one's bias.
        variances = {"scale": 1, "shift": 4, "weights": 4, "bias": 16 / classes}
        prior = sum(jnp.square(x[name]).sum() / (2 * own) for name, own in variances.items())
        return (prior + _NOISE_COST * noise) / count + misfit * noise - fit

    optimiser = optax.flatten(optax.adam(optax.cosine_decay_schedule(0.25, _STEPS), b2=0.95))

    def step(_: Array, state: tuple) -> tuple:
        update, moments = optimiser.update(jax.grad(loss)(state[0]), state[1])
        return optax.apply_updates(state[0], update), moments

    shapes = {"scale": (), "shift": (), "noise": (), "weights": (size,), "bias": (classes,)}
    start = {name: jnp.zeros(shape, jnp.float32) for name, shape in shapes.items()}
    return unpacked(jax.lax.fori_loop(0, _STEPS, step, (start, optimiser.init(start)))[0])


def calibrated(calibration: Params, members: Array) -> Array:
    """`[N, C]` log-probabilities."""
    logits = jnp.tensordot(calibration["weights"], members, 1)
    return jax.nn.log_softmax(logits + calibration["bias"])


def best_offsets(log_p: Array, is_real: Array) -> Array:
    """`[C]`, to add before the argmax: those whose macro-F1 is highest, if `log_p` is right."""
    p = jnp.exp(log_p) * is_real[:, None]
    sizes = p.sum(axis=0) + 1e-6

    def expected_f1(evenness: Array) -> Array:
        choices = jnp.argmax(log_p - evenness * jnp.log(sizes), axis=1)
        chosen = jax.nn.one_hot(choices, len(sizes)) * is_real[:, None]
        return jnp.mean((chosen * p).sum(axis=0) / (chosen.sum(axis=0) + sizes))

    return -jnp.asarray(_EVENNESS)[jax.lax.map(expected_f1, _EVENNESS).argmax()] * jnp.log(sizes)
