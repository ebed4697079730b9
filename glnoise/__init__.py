"""Graph learning in JAX when labels are wrong or few."""

__version__ = "0.6.0"
