"""What flows into each node and out of it: counts of edges, and statistics of their numbers."""

import numpy as np
import scipy.sparse

from glnoise.graph.records import EdgeRecords

MOST_COLUMNS = 4


def flows(records: EdgeRecords, size: int) -> np.ndarray:
    """`[N, d]`. With a direction: in, out, their balance, and the share of mutual neighbours."""
    senders, receivers = np.asarray(records.senders), np.asarray(records.receivers)
    values = np.asarray(records.values, float)[:, :MOST_COLUMNS]
    if not records.is_directed:
        return _at(np.r_[senders, receivers], np.r_[values, values], size)
    into, out = _at(receivers, values, size), _at(senders, values, size)
    totals = slice(1 + values.shape[1])
    balance = (into - out)[:, totals] / np.maximum(abs(into) + abs(out), 1e-30)[:, totals]
    links = scipy.sparse.csr_array((np.ones(len(senders), bool), (receivers, senders)), (size,) * 2)
    mutual = (links * links.T).sum(axis=1) / np.maximum((links + links.T).sum(axis=1), 1)
    return np.column_stack([into, out, balance, mutual])


def flow_names(records: EdgeRecords) -> list[str]:
    """In words, the leading columns of `flows`: all but the balance and the mutual share."""
    statistics = ("total", "mean", "spread of", "largest")
    own = [
        f"{statistic} {name}" for statistic in statistics for name in records.names[:MOST_COLUMNS]
    ]
    sides = (" coming in", " going out") if records.is_directed else ("",)
    return [f"{name}{side}" for side in sides for name in ("number of edges", *own)]


def _at(nodes: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The number of records at each node, then each column's sum, mean, spread and maximum."""
    edges = np.arange(len(nodes))
    incidence = scipy.sparse.csr_array((np.ones(len(nodes)), (nodes, edges)), (size, len(nodes)))
    known, sums = incidence @ ~np.isnan(values), incidence @ np.nan_to_num(values)
    means = sums / np.maximum(known, 1)
    squares = incidence @ np.nan_to_num(np.square(values - means[nodes]))
    largest = np.full(sums.shape, np.nan)
    np.fmax.at(largest, nodes, values)
    spreads = np.sqrt(squares / np.maximum(known, 1))
    return np.column_stack([incidence.sum(axis=1), sums, means, spreads, np.nan_to_num(largest)])
