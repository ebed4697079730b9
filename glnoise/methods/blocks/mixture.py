"""Two Gaussians fitted to the scores of each group."""

import jax
import jax.numpy as jnp

from glnoise.methods.base import Array

# The defaults of scikit-learn's GaussianMixture.
_TOLERANCE, _ITERATIONS, _ADDED_VARIANCE = 1e-3, 100, 1e-6


def lower_component(scores: Array, members: Array, unsplit: float) -> Array:
    """The chance that each score belongs to the component of its group with the lower mean.

    Args:
      scores: `[n]`.
      members: `bool[n, groups]`, with at most one group for a score.
      unsplit: The answer in a group without two different scores, and outside all groups.
    """

    def of_group(among: Array) -> Array:
        is_low = _two_means(scores, among)
        is_split = is_low.any() & (among & ~is_low).any()
        return jnp.where(among & is_split, _fitted(scores, among, is_low), -1)

    chances = jax.vmap(of_group, in_axes=1)(members).max(axis=0)
    return jnp.where(chances < 0, unsplit, chances)


def _two_means(scores: Array, among: Array) -> Array:
    """The lower side of the cut that leaves the least variance, which is k-means' optimum."""
    size, counts = among.sum(), jnp.arange(1, len(scores) + 1)
    ordered = jnp.sort(jnp.where(among, scores, jnp.inf))
    sums = jnp.cumsum(ordered - jnp.mean(scores, where=among))
    gains = jnp.where(counts < size, jnp.square(sums) / (counts * (size - counts)), -1)
    return among & (scores <= ordered[gains.argmax()])


def _fitted(scores: Array, among: Array, is_low: Array) -> Array:
    """Expectation-maximisation, from a hard assignment."""
    size = jnp.maximum(among.sum(), 1)

    def improve(shares: Array) -> tuple[Array, Array, Array]:
        masses = shares.sum(axis=1, keepdims=True) + 1e-12
        means = (shares * scores).sum(axis=1, keepdims=True) / masses
        squares = jnp.square(scores - means)
        variances = (shares * squares).sum(axis=1, keepdims=True) / masses + _ADDED_VARIANCE
        log_p = jnp.log(masses / size) - (squares / variances + jnp.log(variances)) / 2
        total = jnp.logaddexp(*log_p)
        return among * jnp.exp(log_p - total), means[:, 0], (among * total).sum() / size

    def step(state: tuple) -> tuple:
        count, shares, before, _ = state
        shares, _, likelihood = improve(shares)
        return count + 1, shares, likelihood, jnp.abs(likelihood - before)

    def goes_on(state: tuple) -> Array:
        return (state[0] < _ITERATIONS) & (state[3] >= _TOLERANCE)

    start = jnp.stack([is_low, among & ~is_low]).astype(scores.dtype)
    far = jnp.array(jnp.inf, scores.dtype)
    shares, means, _ = improve(jax.lax.while_loop(goes_on, step, (0, start, -far, far))[1])
    return shares[means.argmin()]
