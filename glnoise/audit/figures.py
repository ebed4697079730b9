"""The suspects' neighbourhoods, and the learning curve behind the advice."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from glnoise.audit.findings import Audit, class_names
from glnoise.reports import style

MOST_NEIGHBOURS = 16


def neighbours(found: Audit, node: int) -> np.ndarray:
    """The labelled ones first."""
    nodes = found.dataset.adjacency[[node]].indices
    return nodes[np.argsort(found.dataset.labels[nodes] < 0, kind="stable")]


@style.paper_style()
def neighbourhoods(found: Audit, top: pd.DataFrame) -> Figure:
    looks: dict[str, dict[str, Any]] = {
        "has the given label": {"color": style.COLOURS[2], "marker": "s", "linestyle": ""},
        "has the predicted label": {"color": style.COLOURS[0], "marker": "o", "linestyle": ""},
        "has another": {"color": style.COLOURS[6], "marker": "^", "linestyle": ""},
        "has none": {"color": "#cccccc", "marker": ".", "linestyle": ""},
    }
    titles = [style.label(node, 18) for node in top["node"]]
    figure, panels = style.panels(titles, height=1.3, columns=5, shared=False)
    names, styles = class_names(found.dataset), list(looks.values())
    for panel, node in zip(panels, top.index, strict=True):
        shown = np.r_[node, neighbours(found, node)[:MOST_NEIGHBOURS]]
        labels, own = names[found.dataset.labels[shown]], found.predictions.loc[node]
        tests = [labels == own["given_label"], labels == own["predicted_label"], labels != ""]
        kinds = np.select(tests, [0, 1, 2], 3)
        angles = np.argsort(np.argsort(kinds[1:])) / max(len(shown) - 1, 1)
        places = np.r_[0, np.exp(2j * np.pi * angles)]
        ends = places[np.array(found.dataset.adjacency[shown][:, shown].nonzero())]
        panel.plot(ends.real, ends.imag, color="#dddddd", linewidth=0.6)
        for number, look in enumerate(styles):
            panel.plot(places[kinds == number].real, places[kinds == number].imag, ms=6, **look)
        panel.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect=1)
        panel.set_axis_off()
    style.legend(figure, looks)
    return figure


@style.paper_style()
def learning_curve(curve: pd.DataFrame) -> Figure:
    figure, [panel] = style.panels(["Your labels, thinned"])
    looks = {"as given": style.look(0), "with more noise": style.look(1)}
    for (_, own), look in zip(curve.groupby("signal", sort=False), looks.values(), strict=True):
        panel.plot(own["labels"], 100 * own["accuracy"], **look)
    panel.set(xlabel="Labels", ylabel="Estimated accuracy (%)")
    style.legend(figure, looks)
    return figure
