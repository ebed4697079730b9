"""cp and unionnet, against their formulas in NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

from glnoise import methods, models
from tests.methods.one_step import (
    PADDED,
    PLAIN,
    C,
    L,
    N,
    Y,
    assert_step,
    ce,
    gcn,
    gcn_hidden,
    generous,
    linear,
    logreg,
    padded_task,
    softmax,
    step_at,
    step_key,
)

GCN = models.GCN(C, hidden=8, dropout=0.0)


@pytest.mark.parametrize(
    ("model", "network", "all_nodes"), [(GCN, gcn, False), (models.LogReg(C), logreg, True)]
)
def test_cp_also_learns_the_clusters_of_its_embedding(
    model, network, all_nodes, quickly, monkeypatch
):
    method = methods.cp(
        model, PLAIN, communities=3, community_weight=0.4, embedding=5, all_nodes=all_nodes
    )
    groups = np.arange(PADDED) % 3
    embedding = np.eye(3, dtype=np.float32)[groups]
    embedding[N:] = -100
    monkeypatch.setattr("glnoise.methods.graphs.cp.node2vec", lambda *_, **__: jnp.array(embedding))
    outcome = step_at(quickly, method, task=padded_task())
    communities = outcome.derived[:N]
    assert sorted(communities[:3]) == [0, 1, 2]
    np.testing.assert_array_equal(communities, communities[groups[:N]])

    def head(params, name):
        return linear(params["params"][name], network(params["params"]["encoder"]))

    def formula(params):
        community = ce(head(params, "community_head"), communities)
        return {
            "supervised": ce(head(params, "head")[L], Y).mean(),
            "community": 0.4 * (community if all_nodes else community[L]).mean(),
        }

    assert_step(outcome, 0, formula)
    np.testing.assert_allclose(outcome.logits, head(outcome.params, "head"), atol=1e-5)


def test_unionnet_reweights_and_corrects_by_a_vote_after_its_warmup(quickly):
    method = methods.unionnet(GCN, PLAIN, correction=0.3, prior=0.6, walk_length=6, warmup=5)
    outcome = step_at(quickly, method, [4, 5])
    walk = quickly(
        lambda listed, walker: walker.walk(jax.random.split(step_key())[0], listed.ids, 6)
    )
    voters = np.asarray(walk(*outcome.derived))[: len(L)]
    h, classes = gcn_hidden(outcome.params["params"]), gcn(outcome.params["params"]).argmax(axis=1)
    classes[L] = Y
    # These are constants in the formula, so its gradient shows that none flows through the vote.
    votes = np.array(
        [softmax(h[js] @ h[i]) @ np.eye(C)[classes[js]] for i, js in zip(L, voters, strict=True)]
    )
    assert 0 < np.mean(votes.argmax(axis=1) == Y) < 1

    def warming(params):
        return {"reweighted": ce(gcn(params["params"])[L], Y).mean(), "corrected": 0, "prior": 0}

    def warm(params):
        z = gcn(params["params"])[L]
        return {
            "reweighted": 0.7 * (votes[np.arange(len(L)), Y] * ce(z, Y)).mean(),
            "corrected": 0.3 * (votes.max(axis=1) * ce(z, votes.argmax(axis=1))).mean(),
            "prior": 0.6 * scipy.stats.entropy(np.bincount(Y, minlength=C), softmax(z).mean(0)),
        }

    assert_step(outcome, 0, warming)
    assert_step(outcome, 1, warm)


def test_unionnet_without_labels_has_no_loss(quickly):
    method, task = methods.unionnet(GCN, PLAIN, warmup=0), padded_task()

    @quickly
    def terms(task):
        task = generous(task)._replace(derived=method.setup(step_key(), generous(task)))
        return method.step(step_key(), method.init(step_key(), task), task, 0)[1]

    unlabelled = task._replace(labels=np.full(PADDED, -1), train=np.zeros(PADDED, bool))
    assert terms(unlabelled) == {"reweighted": 0, "corrected": 0, "prior": 0}
