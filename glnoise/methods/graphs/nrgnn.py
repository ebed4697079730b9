"""Noise-resistant GNN (Dai, Aggarwal and Wang, KDD 2021)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.graph import Links, Listed, node_mask
from glnoise.graph.features import cosines
from glnoise.limits import Confidence, Count, LossWeight, Weight
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks import edge_prediction
from glnoise.methods.blocks.edge_prediction import EdgeThreshold, linked
from glnoise.methods.blocks.memory import remembering
from glnoise.methods.blocks.networks import init_each
from glnoise.methods.blocks.terms import given_label_loss
from glnoise.methods.supervised import Training, TrainState, minimise, with_dropout
from glnoise.models import GCN


class _Candidates(NamedTuple):
    """`shares`, `[N, n]`, is 1 for a candidate edge, and ½ where the block holds it twice."""

    listed: Listed
    shares: Array
    shuffled: Array


_Task = Task[None, _Candidates, Array]


def nrgnn(
    model: GCN,
    training: Training,
    *,
    edge_hidden: Count = 64,
    edge_threshold: EdgeThreshold = 0.1,
    candidates: Count = 50,
    negatives: Weight = 50.0,
    confidence: Confidence = 0.8,
    reconstruction: LossWeight = 0.03,
    pseudo: LossWeight = 1.0,
    pseudo_sources: Count = 256,
) -> Method:
    """Links nodes to similar labelled ones, mines pseudo-labels there, and links to those too.

      L = ⟨CE(p, y) + CE(q, y)⟩ + `pseudo`·⟨CE(p, q*)⟩_S + `reconstruction`·L_edges

    q is the miner's prediction, q* its best so far, and S where that is confident. An added edge
    weighs eᵢᵀeⱼ, which L_edges regresses to 1 on the edges and to 0 elsewhere.

    Shapes: e `[N, edge_hidden]`; candidate edges `[N, n]`; logits `[2, N, C]`, the classifier's and
    then the miner's.
    Paper: https://doi.org/10.1145/3447548.3467364

    Args:
      edge_hidden: The width of the edge predictor.
      edge_threshold: A lower predicted weight is zero.
      candidates: Each node may link to so many training nodes, the most similar in features.
      negatives: Non-edges a node, in the edge predictor's loss.
      confidence: A node is pseudo-labelled where the miner's probability is above this.
      reconstruction: The weight of the edge predictor's loss.
      pseudo: The weight of the pseudo-labels' loss.
      pseudo_sources: At most so many pseudo-labelled nodes send messages. They are a random
        sample, weighted to stand for all.
    """
    encoder = edge_prediction.encoder(edge_hidden)

    def setup(key: Array, task: _Task) -> _Candidates:
        listed, graph = task.listed(), task.graph
        allowed = listed.used & node_mask(graph)[:, None]
        near = edge_prediction.most_similar(cosines(graph.nodes, listed.ids), allowed, candidates)
        near = (near & edge_prediction.unlinked(graph, listed)).astype(jnp.float32)
        within = near[listed.ids] * listed.used[:, None]
        shares = near.at[listed.ids].add(jnp.maximum(within, within.T) / 2 - within)
        return _Candidates(listed, shares, jax.random.permutation(key, len(near)))

    def init(key: Array, task: _Task) -> Params:
        return init_each(key, task.graph, encoder=encoder, miner=model, classifier=model)

    def is_confident(task: _Task) -> Array:
        return task.others & (task.memory.max(axis=1) > confidence)

    def label_links(e: Array, task: _Task) -> Links:
        listed, shares, _ = task.derived
        weights = shares * edge_prediction.weights(e, listed.ids, edge_threshold)
        return Links(listed.ids, weights, weights)

    def pseudo_links(e: Array, task: _Task) -> Links:
        shuffled, confident = task.derived.shuffled, is_confident(task)
        sample = Listed.of(confident[shuffled], min(pseudo_sources, len(e)))
        ids, scale = shuffled[sample.ids], confident.sum() / jnp.maximum(sample.used.sum(), 1)
        receives = task.others[:, None] & sample.used & (jnp.arange(len(e))[:, None] != ids)
        return Links(ids, receives * scale * edge_prediction.weights(e, ids, edge_threshold))

    def graphs(params: Params, task: _Task) -> tuple[Array, GraphsTuple, GraphsTuple]:
        e = encoder.apply(params["encoder"], task.graph)
        to_labels = label_links(e, task)
        to_both = linked(task.graph, to_labels, pseudo_links(e, task))
        return e, linked(task.graph, to_labels), to_both

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        e, miner_graph, graph = graphs(params, task)
        miner_key, classifier_key = jax.random.split(key)
        mined = with_dropout(model, miner_key, params["miner"], miner_graph)
        logits = with_dropout(model, classifier_key, params["classifier"], graph)
        log_p = jnp.log(jnp.maximum(jax.nn.softmax(logits), 1e-8))
        return {
            "classifier": given_label_loss(logits, task),
            "miner": given_label_loss(mined, task),
            "edges": reconstruction * edge_prediction.reconstruction(e, task.graph, negatives),
            "pseudo": pseudo * masked_mean(-(task.memory * log_p).sum(axis=1), is_confident(task)),
        }

    def mine(params: Params, task: _Task) -> Array:
        e = encoder.apply(params["encoder"], task.graph)
        return model.apply(params["miner"], linked(task.graph, label_links(e, task)))

    def heads(params: Params, task: _Task) -> Array:
        mined = mine(params, task)
        return jnp.stack([model.apply(params["classifier"], graphs(params, task)[2]), mined])

    def soft_labels(state: TrainState, task: _Task) -> Array:
        return jax.nn.softmax(mine(state.params, task))

    def refresh(state: TrainState, task: _Task, improved: Array) -> Array:
        return jnp.where(improved[1], soft_labels(state, task), task.memory)

    method = minimise(training, init, terms, heads)._replace(setup=setup)
    return remembering(method, soft_labels, on_validation=refresh)
