"""Tries the audit on graphs whose true labels are known, with injected errors or real ones.

glnoise audit_trials --dataset=cora --methods=stacked,cleanlab --rates=0.1
glnoise audit_trials --dataset=cora --noise=gpt35 --review --runs=5
glnoise audit_trials --dataset=cora --advice --rates=0.1,0.3 --runs=6
"""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd
from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import data, inputs, sweeps
from glnoise.benchmarks import advice, detection, reviews
from glnoise.cli import data_flags, main, options
from glnoise.data.real_labels import GPT35
from glnoise.errors import UserError, choose
from glnoise.reports import style
from glnoise.reports.escaping import csv_text

FLAGS = flags.FLAGS
data_flags.define_data_flags()
flags.DEFINE_list("methods", "stacked,confident", f"Any of {', '.join(detection.METHODS)}.")
flags.DEFINE_list("noise", "uniform,pair", f"Any of uniform, pair and, on Cora, {GPT35}.")
flags.DEFINE_list("rates", "0.1", "Noise rates, as fractions.")
flags.DEFINE_string("labels", None, "Real labels in place of noise. Each column is tried alone.")
flags.DEFINE_integer("runs", 3, "Draws of the labelled nodes and their errors.", lower_bound=1)
flags.DEFINE_float("share", 0.6, "The share of the nodes with a label, under noise.", 0.001, 1)
flags.DEFINE_bool("review", False, "Simulate the review loop, and not the detectors.")
flags.DEFINE_integer("batches", 4, "How many batches a review checks.", lower_bound=1)
flags.DEFINE_integer("batch", 50, "How many labels each has.")
flags.DEFINE_bool("rivals", True, "Also review in cleanlab's order, and in a random one.")
flags.DEFINE_bool("advice", False, "Try the advice, at 5% and 20% labelled, and not the detectors.")
flags.DEFINE_string("out", None, "The folder for trials.csv. Default: results/<script>-<dataset>.")


def trials(dataset: data.Dataset) -> Iterator[dict[str, Any]]:
    known = {name: name for name in (*detection.NOISES, GPT35)}
    is_injected = FLAGS["noise"].present or not FLAGS.labels
    noises = [choose("noise", name, known) for name in FLAGS.noise] if is_injected else []
    rates = options.numbers("rates", float)
    if not all(0 <= rate < 1 for rate in rates):
        raise UserError("Each rate must be at least 0 and below 1.")
    conditions = list(itertools.product([name for name in noises if name != GPT35], rates))
    if FLAGS.advice:
        if GPT35 in noises:
            raise UserError("The advice is tried on injected noise alone.")
        return advice.simulate(dataset, conditions, FLAGS.runs)
    named = [x for x in (FLAGS.labels, GPT35 if GPT35 in noises else None) if x]
    real = [inputs.read_sources(x, dataset) for x in named]
    draws = detection.draws(dataset, conditions, real, FLAGS.runs, FLAGS.share)
    if FLAGS.review:
        return reviews.simulate(dataset, draws, FLAGS.batches, FLAGS.batch, FLAGS.rivals)
    return detection.measure(dataset, FLAGS.methods, draws)


def audit_trials() -> None:
    options.refuse_beside("advice", "methods", "share", "review", "labels")
    options.refuse_beside("review", "methods")
    if not FLAGS.review and any(FLAGS[x].present for x in ("batches", "batch", "rivals")):
        raise UserError("--batches, --batch and --rivals go with --review.")
    sweeps.keep_compiled()
    datasets = data_flags.datasets()
    path = options.results_folder("audit_trials", datasets) / "trials.csv"
    if path.exists():
        raise UserError(f"{path} exists. Choose another --out.")
    rows = pd.DataFrame(itertools.chain(*map(trials, datasets)))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(csv_text(rows).encode())
    if FLAGS.review:
        style.save(reviews.figure(rows), path.parent, "reviews")
    summarise = (advice if FLAGS.advice else reviews if FLAGS.review else detection).summarise
    print(summarise(rows).round(3).to_string(na_rep="–"), f"\nTrials: {path}", sep="\n")


if __name__ == "__main__":
    main.run(audit_trials)
