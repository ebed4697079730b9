"""Ways to rank nodes for pseudo-labels: `(logits [views, N, C], candidates [N]) -> doubt [N]`."""

from typing import Annotated

import jax
import jax.numpy as jnp

from glnoise.limits import Limit
from glnoise.methods.base import Array
from glnoise.methods.blocks.ranking import ranks
from glnoise.methods.blocks.terms import confidence


def _confidence(views: Array, candidates: Array) -> Array:
    return -confidence(views.mean(axis=0))


def _quota(views: Array, candidates: Array) -> Array:
    """Each predicted class gives the same share of its nodes, as in CBST (Zou et al., 2018)."""
    predicted, classes = views.mean(axis=0).argmax(axis=1), views.shape[2]
    members = jax.nn.one_hot(predicted, classes, dtype=int) * candidates[:, None]
    sizes = members.sum(axis=0)
    by_class = predicted * len(predicted) + ranks(_confidence(views, candidates), candidates)
    places = ranks(by_class, candidates) - members @ (jnp.cumsum(sizes) - sizes)
    return (places + 0.5) / jnp.maximum(members @ sizes, 1)


def _entropy(views: Array, candidates: Array) -> Array:
    return jax.scipy.special.entr(jax.nn.softmax(views).mean(axis=0)).sum(axis=1)


def _disagreement(views: Array, candidates: Array) -> Array:
    """The Jensen-Shannon divergence between the views."""
    each = jax.scipy.special.entr(jax.nn.softmax(views)).sum(axis=2)
    return _entropy(views, candidates) - each.mean(axis=0)


CRITERIA = {
    "confidence": _confidence,
    "quota": _quota,
    "entropy": _entropy,
    "disagreement": _disagreement,
}
Criterion = Annotated[str, Limit.one_of(*CRITERIA)]
