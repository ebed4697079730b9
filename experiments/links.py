"""Link prediction from few edges, with and without Cautious Pseudo Labeling.

glnoise links --dataset=citeseer_full --methods=gae,cpl:gae,cpl_random:gae --runs=3

--methods=all runs gae, node2vec and seal, each plain, with cpl: and with cpl_random:.
"""

from absl import flags

import glnoise.cli.start  # noqa: F401
from glnoise import reports, sweeps
from glnoise.cli import main, options
from glnoise.sweeps.link_protocol import NAMES, configure_links
from glnoise.sweeps.links import sweep_links

FLAGS = flags.FLAGS
options.define_data_flags()
flags.DEFINE_list("methods", "gae,cpl:gae,cpl_random:gae", f"Any of {', '.join(NAMES)}; or all.")
flags.DEFINE_integer("runs", 5, "Runs, each with its own split of the edges.")
flags.DEFINE_integer("rounds", None, "Rounds of pseudo-links. Default: 10.")
flags.DEFINE_list("train_shares", "10", "The percentages of the edges that train.")
flags.DEFINE_bool("ablate", False, "Also run cpl:gae with each view alone, and with none.")
options.define_run_flags()


def links() -> None:
    sweeps.use_whole_machine()
    methods = NAMES if [name.lower() for name in FLAGS.methods] == ["all"] else FLAGS.methods
    candidates = configure_links(methods, options.overrides(), ablate=FLAGS.ablate)
    shares = options.numbers("train_shares", float)
    datasets = options.datasets()
    out = options.results_folder("links", datasets)
    sweep_links(
        datasets, candidates, runs=FLAGS.runs, seed=FLAGS.seed, train_shares=shares, out=out
    )
    print(reports.publish(out))


if __name__ == "__main__":
    main.run(links)
