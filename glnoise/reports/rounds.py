"""How measures change over the rounds of pseudo-labelling, for nodes and for links."""

from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from glnoise.reports import style
from glnoise.reports.page import Block, Drawn, Listed
from glnoise.reports.scenarios import METHOD, Scenario
from glnoise.reports.table import Format, Table
from glnoise.reports.wording import field, number
from glnoise.sweeps.folder import IDENTITY

_OF_NODES = {
    "val_accuracy": "Validation accuracy (%)",
    "test_accuracy": "Test accuracy (%)",
    "pseudo_labels": "Pseudo-labels",
    "pseudo_error": "Pseudo-label error (%)",
    "inconsistency": "Inconsistency A (%)",
    "threshold": "Threshold q (%)",
    "bound": "Bound 2(q + A) (%)",
    "covariance": "Covariance",
    "held": "Bound held (% of runs)",
}
_NODES_NOTE = (
    "Means over runs. All but validation accuracy, q and A use true labels, and choose nothing. The"
    " bound on the test error says nothing at 100% or above. A negative covariance means that the"
    " chosen nodes had a lower true loss than the other candidates."
)
_OF_LINKS = {
    "pseudo_links": "Pseudo-links",
    "val_auc": "Validation AUC (%)",
    "test_auc": "Test AUC (%)",
    "true_share": "True pseudo-links (%)",
    "inconsistency": "Inconsistency (%)",
    "truncated": "Subgraphs cut short (%)",
}
_LINKS_NOTE = (
    "Means over splits. True pseudo-links: the share of all so far that are held-out edges."
    " Inconsistency: the share of test pairs on which a view contradicts the clean one."
)


def with_oracle(runs: pd.DataFrame, rounds: pd.DataFrame, score: str) -> pd.DataFrame:
    """Checked runs with `oracle`, the highest test score of any of a run's rounds."""
    if rounds.empty:
        return runs.assign(oracle=float("nan"))
    runs = runs.join(rounds.groupby(IDENTITY)[score].max().rename("oracle"), on=IDENTITY)
    # Staged self-training reports a network that it trains after its last round.
    return runs.assign(oracle=runs["oracle"].clip(lower=runs["score"]))


def node_rounds(rounds: pd.DataFrame, scenario: Scenario) -> Iterator[Block]:
    """A table and a figure of the scenario's rounds, if any method has rounds."""
    if len(own := scenario.of(rounds).reindex(columns=["method", "round", *_OF_NODES])):
        held = (1 - own["test_accuracy"] <= own["bound"]).astype(float).where(own["bound"].notna())
        yield from _blocks(own.assign(held=held), scenario, _OF_NODES, _NODES_NOTE)


def link_rounds(rounds: pd.DataFrame, scenario: Scenario) -> Iterator[Block]:
    own = scenario.of(rounds).reindex(columns=["method", "round", *_OF_LINKS])
    if (own["round"] > 0).any():
        yield from _blocks(own, scenario, _OF_LINKS, _LINKS_NOTE)


def _blocks(
    rounds: pd.DataFrame, scenario: Scenario, titles: Mapping[str, str], note: str
) -> Iterator[Block]:
    means = rounds.groupby(["method", "round"], sort=False).mean().reset_index()

    def entry(name: str) -> Format:
        spec = ".4f" if name == "covariance" else ".0f"
        return lambda row: number(row[name]) if "%" in titles[name] else number(row[name], spec, 1)

    columns = {title: entry(name) for name, title in titles.items() if means[name].notna().any()}
    labels, title = METHOD | {"round": field("round")}, f"Rounds on {scenario.name}"
    yield Listed(f"rounds-{scenario.stem}", Table.listing(title, means, labels, columns, note))
    yield Drawn(f"rounds-{scenario.stem}", _figure(means, titles), f"{title}. {note}")


@style.paper_style()
def _figure(means: pd.DataFrame, titles: Mapping[str, str]) -> Figure:
    """A panel for each of these columns that has a value. Titles with a % show percentages."""
    shown = {name: title for name, title in titles.items() if means[name].notna().any()}
    looks = {method: style.look(index) for index, method in enumerate(means["method"].unique())}
    figure, axes = style.panels(list(shown.values()), height=1.9, shared=False)
    for panel, (name, title) in zip(axes, shown.items(), strict=True):
        for method, own in means.groupby("method", sort=False):
            panel.plot(own["round"], own[name] * (100 if "%" in title else 1), **looks[method])
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.supxlabel("Round")
    style.legend(figure, looks)
    return figure
