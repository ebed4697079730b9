from pathlib import Path

import nbclient
import nbformat
import pytest

FOLDER = Path(__file__).parents[1] / "experiments" / "notebooks"


@pytest.mark.parametrize(
    ("name", "shown"),
    [("first_curve", "image/png"), ("own_method", "capped:gcn"), ("audit", "Estimated noise rate")],
)
def test_a_notebook_runs(name, shown, tmp_path, optimised):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    assert shown in str([cell.get("outputs") for cell in notebook.cells])
