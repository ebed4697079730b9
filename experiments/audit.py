"""Finds the labels of a graph that are likely to be wrong, and predicts every node.

glnoise audit --dataset=my_graph/ --check_cost=1 --label_cost=2 --budget=200
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import audit, sweeps
from glnoise.cli import main, options
from glnoise.errors import UserError

FLAGS = flags.FLAGS
options.define_data_flags()
options.define_device_flags()
flags.DEFINE_string("labels", None, "A .npy of class numbers, -1 for none, to audit instead.")
flags.DEFINE_string("detector", "stacked", f"One of {', '.join(audit.DETECTORS)}.")
flags.DEFINE_float("check_cost", None, "For advice: what it costs to check one label.")
flags.DEFINE_float("label_cost", None, "What it costs to label one more node.")
flags.DEFINE_float("budget", None, "What there is to spend. Default: enough to check a tenth.")
flags.DEFINE_integer("seed", 0, "Decides the folds and the resamples.")
flags.DEFINE_string("out", None, "The results folder. Default: results/audit-<dataset>.")


def audit_labels() -> None:
    sweeps.keep_compiled()
    prices = FLAGS.check_cost, FLAGS.label_cost
    if None in prices and (*prices, FLAGS.budget) != (None, None, None):
        raise UserError("Advice needs both --check_cost and --label_cost.")
    if len(FLAGS.dataset) != 1:
        raise UserError("An audit takes one graph.")
    labels = sweeps.read_labels(FLAGS.labels) if FLAGS.labels else None
    [dataset] = options.datasets()
    costs = None if None in prices else audit.Costs(*prices, FLAGS.budget)
    out = options.results_folder("audit", [dataset])
    found = audit.audit(
        dataset, labels=labels, detector=FLAGS.detector, costs=costs, seed=FLAGS.seed, out=out
    )
    print(f"{found}\n\nReport: {out / 'report.html'}\nSuspects: {out / 'suspects.csv'}")


if __name__ == "__main__":
    main.run(audit_labels)
