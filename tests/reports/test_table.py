import io
import shutil
import subprocess

import pandas as pd
import pytest

from glnoise.reports import Table, csv_text
from glnoise.reports.escaping import file_stem, latex, markdown
from glnoise.reports.wording import estimate, field


def grid(methods, datasets=("cora",)):
    rows = [
        {"method": m, "dataset": d, "mean": 0.81234, "low": 0.8, "high": 0.82, "best": i == 0}
        for i, m in enumerate(methods)
        for d in datasets
    ]
    labels = {"method": field("method")}
    return Table.grid("Accuracy", pd.DataFrame(rows), labels, field("dataset"), estimate("mean"))


def test_every_format_marks_the_best():
    table = grid(["gcn", "mlp"])
    assert table.text().splitlines()[2:] == [
        "gcn     81.2 [80.0, 82.0] *",
        "mlp     81.2 [80.0, 82.0]",
    ]
    assert "| gcn | **81.2 [80.0, 82.0]** |\n| mlp | 81.2 [80.0, 82.0] |" in table.markdown()
    assert "\\midrule\ngcn & \\textbf{81.2 {[}80.0, 82.0{]}} \\\\" in table.latex()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(table.csv())), table.data)


def test_wide_tables_continue_underneath():
    text = grid(["gcn"], [f"graph{index}" for index in range(12)]).text()
    assert max(map(len, text.splitlines())) <= 110
    assert (text.count("81.2"), text.count("gcn")) == (12, 3)


def test_markup_stays_text():
    assert markdown("a|*b* [c](d) <e>\n") == r"a\|\*b\* [c\](d) \<e\>\\n"
    assert latex(r"\x{a_b} & 5%") == r"\textbackslash{}x\{a\_b\} \& 5\%"
    assert "\x1b" not in grid(["\x1b[31mred"]).text()


@pytest.mark.parametrize("dtype", [object, "str", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@a", "\t=1", " =1"])
def test_csv_neutralises_formulas_but_not_numbers(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype), "gap": -0.5})
    assert csv_text(frame) == f"'{text},gap\n'{text},-0.5\n"
    assert frame[text][0] == text


def test_csv_leaves_a_class_named_minus_one_as_typed():
    assert csv_text(pd.DataFrame({"label": ["-1"]})) == "label\n-1\n"


def test_file_stems_are_safe_and_distinct():
    stems = [file_stem("curves", name) for name in ["a_b", "a:b", "a/b", "A_b", "..", "é" * 300]]
    assert len(set(stems)) == len(stems)
    assert all(stem.replace("-", "_").isidentifier() and len(stem) < 60 for stem in stems)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
def test_latex_compiles_and_its_label_can_be_referred_to(tmp_path):
    names = [r"a_b & 100% {x} \input{y} ~^ <|> [1] * $ #", "naïve – ±", "β-GCN ≤ 猫 🙂"]
    names[1] += "".join(map(chr, [*range(0xA1, 0x180), *range(0x391, 0x3CA)]))
    names[0] += " λ 猫"
    frame = pd.DataFrame({"method": names, "best": [True, False, False]})
    table = Table.grid(
        names[0], frame, {"method": lambda x: x["method"]}, lambda _: "%", lambda _: "1"
    )
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        rf"{table.latex('accuracy-cora_ml-12_5')}\ref{{tab:accuracy-cora_ml-12_5}}\end{{document}}",
        "utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    for _ in range(2):
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert ended.returncode == 0, ended.stdout.decode(errors="replace")
    assert b"undefined" not in ended.stdout
