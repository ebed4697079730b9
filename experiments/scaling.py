"""Measures a sweep's time and peak memory on generated graphs of degree 20 and 128 features.

glnoise scaling --nodes=10000,100000,1000000
"""

import itertools

import pandas as pd
from absl import flags
from tqdm import tqdm

import glnoise.cli.start  # noqa: F401
from glnoise.benchmarks.isolation import isolated
from glnoise.benchmarks.scaling import measure
from glnoise.cli import main, options
from glnoise.runtime import usable_cores

flags.DEFINE_list("nodes", "10000,100000,1000000", "The sizes of the graphs.")
flags.DEFINE_list("runs", "1", "The numbers of runs.")
EPOCHS = flags.DEFINE_integer("epochs", 20, "Epochs of each run.")
METHOD = flags.DEFINE_string("method", "gcn", "The model or method to train.")


def scaling() -> None:
    sizes = [*itertools.product(options.numbers("nodes", int), options.numbers("runs", int))]
    rows = [
        isolated(usable_cores(), measure, *size, EPOCHS.value, METHOD.value) for size in tqdm(sizes)
    ]
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main.run(scaling)
