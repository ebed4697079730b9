"""Community-preserving self-supervision (Zhang, Hu, Shi and Wang, ICDM 2020)."""

import flax.linen as nn
import jax
from jraph import GraphsTuple

from glnoise.graph import node_mask
from glnoise.limits import Count, LossWeight
from glnoise.losses import masked_mean
from glnoise.methods.base import Array, Method, Params, Task, Terms
from glnoise.methods.blocks.clustering import k_means
from glnoise.methods.blocks.networks import with_side_outputs
from glnoise.methods.blocks.node2vec import node2vec
from glnoise.methods.blocks.terms import cross_entropy, given_label_loss
from glnoise.methods.supervised import Training, with_dropout
from glnoise.models import Linear, Model
from glnoise.models.adapter import any_model

_NODES_PER_WALK = 20


class _TwoHeads(Model):
    encoder: Model
    communities: int

    @nn.compact
    def __call__(self, graph: GraphsTuple, train: bool = False) -> tuple[Array, Array]:
        h = self.encoder(graph, train)
        classes = Linear(self.num_classes, fan_in=True, name="head")(h)
        return classes, Linear(self.communities, fan_in=True, name="community_head")(h)


_Task = Task[None, Array, None]


@any_model
def cp(
    model: Model,
    training: Training,
    *,
    communities: Count = 8,
    community_weight: LossWeight = 0.2,
    all_nodes: bool = False,
    embedding: Count = 64,
    walk_steps: Count = 1000,
) -> Method:
    """A second head learns each node's community, found by k-means on node2vec.

      L = ⟨CE(p, y)⟩ + `community_weight`·⟨CE(q, k)⟩

    q is the second head's prediction, and k the node's community.

    Shapes: k `int32[N]` is `derived`; q `[N, communities]`; logits `[N, C]`.
    Paper: https://ieeexplore.ieee.org/document/9338299

    Args:
      communities: How many.
      community_weight: The weight of that head's cross entropy.
      all_nodes: Take that loss over all nodes, not only the training nodes.
      embedding: The width of the model's output, which feeds both heads.
      walk_steps: The batches that node2vec trains on.
    """
    network = _TwoHeads(model.num_classes, model.clone(num_classes=embedding), communities)

    def setup(key: Array, task: _Task) -> Array:
        (walk_key, cluster_key), graph = jax.random.split(key), task.graph
        walks = -(-graph.nodes.shape[0] // _NODES_PER_WALK)
        embeddings = node2vec(walk_key, graph, steps=walk_steps, walks=walks)
        return k_means(cluster_key, embeddings, node_mask(graph), communities)

    def terms(key: Array, params: Params, task: _Task, epoch: Array) -> Terms:
        logits, community_logits = with_dropout(network, key, params, task.graph)
        among = node_mask(task.graph) if all_nodes else task.train
        community = masked_mean(cross_entropy(community_logits, task.derived), among)
        return {
            "supervised": given_label_loss(logits, task),
            "community": community_weight * community,
        }

    return with_side_outputs(network, training, terms)._replace(setup=setup)
