"""Reads the manifests of earlier releases as the present one would have written them."""

import copy
from typing import Any

from glnoise.methods.settings import ADDED


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """Fills in what releases before 0.7 left unsaid, with the values that their runs had."""
    releases = (x["glnoise"] for x in manifest["environments"] if "glnoise" in x)
    if all(tuple(map(int, release.split(".")[:2])) >= (0, 7) for release in releases):
        return manifest
    study = {"precision": "float32"} | copy.deepcopy(manifest["study"])
    for dataset in study["datasets"].values():
        for method in dataset["methods"].values():
            for name, (value, sibling) in ADDED.items():
                if sibling in method["settings"]:
                    method["settings"].setdefault(name, value)
    return manifest | {"study": study}
