"""Makes `runs.csv`, the tables, the figures and the page of a results folder."""

from pathlib import Path

from glnoise.errors import UserError, choose
from glnoise.reports import rates
from glnoise.reports.benchmark import benchmark_report
from glnoise.reports.comparison import comparison_report
from glnoise.reports.curves import curves_report
from glnoise.reports.details import Details
from glnoise.reports.escaping import csv_text
from glnoise.reports.few_labels import few_labels_report
from glnoise.reports.links import links_report
from glnoise.reports.pseudo_labels import pseudo_labels_report
from glnoise.sweeps import Folder
from glnoise.sweeps.folder import method_labels

_REPORTS = {
    "curves": curves_report,
    "noisygl": benchmark_report,
    "few_labels": few_labels_report,
    "links": links_report,
    "links_rgib": links_report,
    "pseudo_labels": pseudo_labels_report,
}


def publish(path: str | Path, out: str | Path | None = None, *, baseline: str | None = None) -> str:
    """Reports on every run stored under `path`, and returns the summary. Nothing is trained.

    The files go into the folder itself, or into `out`. Each method's paired gain over
    `baseline` is reported too.
    """
    source = Folder(path)
    names = method_labels(source.manifest())
    if baseline is not None:
        spellings = {label: name for name, label in names.items()} | {name: name for name in names}
        baseline = choose("baseline", baseline, spellings)
    target = source if out is None else Folder(out)
    if target.path.resolve() != source.path.resolve() and any(target.path.glob("*")):
        raise UserError(f"{target.path} is not empty. Choose another `out`.")
    # Reading under the lock makes the last process to finish the one whose report stays.
    with target.lock("folder"):
        manifest, runs = source.manifest(), source.runs()
        if runs.empty:
            return f"{source.path} holds no finished run yet."
        target.write("runs.csv", csv_text(runs))
        if len(rounds := source.rounds()):
            target.write("rounds.csv", csv_text(rounds))
        if len(history := source.history()):
            target.write("history.csv", csv_text(history))
        if manifest["study"]["tuning"]:
            return f"Every trial's runs are in {target.path / 'runs.csv'}."
        protocol = manifest["study"]["protocol"]["name"]
        if len(missed := rates.missed(runs, by_dataset=protocol in _REPORTS)):
            runs, rounds, history = (rates.as_reached(x, missed) for x in (runs, rounds, history))
            manifest |= {"remarks": rates.sentences(missed)}
        report = _REPORTS.get(protocol, comparison_report)
        summary = report(runs, target.path, manifest, Details(rounds, history, baseline))
    return f"{summary}\n\nReport: {target.path / 'report.html'}\nRuns: {target.path / 'runs.csv'}"
