"""An audit's folder, in which no file of the user's is ever lost."""

import hashlib
import itertools
import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from glnoise.audit import report
from glnoise.audit.checks import KEPT, SHEET, Checks, kept_sheets
from glnoise.audit.findings import Audit
from glnoise.audit.sheet import sheet_text
from glnoise.data import Dataset
from glnoise.errors import UserError
from glnoise.inputs.columns import listing
from glnoise.reports.escaping import csv_text
from glnoise.runtime import environment

FORMAT = 1
_RECORD, _EARLIER = "audit.json", "earlier"
_TABLES = ("suspects", "predictions", "confusion", "classes", "sources")
_PAGE_TABLES = ("evidence", "neighbours", "backbones", "confusion", "classes", "sources")
# All that an audit of any release may have written, beside its record.
_FILES = (
    "report.html",
    SHEET,
    *(f"{stem}.csv" for stem in _TABLES),
    *(f"figures/{stem}.{end}" for stem in ("neighbourhoods", "curve") for end in ("png", "pdf")),
    *(f"tables/{stem}.{end}" for stem in _PAGE_TABLES for end in ("md", "tex", "csv")),
)


class Folder:
    """Refuses at once a folder in which writing would lose something, such as notes in a table.

    A file of the folder's that was filled in and is among the `sheets` is moved into `verdicts`.
    """

    def __init__(self, out: Path, dataset: Dataset, sheets: Sequence[object]) -> None:
        self._out, self._dataset, self._graph = out, dataset, _graph_checksum(dataset)
        self._checked: list[str] = []
        self._sheets = {
            Path(x).expanduser().resolve() for x in sheets if isinstance(x, str | os.PathLike)
        }
        self._moves()

    def remarks(self, checks: Checks) -> Iterator[str]:
        """What becomes of the verdicts that this folder has seen."""
        for name, target in self._moves().items():
            if target.parent.name == KEPT:
                yield f"Your {name} is now {target}, and counts in every later audit there."
        if lost := len(set(self._checked) - set(self._dataset.node_names[checks.is_checked])):
            yield (
                f"The last audit in {self._out} had verdicts on {lost:,} nodes that these lack."
                " Name all sheets so far, or those nodes may be asked again."
            )

    def write(self, found: Audit, settings: Mapping[str, Any]) -> None:
        out, dataset, accuracy = self._out, found.dataset, found.corrected_accuracy
        has_rate = found.has_learned or len(found.verdicts)
        described = {"name": dataset.name, "checksum": dataset.checksum, "graph": self._graph}
        record = {
            "format": FORMAT,
            "dataset": described | {"read": dataset.notes},
            **settings,
            "has_learned": found.has_learned,
            "checked": found.verdicts["node"].tolist(),
            "noise_rate": found.noise_rate._asdict() if has_rate else None,
            "corrected_accuracy": accuracy and accuracy._asdict(),
            "outlook": found.outlook and found.outlook._asdict(),
            "advice": found.advice and found.advice._asdict(),
            "environment": environment(),
        }
        texts = {f"{stem}.csv": csv_text(getattr(found, stem)) for stem in _TABLES}
        texts[SHEET] = sheet_text(found.review, dataset)
        if not len(found.sources):
            del texts["sources.csv"]
        # Written aside, so that an interruption leaves no file that would not be recognised.
        with tempfile.TemporaryDirectory(dir=out) as scratch:
            shown = record | {"checked": len(found.verdicts)}
            report.write(found, texts[SHEET], aside := Path(scratch), shown)
            for name, text in texts.items():
                (aside / name).write_bytes(text.encode())
            names = [name for name in _FILES if (aside / name).exists()]
            record["files"] = {name: _checksum(aside / name) for name in names}
            (aside / _RECORD).write_text(json.dumps(record, indent=2, default=float))
            for name, target in self._moves().items():
                _move(out / name, target)
            # What is left is an earlier audit's, and must not pass for this one's.
            for name in _FILES:
                (out / name).unlink(missing_ok=True)
            for name in (_RECORD, *names):
                _move(aside / name, out / name)

    def _moves(self) -> dict[str, Path]:
        """Where each file goes that is in the way, but is not as an audit recorded it."""
        out, record = self._out, self._out / _RECORD
        try:
            out.mkdir(parents=True, exist_ok=True)
            stored = json.loads(record.read_bytes()) if record.exists() else {"files": {}}
            written, graph = dict(stored["files"]), stored.get("dataset", {}).get("graph")
            # A manifest marks a sweep's folder, whose report has the same name.
            present = [name for name in ("manifest.json", *_FILES) if os.path.lexists(out / name)]
            foreign = [name for name in present if written.get(name) != _checksum(out / name)]
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"Cannot use {out} for the results: {error}") from error
        if kept_sheets(out) and graph not in (None, self._graph):
            raise UserError(
                f"{out / KEPT} holds verdicts on another graph. Choose another `out`, and if they"
                " apply to this one too, name its sheets in `verdicts`."
            )
        self._checked = stored.get("checked", []) if graph == self._graph else []
        places = (out / KEPT / f"sheet-{number}.csv" for number in itertools.count(1))
        free = (place for place in places if not os.path.lexists(place))
        moves = {name: next(free) for name in foreign if (out / name).resolve() in self._sheets}
        # Release 0.4.0 recorded no figure or table of its page, so any may have been edited.
        if "report.html" in written and "checked" not in stored:
            unknown = (name for name in foreign if "/" in name and name not in written)
            moves |= {x: out / _EARLIER / x for x in unknown if not (out / _EARLIER / x).exists()}
        if foreign := [name for name in foreign if name not in moves]:
            hint = " If it has your verdicts, name it in `verdicts`." if SHEET in foreign else ""
            raise UserError(
                f"{out / (SHEET if hint else foreign[0])} was edited, or is not recorded as an"
                f" audit's.{hint} Move {listing(foreign)}, or choose another `out`."
            )
        return moves


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    file.replace(target)


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _graph_checksum(dataset: Dataset) -> str:
    """Of the edges alone, since the table of nodes may be mended and sorted between batches."""
    order = dataset.node_names.argsort()
    edges = dataset.adjacency[order][:, order].sorted_indices()
    parts = edges.indptr, edges.indices
    return hashlib.sha256(b"".join(x.astype("<i8").tobytes() for x in parts)).hexdigest()
