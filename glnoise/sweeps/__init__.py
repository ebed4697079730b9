"""The engine, which takes a grid of runs through chunks and devices to a results folder."""

from glnoise.limits import Range
from glnoise.problems.candidates import Candidate
from glnoise.problems.grid import Grid
from glnoise.runtime import compiler_options, keep_compiled, use_whole_machine
from glnoise.sweeps.ablations import ablations, variant
from glnoise.sweeps.catalogue import Catalogue
from glnoise.sweeps.engine import Sweep, sweep
from glnoise.sweeps.folder import Folder, load_runs
from glnoise.sweeps.protocols import (
    Curves,
    FewLabels,
    LinkPrediction,
    NoisyGL,
    Pitfalls,
    Protocol,
    PseudoLabels,
    RGIBLinks,
    WholeGraphs,
)
from glnoise.sweeps.records import load_history, load_predictions
from glnoise.sweeps.replays import replay
from glnoise.sweeps.runner import Execution
from glnoise.sweeps.settings import configure, read_settings
from glnoise.sweeps.tuning import Tuned, tune

__all__ = [
    "Candidate", "Catalogue", "Curves", "Execution", "FewLabels", "Folder", "Grid",
    "LinkPrediction", "NoisyGL", "Pitfalls", "Protocol", "PseudoLabels", "RGIBLinks", "Range",
    "Sweep", "Tuned", "WholeGraphs", "ablations", "compiler_options", "configure", "keep_compiled",
    "load_history", "load_predictions", "load_runs", "read_settings", "replay", "sweep", "tune",
    "use_whole_machine", "variant",
]  # fmt: skip
