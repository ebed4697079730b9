"""A model to keep: fit it to a graph, save it, and predict for other nodes."""

from glnoise.estimator.classifier import Classifier

__all__ = ["Classifier"]
