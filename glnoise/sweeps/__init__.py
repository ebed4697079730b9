"""Protocols, and the engine that takes a grid of runs through chunks and devices to a folder."""

from glnoise.runtime import compiler_options, keep_compiled, use_whole_machine
from glnoise.sweeps.catalogue import Catalogue
from glnoise.sweeps.engine import Sweep, sweep
from glnoise.sweeps.few_labels import FewLabels
from glnoise.sweeps.folder import Folder, load_runs
from glnoise.sweeps.grid import Grid
from glnoise.sweeps.noisygl import NoisyGL
from glnoise.sweeps.protocols import Curves, Pitfalls, Protocol
from glnoise.sweeps.pseudo_labels import PseudoLabels
from glnoise.sweeps.runner import Execution
from glnoise.sweeps.settings import Candidate, configure, read_settings, variants
from glnoise.sweeps.study import read_labels
from glnoise.sweeps.tuning import Range, Tuned, tune

__all__ = [
    "Candidate", "Catalogue", "Curves", "Execution", "FewLabels", "Folder", "Grid", "NoisyGL",
    "Pitfalls", "Protocol", "PseudoLabels", "Range", "Sweep", "Tuned", "compiler_options",
    "configure", "keep_compiled", "load_runs", "read_labels", "read_settings", "sweep", "tune",
    "use_whole_machine", "variants",
]  # fmt: skip
