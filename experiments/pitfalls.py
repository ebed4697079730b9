"""Compares models over many splits and initialisations, after Shchur et al. (2018).

glnoise pitfalls --dataset=cora,citeseer --splits=30 --inits=3
"""

import glnoise.cli.start  # noqa: F401
from glnoise import sweeps
from glnoise.cli import main, options

options.define_study_flags(sweeps.Pitfalls.methods, ["clean"])
options.define_pitfalls_flags(splits=100, inits=20)


def pitfalls() -> None:
    protocol, repeats = options.pitfalls_protocol()
    options.study("pitfalls", protocol, with_clean=False, **repeats)


if __name__ == "__main__":
    main.run(pitfalls)
