"""Compares models over many splits and initialisations, after Shchur et al. (2018).

glnoise pitfalls --dataset=cora,citeseer --splits=30 --inits=3
"""

import glnoise.cli.start  # noqa: F401
from glnoise import reports, sweeps
from glnoise.cli import main, options

options.define_sweep_flags(sweeps.Pitfalls.methods, ["clean"], rates="0.3")
options.define_cluster_flags()
options.define_pitfalls_flags(splits=100, inits=20)


def pitfalls() -> None:
    protocol, repeats = options.pitfalls_protocol()
    plan = options.plan("pitfalls", protocol, baseline=False, **repeats)
    plan.sweep.run(plan.candidates, plan.out)
    print(reports.publish(plan.out))


if __name__ == "__main__":
    main.run(pitfalls)
