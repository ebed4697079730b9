"""Label correction by influence contradiction (Ju et al., ICML 2026)."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import Hop, Listed, full_hop, node_mask, with_hop
from glnoise.graph.features import cosines, unit_rows
from glnoise.graph.filters import pagerank, power_iteration
from glnoise.graph.segments import add_at, gather
from glnoise.limits import Count, LossWeight, Positive, Rate, Share, Weight
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks import edge_prediction
from glnoise.methods.blocks.edge_prediction import EdgeThreshold
from glnoise.methods.blocks.mixture import lower_component
from glnoise.methods.blocks.networks import init_each, with_hidden
from glnoise.methods.blocks.phases import Phase, fitted
from glnoise.methods.blocks.terms import at_label, sharpened, soft_cross_entropy
from glnoise.methods.supervised import Training, minimise, with_dropout
from glnoise.models import GCN

_BLOCK = 256
_Product = Callable[[Array], Array]


class _Added(NamedTuple):
    """Edges for `Linked`. Those from labelled nodes are few, and a dense block would waste time.

    Attributes:
      senders: `int32[m]`.
      receivers: `int32[m, K]`, the nodes that each sends to.
      sent: `[m, K]`, with these weights.
      received: `[N, m]`, the weight of the edge from each node to each sender, or None.
    """

    senders: Array
    receivers: Array
    sent: Array
    received: Array | None = None

    def weighted(self, e: Array, threshold: Weight) -> "_Added":
        products = (gather(e, self.senders)[:, None] * gather(e, self.receivers)).sum(axis=2)
        added = self._replace(sent=self.sent * edge_prediction.thresholded(products, threshold))
        if self.received is None:
            return added
        weights = edge_prediction.weights(e, self.senders, threshold)
        return added._replace(received=self.received * weights)

    def add_to(self, total: Array, x: Array) -> Array:
        messages = self.sent[..., None] * gather(x, self.senders)[:, None]
        total = add_at(total, self.receivers, messages)
        return total if self.received is None else add_at(total, self.senders, self.received.T @ x)


class _Fixed(NamedTuple):
    """`given`, `[n, C]`, holds the listed nodes' labels, and `structural` their contradiction."""

    listed: Listed
    given: Array
    structural: Array
    candidates: _Added


_Task = Task[None, _Fixed, None]


def icgnn(
    model: GCN,
    training: Training,
    *,
    edge_hidden: Count = 64,
    edge_threshold: EdgeThreshold = 0.05,
    candidates: Count = 50,
    negatives: Weight = 50.0,
    reconstruction: LossWeight = 0.03,
    damping: Rate = 0.85,
    iterations: Count = 16,
    neighbours: Count = 5,
    attribute_weight: Share = 0.85,
    warmup: Count = Phase(28, of=100),
    temperature: Positive = 1.0,
    discount: bool = False,
    pseudo: LossWeight = 1.0,
    mixed: bool = False,
    confidence: Share = 0.8,
) -> Method:
    """Doubts the labels that other classes influence most, and mixes in diffused predictions.

      L = ⟨CE(p, βy + (1 − β)q)⟩ + `pseudo`·⟨CE(p, q)⟩_U + `reconstruction`·L_edges

    q is p after PageRank, and U are the unlabelled nodes. β grows with the chance that a label is
    clean, by a mixture fitted to the contradiction scores of its class.

    Shapes: edge embeddings `[N, edge_hidden]`; candidate edges `[N, n]`; logits `[N, C]`.
    Paper: https://arxiv.org/abs/2601.17469

    Args:
      edge_hidden: The width of the edge predictor.
      edge_threshold: A lower predicted weight is zero.
      candidates: A node may send to so many of the other kind, labelled or not, by their features.
        If `max_train` is lower, every node sends to so many unlabelled ones instead.
      negatives: Non-edges a node, in the edge predictor's loss.
      reconstruction: The weight of that loss.
      damping: The chance that PageRank's walk goes on.
      iterations: Of the solver that diffuses the predictions. Contradiction gets four times more.
      neighbours: The degree of the graph that joins training nodes with similar hidden vectors.
      attribute_weight: The weight of contradiction on that graph. The given graph has the rest.
      warmup: After so many epochs, that weight's excess over ½ grows in proportion to the epoch.
      temperature: Sharpens the diffused predictions. At 1 they are not even normalised. Below
        that, it may collapse into one class on a graph that is not homophilous.
      discount: Scale the trust in each label by the share of the labels that seem clean.
      pseudo: The weight of the unlabelled nodes' loss.
      mixed: Pseudo-label only confident nodes, and take half of the target from their own class.
      confidence: With `mixed`, the probability that makes a node confident.
    """
    encoder, warmup = edge_prediction.encoder(edge_hidden), fitted(warmup, training)

    def setup(key: Array, task: _Task) -> _Fixed:
        listed, hop = task.listed(), full_hop(task.graph)
        given = jax.nn.one_hot(task.labels, model.num_classes)
        diffuse = functools.partial(pagerank, hop, alpha=1 - damping, steps=4 * iterations)
        structural = _contradiction(given, diffuse, diffuse)[listed.ids]
        given = given[listed.ids] * listed.used[:, None]
        return _Fixed(listed, given, structural, _candidates(task, candidates))

    def init(key: Array, task: _Task) -> Params:
        return init_each(key, task.graph, encoder=encoder, classifier=model)

    def augment(params: Params, task: _Task) -> tuple[Array, GraphsTuple]:
        e = unit_rows(encoder.apply(params["encoder"], task.graph))
        added = task.derived.candidates.weighted(e, edge_threshold)
        return e, edge_prediction.linked(task.graph, added)

    def clean_chances(params: Params, e: Array, task: _Task, epoch: Array) -> Array:
        (listed, given, structural, _), edges = task.derived, full_hop(task.graph).adjacency
        # The hidden vectors come from the given edges alone, under their predicted weights.
        weights = edges.values * edge_prediction.thresholded(edges.dots(e, e), edge_threshold)
        graph = with_hop(task.graph, Hop.over(edges.with_values(weights)))
        _, h = with_hidden(model, params["classifier"], graph)
        attribute = _among_similar(h[listed.ids], given, neighbours, damping, 4 * iterations)
        # Unbounded, as in the authors' code: it passes 1, and the given graph's weight 0.
        share = 0.5 + (attribute_weight - 0.5) * jnp.maximum(epoch / warmup, 1)
        return lower_component(share * attribute + (1 - share) * structural, given > 0, 0.99)

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        (e, graph), ((ids, used), given, *_) = augment(params, task), task.derived
        logits = with_dropout(model, key, params["classifier"], graph)
        p = jax.nn.softmax(jax.lax.stop_gradient(logits))
        spread = pagerank(full_hop(task.graph), p, 1 - damping, iterations)
        targets = jnp.where(temperature == 1, spread, sharpened(spread, temperature))

        chances = clean_chances(*jax.lax.stop_gradient((params, e)), task, epoch)
        clean = masked_mean(chances > 0.5, used)
        kept = (clean + (1 - clean) * chances * (clean if discount else 1))[:, None]
        corrected = kept * given + (1 - kept) * targets[ids]

        pupils, weights = task.others, used * task.weights(model.num_classes)[ids]
        if mixed:
            pupils &= p.max(axis=1) > confidence
            targets = (targets + jax.nn.one_hot(p.argmax(axis=1), model.num_classes)) / 2
        return {
            "labels": masked_mean(soft_cross_entropy(gather(logits, ids), corrected), weights),
            "pseudo": pseudo * masked_mean(soft_cross_entropy(logits, targets), pupils),
            "edges": reconstruction * edge_prediction.reconstruction(e, task.graph, negatives),
        }

    def logits(params: Params, task: _Task) -> Array:
        return model.apply(params["classifier"], augment(params, task)[1])

    return minimise(training, init, terms, logits)._replace(setup=setup, warmup=warmup)


def _candidates(task: _Task, count: int) -> _Added:
    listed, x = task.listed(), task.graph.nodes
    is_short = len(listed.ids) < count
    ids, used = Listed(jnp.arange(x.shape[0]), node_mask(task.graph)) if is_short else listed

    def nearest(block: Array) -> Array:
        similarities = jnp.where(task.others, cosines(x, block).T, -jnp.inf)
        return jax.lax.top_k(similarities, min(count, x.shape[0]))[1]

    width = min(_BLOCK, len(ids))
    blocks = jnp.pad(ids, (0, -len(ids) % width)).reshape(-1, width)
    receivers = jax.lax.map(nearest, blocks).reshape(blocks.size, -1)[: len(ids)]
    sent = used[:, None] & task.others[receivers] & (receivers != ids[:, None])
    if is_short:
        return _Added(ids, receivers, sent)
    received = edge_prediction.most_similar(cosines(x, ids), task.others[:, None] & used, count)
    return _Added(ids, receivers, sent, received)


def _contradiction(given: Array, diffuse: _Product, transposed: _Product) -> Array:
    """How much of the other classes' mean influence reaches each labelled node."""
    influence = transposed(given / jnp.maximum(given.sum(axis=0), 1))
    rivals = influence.sum(axis=1, keepdims=True) - influence
    return at_label(diffuse(rivals), given.argmax(axis=1))


def _among_similar(h: Array, given: Array, count: int, damping: Rate, iterations: int) -> Array:
    """Contradiction on the training nodes' nearest-neighbour graph, scaled to run from 0 to 1."""
    used, size, count = given.any(axis=1), len(h), min(count, len(h) - 1)
    similarities = jnp.where(used, cosines(h, jnp.arange(size)), -jnp.inf)
    _, columns = jax.lax.top_k(jnp.where(jnp.eye(size, dtype=bool), 2, similarities), count + 1)
    weights = used[columns] / jnp.maximum(used[columns].sum(axis=1, keepdims=True), 1)

    def walk(x: Array) -> Array:
        return (weights[..., None] * gather(x, columns)).sum(axis=1)

    def walk_back(x: Array) -> Array:
        return add_at(jnp.zeros_like(x), columns, weights[..., None] * x[:, None])

    def diffusion(product: _Product) -> _Product:
        # This graph is directed, so Chebyshev's iteration need not converge on it.
        return lambda x: power_iteration(product, x, 1 - damping, iterations)

    scores = _contradiction(given, diffusion(walk), diffusion(walk_back))
    scores = jnp.where(used, scores - jnp.where(used, scores, jnp.inf).min(), 0)
    return scores / jnp.maximum(scores.max(), 1e-12)
