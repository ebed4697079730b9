"""Graph learning in JAX when labels are wrong or few."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glnoise.estimator import Classifier as Classifier

__version__ = "0.7.0"


def __getattr__(name: str) -> type:
    # On demand, so that importing glnoise loads neither JAX nor pandas.
    if name != "Classifier":
        raise AttributeError(f"module 'glnoise' has no attribute {name!r}")
    from glnoise.estimator import Classifier

    return Classifier
