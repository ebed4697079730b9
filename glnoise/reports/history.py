"""The memorisation figure: how a method fits its right and its wrong labels as it trains."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from glnoise.reports import style
from glnoise.reports.page import Block, Drawn, Heading
from glnoise.reports.scenarios import scenarios

_LINES = {
    "accuracy_on_right": "Rightly labelled",
    "memorised": "Wrongly labelled, as given",
    "accuracy_on_wrong": "Wrongly labelled, in truth",
    "val_accuracy": "Validation",
    "val_auc": "Validation AUC",
}
_MOST_FIGURES = 12
_NOTE = (
    "Means over the runs that did not fail, up to the end of the shortest. Where wrongly labelled"
    " training nodes are predicted as given, their labels have been memorised."
)


def history_blocks(runs: pd.DataFrame, history: pd.DataFrame) -> Iterator[Block]:
    """A figure for each dataset and noise, at the largest budget, with the noisiest first."""
    if history.empty:
        return
    keys = ["dataset", "method", "noise", "rate", "budget", "split", "draw", "init"]
    history = history.merge(runs.loc[runs["status"] == "ok", keys])
    largest = history.groupby(["dataset", "noise", "rate"])["budget"].transform("max")
    history = history[history["budget"] == largest]
    shown = runs.merge(history[keys].drop_duplicates()).sort_values("rate", ascending=False)
    for number, scenario in zip(range(_MOST_FIGURES), scenarios(shown), strict=False):
        if number == 0:
            yield Heading("Training history")
        figure = _figure(scenario.of(history))
        yield Drawn(f"memorisation-{scenario.stem}", figure, f"{scenario.name}. {_NOTE}")


@style.paper_style()
def _figure(history: pd.DataFrame) -> Figure:
    present = [name for name in _LINES if name in history and history[name].notna().any()]
    looks = {name: style.look([*_LINES].index(name)) for name in present}
    figure, axes = style.panels(list(history["method"].unique()))
    for panel, (_, own) in zip(axes, history.groupby("method", sort=False), strict=True):
        by_epoch = own.groupby("epoch")
        means = by_epoch[present].mean()[by_epoch.size() == by_epoch.size().max()]
        for name, look in looks.items():
            # A single epoch, as `auto` has, would draw no line.
            panel.plot(100 * means[name], markevery=None if len(means) == 1 else [], **look)
    figure.supxlabel("Epoch, or round")
    figure.supylabel("Score (%)")
    style.legend(figure, {_LINES[name]: look for name, look in looks.items()})
    return figure
