"""Trains a model on all of a graph's labels, and saves it for `glnoise predict`.

glnoise fit --dataset=my_graph/ --out=my_model.glnoise
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import sweeps
from glnoise.cli import data_flags, main, options
from glnoise.errors import UserError
from glnoise.estimator import Classifier, files

FLAGS = flags.FLAGS
data_flags.define_data_flags()
options.define_run_flags(out="The file to save. Default: results/fit-<dataset>.")
data_flags.define_label_flags()
options.define_plugin_flag()
flags.DEFINE_list("methods", "auto", "One of auto, a model (gcn), or one with a loss (gce:gat).")


def fit() -> None:
    sweeps.keep_compiled()
    if len(FLAGS.methods) != 1:
        raise UserError("A model is one method, fitted to one graph.")
    [method], overrides = FLAGS.methods, options.overrides()
    settings = {**overrides.get("*", {}), **overrides.get(method, {})}
    if others := overrides.keys() - {"*", method}:
        raise UserError(f"--set names {min(others)}, but the method is {method}.")
    dataset, sources = data_flags.labelled_graph()
    file = files.claim(options.results_folder("fit", [dataset]))
    model = Classifier(method, settings, FLAGS.seed, options.items("plugins"))
    model.fit(dataset, sources, verdicts=options.items("verdicts")).save(file)
    print(f"{method} has learned from {model.n_labels_:,} labels.\nModel: {file}")


if __name__ == "__main__":
    main.run(fit)
