"""The classifier, in scikit-learn's conventions."""

import functools
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from glnoise import inputs, runtime
from glnoise.audit import Audit
from glnoise.audit.checks import Verdicts, as_list
from glnoise.audit.run import audit, with_sources
from glnoise.data import Collection, Dataset
from glnoise.errors import UserError, check_seed
from glnoise.estimator import files
from glnoise.estimator.collections import CollectionLearner
from glnoise.estimator.learning import Learner
from glnoise.estimator.origin import Origin
from glnoise.features.fitted import Estimates
from glnoise.inputs.collections import is_collection
from glnoise.inputs.files import is_path
from glnoise.inputs.labels import classes as typed_classes
from glnoise.inputs.sources import Sources
from glnoise.inputs.tables import as_text
from glnoise.methods import Settings
from glnoise.problems.candidates import Candidate
from glnoise.sweeps import Catalogue, WholeGraphs

# A dataset, its name or path, or a table of nodes and one of edges. Or a collection of graphs.
Graph = Dataset | str | Path | tuple[pd.DataFrame, pd.DataFrame] | Collection | list


class Classifier(ClassifierMixin, BaseEstimator):
    """Learns from a graph's labels, some of which may be wrong, and predicts on any like it.

    Args:
      method: `auto`, a model such as `gcn`, or a model with a loss, such as `gce:gat`.
      settings: Those of the method that are to differ from its defaults.
      seed: Decides the validation labels and the training.
      plugins: Python files that define your own `MODELS`.

    Attributes:
      classes_: The classes, in the order of `predict_proba`'s columns.
      n_features_in_: How many features the columns were made into.
      n_labels_: How many labels `fit` learned from.
      reading_: The arguments with which `inputs` reads a graph for it, which needs no labels.
    """

    def __init__(
        self,
        method: str = "auto",
        settings: Settings | None = None,
        seed: int = 0,
        plugins: Sequence[str | Path] = (),
    ) -> None:
        self.method, self.settings, self.seed, self.plugins = method, settings, seed, plugins

    @runtime.usual_numerics()
    def fit(
        self, graph: Graph, y: Iterable[object] | None = None, *, verdicts: Verdicts | None = None
    ) -> "Classifier":
        """Learns from the graph's labels, or from others.

        Args:
          graph: The graph.
          y: Replaces its labels: one for each node, with None, NaN or -1 for none. Or a table with
            the nodes' ids and a column for each source.
          verdicts: Review sheets, as the audit takes them. With them, or with several sources, it
            learns from the audit's corrected labels.
        """
        check_seed(self.seed)
        candidate = self._candidate(self.settings or {}, is_collection(graph))
        read = _read(graph, needs_labels=y is None)
        dataset = _nodes(read)
        if is_table := isinstance(y, pd.DataFrame | Sources):
            sources = inputs.read_sources(y, dataset)
            dataset = with_sources(dataset, sources)
        labels, classes = _labels(dataset, None if is_table else y)
        if not is_table:
            sources = Sources(("label",), labels[None], tuple(as_text(classes)))
        if y is not None and not is_table:
            # Refuses what no reader would take for classes.
            typed_classes(as_text(classes)[labels[labels >= 0]], "The labels", unlabelled=())
            dataset = with_sources(dataset, sources)
        read = read if isinstance(read, Collection) else dataset
        if as_list(verdicts) or len(sources.names) > 1:
            found = audit(read, labels=sources, verdicts=verdicts, seed=self.seed)
            for remark in found.remarks:
                logging.getLogger("glnoise").warning(remark)
            labels = _corrected(found, sources.class_names)
        self.n_labels_, origin = int((labels >= 0).sum()), Origin.of(read)
        learner, estimates = _learner(candidate, len(classes), origin), Estimates()
        learned = learner.learn(learner.inputs(read, estimates), labels, self.seed)
        return self._holding(learner, classes, origin, learned, estimates.kept)

    @runtime.usual_numerics()
    def predict_proba(self, graph: Graph) -> np.ndarray:
        """`[N, C]`, the chance that each node or graph truly is of each class. No label is read."""
        check_is_fitted(self)
        origin, learner, fit = self._origin, self._learner, Estimates(self._estimates)
        if isinstance(read := _read(graph, **self.reading_), Collection) != origin.is_collection:
            kind = "a collection of graphs" if origin.is_collection else "the nodes of one graph"
            raise UserError(f"The model was fitted to {kind}, and predicts only for such.")
        if isinstance(read, Dataset):
            read = origin.aligned(read)
            return learner.probabilities(
                self._learned, learner.inputs(read, fit, origin.known(read))
            )
        if (width := read.values.shape[1]) != origin.width:
            raise UserError(f"The model reads {origin.width} columns of each node, not {width}.")
        return learner.probabilities(self._learned, learner.inputs(read, fit))

    def predict(self, graph: Graph) -> np.ndarray:
        """`[N]`, each node's likeliest class."""
        likeliest = self.predict_proba(graph).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_table(self, graph: Graph) -> pd.DataFrame:
        """`node, predicted_label, confidence`, and `p_<class>` for each class."""
        check_is_fitted(self)
        p = self.predict_proba(dataset := _read(graph, **self.reading_))
        first = {"predicted_label": self.classes_[p.argmax(axis=1)], "confidence": p.max(axis=1)}
        each = {f"p_{name}": column for name, column in zip(self.classes_, p.T, strict=True)}
        return pd.DataFrame({"node": _nodes(dataset).node_names, **first, **each})

    def score(self, graph: Graph, y: Iterable[object] | None = None) -> float:
        """The accuracy on the nodes that have a label, in `y` or else in the graph."""
        check_is_fitted(self)
        dataset = _read(graph, **self.reading_)
        labels, classes = _labels(_nodes(_read(graph) if y is None else dataset), y)
        is_right = self.predict(dataset).astype(str) == classes.astype(str)[labels]
        return float(is_right[labels >= 0].mean())

    def save(self, path: str | Path) -> None:
        """Writes one file, which holds no code."""
        check_is_fitted(self)
        candidate = self._learner.candidate
        record: dict[str, Any] = {"method": candidate.name, "version": candidate.entry.version}
        record |= {"settings": dict(candidate.settings), "seed": int(self.seed)}
        record |= {"classes": self.classes_.tolist(), "origin": self._origin.as_json()}
        files.save(path, record, {"learned": self._learned, "estimates": self._estimates})

    @classmethod
    def load(cls, path: str | Path, plugins: Sequence[str | Path] = ()) -> "Classifier":
        """What `save` wrote. A model of your own needs its `plugins` again."""
        record, arrays = files.load(path)
        model = cls(record["method"], record["settings"], record["seed"], plugins)
        classes, origin = np.array(record["classes"]), Origin.from_json(record["origin"])
        candidate = model._candidate(record["settings"], origin.is_collection)
        learner = _learner(candidate, len(classes), origin)
        return model._holding(learner, classes, origin, arrays["learned"], arrays["estimates"])

    def _candidate(self, settings: Settings, for_graphs: bool) -> Candidate:
        known = Catalogue().under(WholeGraphs()) if for_graphs else Catalogue()
        entry = functools.reduce(Catalogue.add_file, self.plugins, known).entry(self.method)
        return Candidate(self.method, entry, entry.recipe.settings(entry.model)).override(settings)

    def _holding(
        self, learner: Any, classes: np.ndarray, origin: Origin, learned: dict, estimates: list
    ) -> "Classifier":
        self._learner, self._origin = learner, origin
        self._learned, self._estimates = learned, estimates
        self.classes_, self.n_features_in_ = classes, origin.width
        self.reading_: dict[str, Any] = {"like": origin.schema, "directed": origin.is_directed}
        return self


def _read(graph: Any, **reading: Any) -> Dataset | Collection:
    if is_collection(graph):
        return inputs.load_collection(graph, needs_labels=reading.get("needs_labels", not reading))
    if isinstance(graph, tuple):
        return inputs.from_tables(*graph, **reading)
    if isinstance(graph, str | Path) and is_path(graph):
        return inputs.read(graph, **reading)
    return inputs.load(graph)


def _nodes(read: Dataset | Collection) -> Dataset:
    """What has the ids and the labels."""
    return read.as_nodes() if isinstance(read, Collection) else read


def _learner(candidate: Candidate, classes: int, origin: Origin) -> Any:
    return (CollectionLearner if origin.is_collection else Learner)(candidate, classes)


def _corrected(found: Audit, names: Sequence[str]) -> np.ndarray:
    """The audit's labels, for the nodes that have a label or a verdict."""
    labels = pd.Index(names).get_indexer(found.predictions["corrected_label"])
    is_known = (found.dataset.labels >= 0) | found.predictions.index.isin(found.verdicts.index)
    return np.where(is_known, labels, -1).astype(np.int32)


def _labels(dataset: Dataset, y: Iterable[object] | None) -> tuple[np.ndarray, np.ndarray]:
    """Each node's class number or -1, and the classes."""
    if y is None:
        return dataset.labels, np.array(dataset.class_names or range(dataset.num_classes))
    given = pd.Series(np.asarray(y).tolist() if hasattr(y, "__array__") else list(y), dtype=object)
    if len(given) != dataset.num_nodes:
        raise UserError(f"Give a label for each of the {dataset.num_nodes:,} nodes.")
    labels, classes = pd.factorize(given.mask(given.isin([-1, ""])), sort=True)
    return labels.astype(np.int32), np.array(pd.Series(classes).convert_dtypes().tolist())
