"""Link prediction from few edges, with and without Cautious Pseudo Labeling.

glnoise links --dataset=citeseer_full --methods=gae,cpl:gae,cpl_random:gae --runs=3

--methods=all runs gae, node2vec and seal, each plain, with cpl: and with cpl_random:.
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import sweeps
from glnoise.cli import main, options

options.define_study_flags(["gae", "cpl:gae", "cpl_random:gae"], ["clean"])
RUNS = flags.DEFINE_integer("runs", 5, "Runs, each with its own split of the edges.")
flags.DEFINE_integer("rounds", None, "Rounds of pseudo-links. Default: 10.")
flags.DEFINE_list("train_shares", "10", "The percentages of the edges that train.")


def links() -> None:
    options.study("links", sweeps.LinkPrediction(), splits=RUNS.value)


if __name__ == "__main__":
    main.run(links)
