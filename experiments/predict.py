"""Predicts the class of every node by a saved model. The graph needs no labels.

glnoise predict --model=my_model.glnoise --dataset=new_graph/ --out=predicted/
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import sweeps
from glnoise.cli import data_flags, main, options
from glnoise.errors import UserError
from glnoise.estimator import Classifier, files

FLAGS = flags.FLAGS
data_flags.define_data_flags()
options.define_device_flags()
options.define_plugin_flag()
flags.DEFINE_string("model", None, "What `glnoise fit` saved.")
flags.DEFINE_string("out", None, "The results folder. Default: results/predict-<dataset>.")


def predict() -> None:
    sweeps.keep_compiled()
    if not FLAGS.model or len(FLAGS.dataset) != 1:
        raise UserError("Give one saved model as --model, and one graph.")
    model = Classifier.load(FLAGS.model, options.items("plugins"))
    [dataset] = data_flags.datasets(whole=None, **model.reading_)
    folder = options.results_folder("predict", [dataset])
    print(f"Predictions: {files.write_predictions(model.predict_table(dataset), folder)}")


if __name__ == "__main__":
    main.run(predict)
