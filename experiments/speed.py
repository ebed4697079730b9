"""Times glnoise beside PyTorch on the same work, device and precision, compilation included.

glnoise speed --dataset=cora --methods=gcn,chebnet --runs=40 --cores=1
glnoise speed --dataset=cora --methods=gcn --runs=1000
glnoise speed --dataset=cora --noisygl --runs=10 --cores=1
glnoise speed --dataset=nci1 --cores=1 --epochs=30

Both run on the GPU if JAX has one. PyTorch comes with `pip install ".[peers]"`.
"""

import itertools

import pandas as pd
from absl import flags
from tqdm import tqdm

import glnoise.cli.start  # noqa: F401
from glnoise import data, sweeps
from glnoise.benchmarks import floor, graph_epochs, noisy_methods, speed
from glnoise.benchmarks.workload import SETTINGS, Workload
from glnoise.cli import data_flags, main, options
from glnoise.errors import UserError
from glnoise.runtime import usable_cores

FLAGS = flags.FLAGS
data_flags.define_name_flags()
flags.DEFINE_list(
    "methods", "gcn,chebnet,gat,appnp", f"Any of {', '.join(SETTINGS)}; with --noisygl, any method."
)
flags.DEFINE_list("peers", ",".join(speed.PEERS), "pyg, and csr: a GCN tuned by hand in PyTorch.")
flags.DEFINE_list("cores", str(usable_cores()), "How many cores each side gets.")
flags.DEFINE_integer("runs", 200, "Runs of each model.", lower_bound=1)
flags.DEFINE_integer("epochs", 200, "Epochs of each run.", lower_bound=1)
flags.DEFINE_integer("hidden", 64, "The hidden width.", lower_bound=1)
flags.DEFINE_float("peer_seconds", 30, "A peer is timed for this long, and its time is scaled up.")
flags.DEFINE_bool("floor", False, "Instead, compare a GCN epoch with a CPU core's limit.")
flags.DEFINE_bool(
    "noisygl", False, "Instead, time the NoisyGL benchmark's methods as it sets them."
)


def workload(dataset: str, model: str) -> Workload:
    name = data.load(dataset, FLAGS.data_dir).name
    return Workload(name, FLAGS.data_dir, model, FLAGS.runs, FLAGS.epochs, FLAGS.hidden)


def time_noisy_methods(peers: list[str]) -> None:
    methods = FLAGS.methods if FLAGS["methods"].present else sweeps.NoisyGL.methods
    speed.check([], peers)
    for dataset, cores in itertools.product(FLAGS.dataset, options.numbers("cores", int)):
        work = workload(dataset, "gcn")
        print(noisy_methods.time_methods(work, methods, cores).round(2).to_string(index=False))
        if "pyg" in peers:
            epoch = noisy_methods.geometric_epoch(work, cores, FLAGS.peer_seconds)
            print(f"PyTorch Geometric's GCN takes {1e3 * epoch:.1f} ms an epoch.")


def time_collections(peers: list[str]) -> None:
    speed.check([], peers)
    if FLAGS["methods"].present and [name.lower() for name in FLAGS.methods] != ["gin"]:
        raise UserError("On a collection of graphs, only gin is timed.")
    rows = [
        graph_epochs.race(
            Workload(name, FLAGS.data_dir, "gin", 1, FLAGS.epochs, FLAGS.hidden),
            cores,
            "pyg" in peers,
        )
        for name, cores in itertools.product(FLAGS.dataset, options.numbers("cores", int))
    ]
    print(pd.DataFrame(rows).round(3).to_string(index=False))
    print("Times are in seconds. An epoch of GIN includes drawing its batches, and validation.")


def time_all() -> None:
    options.refuse_beside("floor", "methods", "cores", "peers", "peer_seconds", "noisygl")
    options.refuse_beside("noisygl", "epochs", "hidden")
    if FLAGS.floor:
        print(*(floor.compare(workload(dataset, "gcn")) for dataset in FLAGS.dataset), sep="\n")
        return
    models, peers = ([name.lower() for name in names] for names in (FLAGS.methods, FLAGS.peers))
    if FLAGS.noisygl:
        time_noisy_methods(peers)
        return
    if all(name.lower() in data.COLLECTIONS for name in FLAGS.dataset):
        time_collections(peers)
        return
    speed.check(models, peers)
    workloads = [workload(dataset, model) for dataset in FLAGS.dataset for model in models]
    rows: list[dict] = []
    for work, cores in tqdm([*itertools.product(workloads, options.numbers("cores", int))]):
        rows += speed.race(work, cores, peers, FLAGS.peer_seconds)
    print(pd.DataFrame(rows).round(3).to_string(index=False, na_rep="-"))
    print(
        f"Peers ran for up to {FLAGS.peer_seconds:g} s each, and their time is scaled to all runs."
    )


if __name__ == "__main__":
    main.run(time_all)
