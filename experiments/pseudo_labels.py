"""Cautious Pseudo Labeling (Wang et al., 2023) round any model, with its error analysis.

glnoise pseudo_labels --dataset=cora --methods=gcn,cpl:gcn,cpl_random:gcn --runs=10
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import reports, sweeps
from glnoise.cli import main, options
from glnoise.sweeps.settings import ablations

FLAGS = flags.FLAGS
options.define_sweep_flags(["gcn", "cpl:gcn", "cpl_random:gcn"], ["clean"], rates="0.3")
options.define_cluster_flags()
flags.DEFINE_list("label_rates", None, "Split at random, with these percentages of training nodes.")
flags.DEFINE_integer("runs", 5, "Runs, each with its own initialisation and any random split.")
flags.DEFINE_integer("rounds", None, "Rounds of pseudo-labelling. Default: the method's.")
flags.DEFINE_bool("ablate", False, "Also run CPL with each perturbed view alone, and with none.")

VIEWS = {"view_features": "feature dropout", "view_edges": "edge dropout", "view_noise": "noise"}


def pseudo_labels() -> None:
    protocol = sweeps.PseudoLabels(public=FLAGS.label_rates is None)
    sweep, candidates, out = options.plan("pseudo_labels", protocol, splits=FLAGS.runs)
    if FLAGS.ablate:
        candidates += sweeps.variants(candidates, "cpl", ablations(VIEWS))
    sweep.run(candidates, out)
    print(reports.publish(out))


if __name__ == "__main__":
    main.run(pseudo_labels)
