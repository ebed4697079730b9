"""The NoisyGL benchmark: methods for noisy labels, on one split with noisy validation labels.

glnoise benchmark --dataset=cora,citeseer --methods=gcn,nrgnn --noise=uniform,pair --rates=0.3

--methods=all runs every method of the benchmark.
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import sweeps
from glnoise.cli import main, options
from glnoise.data.given import read_array
from glnoise.inputs.sources import is_array

FLAGS = flags.FLAGS
options.define_study_flags(["gcn"], ["clean", "uniform", "pair"])
flags.DEFINE_integer("runs", 10, "Runs, each with its own noise. With --labels, one for each row.")


def benchmark() -> None:
    runs = FLAGS.runs
    if FLAGS.labels and is_array(FLAGS.labels) and not FLAGS["runs"].present:
        labels = read_array(FLAGS.labels)
        runs = len(labels) if labels.ndim == 2 else runs
    options.study("benchmark", sweeps.NoisyGL(), splits=runs)


if __name__ == "__main__":
    main.run(benchmark)
