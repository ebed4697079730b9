"""Tries the audit on graphs whose labels are known, by injecting errors.

glnoise audit_trials --dataset=cora --methods=stacked,cleanlab --rates=0.1
glnoise audit_trials --dataset=cora --advice --rates=0.1,0.3 --runs=6
"""

import itertools

import pandas as pd
from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import sweeps
from glnoise.audit import DETECTORS
from glnoise.benchmarks import advice, detection
from glnoise.cli import main, options
from glnoise.errors import UserError, choose
from glnoise.reports.escaping import csv_text

FLAGS = flags.FLAGS
options.define_data_flags()
flags.DEFINE_list("methods", "stacked,confident", f"Any of {', '.join(DETECTORS)}, cleanlab.")
flags.DEFINE_list("noise", "uniform,pair", "Either or both of uniform and pair.")
flags.DEFINE_list("rates", "0.1", "Noise rates, as fractions.")
flags.DEFINE_integer("runs", 3, "Draws of the labelled nodes and their errors.", lower_bound=1)
flags.DEFINE_float("share", 0.6, "The share of the nodes that are labelled.", 0.001, 1)
flags.DEFINE_bool("advice", False, "Try the advice, at 5% and 20% labelled, and not the detectors.")
flags.DEFINE_string("out", None, "The folder for trials.csv. Default: results/<script>-<dataset>.")


def audit_trials() -> None:
    options.refuse_beside("advice", "methods", "share")
    sweeps.keep_compiled()
    noises = [choose("noise", x, {name: name for name in detection.NOISES}) for x in FLAGS.noise]
    rates = options.numbers("rates", float)
    if not all(0 <= rate < 1 for rate in rates):
        raise UserError("Each rate must be at least 0 and below 1.")
    conditions = list(itertools.product(noises, rates))
    datasets = options.datasets()
    path = options.results_folder("audit_trials", datasets) / "trials.csv"
    if path.exists():
        raise UserError(f"{path} exists. Choose another --out.")
    rows = pd.DataFrame(
        row
        for dataset in datasets
        for row in (
            advice.simulate(dataset, conditions, FLAGS.runs)
            if FLAGS.advice
            else detection.measure(dataset, FLAGS.methods, conditions, FLAGS.runs, FLAGS.share)
        )
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(csv_text(rows).encode())
    summarise = advice.summarise if FLAGS.advice else detection.summarise
    print(summarise(rows).round(3).to_string(na_rep="–"), f"\nTrials: {path}", sep="\n")


if __name__ == "__main__":
    main.run(audit_trials)
