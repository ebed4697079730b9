"""Learning from a handful of labels, under the protocol of GraFN (Lee et al., 2022).

glnoise few_labels --dataset=cora --methods=gcn,grafn --label_rates=0.5,1,2

--methods=all runs the sixteen methods of its table.
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import reports, sweeps
from glnoise.cli import main, options

FLAGS = flags.FLAGS
options.define_sweep_flags(["gcn", "grafn"], ["clean"], rates="0.3")
options.define_cluster_flags()
flags.DEFINE_list(
    "label_rates", None, "Training labels, in percent of the nodes. Default: GraFN's."
)
flags.DEFINE_integer("runs", 20, "Random splits at each label rate.")
flags.DEFINE_list("degree_edges", "2,3,5,8,16", "The degrees at which a new bucket starts.")
flags.DEFINE_bool(
    "ablate", False, "Also run GraFN without each consistency loss, and without both."
)

ABLATIONS = {
    "without label consistency": {"label_consistency": 0},
    "without node consistency": {"node_consistency": 0},
    "without either": {"label_consistency": 0, "node_consistency": 0},
}


def few_labels() -> None:
    protocol = sweeps.FewLabels(options.numbers("degree_edges", int))
    sweep, candidates, out = options.plan("few_labels", protocol, splits=FLAGS.runs)
    if FLAGS.ablate:
        candidates += sweeps.variants(candidates, "grafn", ABLATIONS)
    sweep.run(candidates, out)
    print(reports.publish(out))


if __name__ == "__main__":
    main.run(few_labels)
