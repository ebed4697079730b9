"""The NoisyGL benchmark: methods for noisy labels, on one split with noisy validation labels.

glnoise benchmark --dataset=cora,citeseer --methods=gcn,nrgnn --noise=uniform,pair --rates=0.3

--methods=all runs every method of the benchmark.
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import reports, sweeps
from glnoise.cli import main, options
from glnoise.methods.ensemble.auto import ABLATIONS

FLAGS = flags.FLAGS
options.define_sweep_flags(["gcn"], ["clean", "uniform", "pair"], rates="0.3")
options.define_cluster_flags()
flags.DEFINE_integer("runs", 10, "Runs, each with its own noise. With --labels, one for each row.")
flags.DEFINE_bool("ablate", False, "Also run auto without each of its parts.")


def benchmark() -> None:
    runs = FLAGS.runs
    if FLAGS.labels and not FLAGS["runs"].present:
        labels = sweeps.read_labels(FLAGS.labels)
        runs = len(labels) if labels.ndim == 2 else runs
    sweep, candidates, out = options.plan(
        "benchmark", sweeps.NoisyGL(), baseline=False, splits=runs
    )
    if FLAGS.ablate:
        candidates += sweeps.variants(candidates, "auto", ABLATIONS)
    sweep.run(candidates, out)
    print(reports.publish(out))


if __name__ == "__main__":
    main.run(benchmark)
