"""Writes an audit's tables and its page."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from glnoise.audit import figures
from glnoise.audit.findings import Audit, sentences
from glnoise.errors import UserError
from glnoise.inputs.columns import listing
from glnoise.reports.escaping import csv_text
from glnoise.reports.page import Block, Drawn, Heading, Listed, write_report
from glnoise.reports.table import MISSING, Record, Table
from glnoise.reports.wording import field, number
from glnoise.runtime import environment

FORMAT = 1
_RECORD = "audit.json"
_TABLES = ("suspects", "predictions", "confusion")
_SHOWN, _LISTED_NEIGHBOURS = 20, 6
_FIGURES = ("neighbourhoods", "curve")
_PAGE_TABLES = ("evidence", "neighbours", "backbones", "confusion")
# All that an audit may write, beside its record.
_FILES = (
    "report.html",
    *(f"{stem}.csv" for stem in _TABLES),
    *(f"figures/{stem}.{suffix}" for stem in _FIGURES for suffix in ("png", "pdf")),
    *(f"tables/{stem}.{suffix}" for stem in _PAGE_TABLES for suffix in ("md", "tex", "csv")),
)


def claim(out: Path) -> None:
    """Refuses a folder in which writing would lose something, such as notes in `suspects.csv`."""
    record = out / _RECORD
    try:
        out.mkdir(parents=True, exist_ok=True)
        written = dict(json.loads(record.read_bytes())["files"]) if record.exists() else {}
        # A manifest marks a sweep's folder, whose report has the same name.
        present = [name for name in ("manifest.json", *_FILES) if os.path.lexists(out / name)]
        foreign = [name for name in present if written.get(name) != _checksum(out / name)]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"Cannot use {out} for the results: {error}") from error
    if foreign:
        raise UserError(
            f"{out / foreign[0]} was edited, or is not recorded as an audit's. Move"
            f" {listing(foreign)}, or choose another `out`."
        )


def write(found: Audit, out: Path, settings: Mapping[str, Any]) -> None:
    claim(out)
    dataset, rate = found.dataset, found.noise_rate._asdict()
    record = {
        "format": FORMAT,
        "dataset": {"name": dataset.name, "checksum": dataset.checksum, "read": dataset.notes},
        **settings,
        "has_learned": found.has_learned,
        "noise_rate": rate if found.has_learned else None,
        "advice": found.advice and found.advice._asdict(),
        "environment": environment(),
    }
    # Written aside, so that an interruption leaves no file that `claim` would not recognise.
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        aside, lead = Path(scratch), " ".join(sentences(found))
        write_report(f"Audit of {dataset.name}", lead, _blocks(found), aside, record)
        for stem in _TABLES:
            (aside / f"{stem}.csv").write_bytes(csv_text(getattr(found, stem)).encode())
        names = [name for name in _FILES if (aside / name).exists()]
        record["files"] = {name: _checksum(aside / name) for name in names}
        (aside / _RECORD).write_text(json.dumps(record, indent=2, default=float))
        # What `claim` let stand is an earlier audit's, and must not pass for this one's.
        for name in _FILES:
            (out / name).unlink(missing_ok=True)
        for name in (_RECORD, *names):
            (out / name).parent.mkdir(exist_ok=True)
            (aside / name).replace(out / name)


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _blocks(found: Audit) -> Iterator[Block]:
    if not found.has_learned:
        return
    scored = found.suspects.dropna(subset="score")
    # Each class's likeliest errors are shown, so that one class's do not crowd the others out.
    share = _SHOWN // scored["given_label"].nunique() // 2
    is_reserved = scored.groupby("given_label").cumcount() < share
    top = scored[is_reserved | ((~is_reserved).cumsum() <= _SHOWN - is_reserved.sum())]
    yield Heading("Top suspects")
    yield Listed("evidence", _evidence(found, top))
    yield Listed("neighbours", _neighbours(found, top))
    caption = f"Each suspect, in the middle, with up to {figures.MOST_NEIGHBOURS} neighbours."
    yield Drawn("neighbourhoods", figures.neighbourhoods(found, top), caption)
    yield Heading("Noise")
    yield Listed("confusion", _confusion(found.confusion))
    yield Heading("Backbones")
    columns = {
        "agrees with the labels (%)": lambda record: f"{100 * record['agreement']:.1f}",
        "weight": lambda record: f"{record['weight']:.1f}",
    }
    note = "None sees the label that it judges. A negative weight counts against a class."
    labels = {"backbone": field("backbone")}
    yield Listed("backbones", Table.listing("Backbones", found.backbones, labels, columns, note))
    if found.curve is not None:
        yield Heading("Advice")
        caption = "The advice extends this curve, to more labels and to less noise."
        yield Drawn("curve", figures.learning_curve(found.curve), caption)


def _evidence(found: Audit, top: pd.DataFrame) -> Table:
    def favourite(backbone: str) -> Any:
        return lambda record: record[backbone] or MISSING

    labels = {"node": field("node"), "given": field("given_label")}
    columns = {
        "suggested": field("suggested_label"),
        "score": lambda record: f"{record['score']:.3f}",
        "flagged": lambda record: "yes" if record["flagged"] else "no",
        **{name: favourite(name) for name in found.backbones["backbone"]},
    }
    note = "The class that each backbone favours, without the node's own label."
    return Table.listing("Evidence", top.join(found.opinions), labels, columns, note)


def _neighbours(found: Audit, top: pd.DataFrame) -> Table:
    def around(node: int) -> dict[str, Any]:
        near = found.predictions.loc[figures.neighbours(found, node)]
        labels = near["given_label"].replace("", "no label")
        counts = labels.value_counts().head(_LISTED_NEIGHBOURS).items()
        some = (near["node"] + " (" + labels + ")").head(_LISTED_NEIGHBOURS)
        return {
            "neighbours": len(near),
            "their labels": ", ".join(f"{count} × {label}" for label, count in counts),
            "some of them": ", ".join(some),
        }

    rows = pd.DataFrame(map(around, top.index), top.index)
    labels = {"node": field("node"), "given": field("given_label")}
    columns = {name: field(name) for name in rows}
    return Table.listing("Neighbourhoods", top[["node", "given_label"]].join(rows), labels, columns)


def _confusion(confusion: pd.DataFrame) -> Table:
    def share(record: Record) -> str:
        if record["true_label"] == record["given_label"]:
            return f"{number(record['share'])} (at most {number(record['high'])})"
        return f"{number(record['share'])} (at least {number(record['low'])})"

    note = (
        "Of each true class, the percentage given each label, as far as the graph shows it. Errors"
        " that follow the features stay hidden, so each confusion is bounded only from below."
    )
    labels = {"true class": field("true_label")}
    return Table.grid("Class confusion", confusion, labels, field("given_label"), share, note)
