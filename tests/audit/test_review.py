"""The loop: sheets, verdicts, and what they teach."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

from glnoise import Classifier, audit, inputs
from glnoise.errors import UserError
from glnoise.estimator import classifier

NAMES = np.array(["=a", "NA", "01", ""], object)
IDS = np.array(["=1+1", "007", "08", "8", "123456789012345678", *map("n{}".format, range(5, 900))])


@pytest.fixture(scope="module")
def truth(workspace):
    return NAMES[workspace.dataset.labels]


@pytest.fixture(scope="module")
def auditor(workspace, auditor_of):
    """A source that errs by the features: it calls the half of class 0 with a high x₀ class 1."""
    dataset = workspace.dataset
    labels, x = dataset.labels, dataset.features[:, 0]
    given = np.where((labels == 0) & (x > np.median(x[labels == 0])), 1, labels)
    return auditor_of(
        dataclasses.replace(
            dataset, labels=given, ids=IDS.astype(object), class_names=(*NAMES[:3],)
        )
    )


def review(auditor, truth, batches):
    sheets = []
    for _ in range(batches):
        sheet = auditor.audit(sheets).review
        sheets.append(sheet.assign(verdict=truth[sheet.index]))
    return sheets


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_checks_teach_the_errors_that_follow_the_features(auditor, truth):
    sheets = review(auditor, truth, 3)
    found, asked = auditor.audit(sheets, costs=audit.Costs(1, 1)), pd.concat(sheets)
    assert asked.index.is_unique and not set(asked.index) & set(found.review.index)
    assert list(asked) == ["node", "given_label", "suggested_label", "chosen", "verdict"]
    assert set(asked["chosen"]) == {"suspect", "random"} and len(asked) == 150
    is_wrong = found.predictions["given_label"] != truth
    is_right = found.predictions["corrected_label"] == truth
    assert is_right[asked.index].all()
    assert (~is_right).sum() < is_wrong.drop(asked.index).sum() / 3
    assert (found.suspects.loc[asked.index, "score"] == is_wrong[asked.index]).all()
    assert found.noise_rate.low < is_wrong.mean() < found.noise_rate.high < 0.35
    assert found.corrected_accuracy.low <= is_right.mean() <= found.corrected_accuracy.high
    shares = pd.crosstab(truth, found.predictions["given_label"], normalize="index").stack()
    bounds = found.confusion.set_index(["true_label", "given_label"]).loc[shares.index]
    assert shares.between(bounds["low"], bounds["high"]).all() and bounds["low"]["=a", "NA"] > 0.1
    each = found.classes.set_index("given_label")
    means = is_wrong.groupby(found.predictions["given_label"]).mean()[each.index]
    assert means.between(each["low"], each["high"]).all()
    # The advice counts the errors that only the checks have shown.
    assert found.advice.errors > 2 * auditor.audit(costs=audit.Costs(1, 1)).advice.errors


def test_right_labels_stay_and_the_review_may_stop(auditor, truth, workspace):
    clean = auditor.on(workspace.dataset.labels)
    for batches in range(3):
        found = clean.audit(review(clean, truth, batches))
        assert (found.predictions["corrected_label"] == truth).all()
    assert found.outlook.can_stop and "You can stop" in str(found)
    assert not found.suspects["flagged"].any() and found.noise_rate.low == 0


def test_verdicts_that_were_not_drawn_bound_nothing_from_above(auditor, truth):
    found = auditor.audit(pd.DataFrame({"node": IDS[:60], "verdict": truth[:60]}))
    wrong = (found.predictions["given_label"] != truth)[:60].sum()
    assert found.noise_rate[1:] == (wrong / 900, 1) and found.corrected_accuracy is None
    everything = auditor.audit(pd.DataFrame({"node": IDS, "verdict": truth}))
    assert set(everything.noise_rate) == {(found.predictions["given_label"] != truth).mean()}
    assert everything.review.empty and "Every label has been checked" in str(everything)


def test_a_class_that_the_source_never_gives_is_learned(auditor, truth, workspace):
    labels = workspace.dataset.labels
    blind = auditor.on(np.where(labels == 2, 1, labels))
    corrected = blind.audit(review(blind, truth, 2)).predictions["corrected_label"]
    assert (corrected[labels == 2] == "01").mean() > 0.8


def test_labels_that_were_mended_since_count_as_they_were(auditor, truth, workspace):
    [sheet] = review(auditor, truth, 1)
    mended = auditor.dataset.labels.copy()
    mended[sheet.index] = workspace.dataset.labels[sheet.index]
    found = auditor.on(mended).audit(sheet)
    assert found.noise_rate == auditor.audit(sheet).noise_rate and "since changed" in str(found)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_that_went_through_a_spreadsheet(suffix, auditor, truth, tmp_path):
    auditor.audit(batch=900, out=tmp_path / "out")
    sheet = table(tmp_path / "out" / "review.csv")
    assert {"'=1+1", "007", "'08", "'8", "'123456789012345678"} < set(sheet["node"])
    nodes = pd.Index(IDS).get_indexer(sheet["node"].str.removeprefix("'"))
    typed = {"=a": " '=A", "NA": "na", "01": 1}
    sheet["verdict"] = [typed[truth[node]] if node < 40 else "" for node in nodes]
    sheet = sheet.replace("007", 7).rename(columns=str.title).sort_values("Chosen")
    if suffix == "xlsx":
        sheet.to_excel(file := tmp_path / "a.xlsx", index=False, startrow=2)
    else:
        text = "Checked by Zoë;;;;\n\n" + sheet.to_csv(sep=";", index=False) + ";;;;\n"
        (file := tmp_path / "a.csv").write_bytes(text.replace("\n", "\r\n").encode("cp1252"))
    found = auditor.audit(file).verdicts
    assert found["verdict"].tolist() == truth[:40].tolist() and "random" in set(found["chosen"])


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ([[("n5", "NA")], [("n6", ""), ("n5", "01")]], "row 2: .*'01', but 'NA' in Sheet 1, row 1"),
        ([[("n5", "NA"), ("m5", "NA")]], "row 2: 'm5' is no node"),
        ([[("n5", "ok")]], "'ok' in 'verdict' is no class. The classes are '=a'"),
        ([[("n5", "2")]], "is no class"),
    ],
)
def test_verdicts_that_cannot_be_taken(sheets, message, auditor):
    with pytest.raises(UserError, match=message):
        auditor.audit([pd.DataFrame(rows, columns=["node", "verdict"]) for rows in sheets])


def test_sheets_filled_in_within_the_folder_are_kept(auditor, truth, tmp_path):
    sheet, texts = tmp_path / "review.csv", []
    found = auditor.audit(out=tmp_path)
    for count in (50, 100):
        table(sheet).assign(verdict=truth[found.review.index]).to_csv(sheet, index=False)
        texts.append(sheet.read_bytes())
        with pytest.raises(UserError, match="name it in `verdicts`"):
            auditor.audit(out=tmp_path)
        found = auditor.audit(sheet, out=tmp_path)
        assert len(found.verdicts) == count and "is now" in str(found)
    assert [x.read_bytes() for x in sorted(tmp_path.glob("verdicts/*"))] == texts
    assert set(table(sheet)["verdict"]) == {""}
    assert len(auditor.audit(sheet).verdicts) == len(auditor.audit(tmp_path).verdicts) == 100
    with pytest.raises(UserError, match="verdicts on another graph"):
        audit.audit(inputs.from_matrices([(0, 1), (1, 2)], "aab"), out=tmp_path)


def test_a_folder_of_release_0_4_is_recognised(tmp_path):
    graph = inputs.from_matrices([(0, 1), (1, 2), (2, 3)], "aab ")
    for name in ("report.html", "suspects.csv", "tables/evidence.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"")
    empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    record = {"format": 1, "files": {"report.html": empty, "suspects.csv": empty}}
    (tmp_path / "audit.json").write_text(json.dumps(record))
    audit.audit(graph, out=tmp_path)
    assert (tmp_path / "earlier/tables/evidence.csv").exists()
    assert set(table(tmp_path / "review.csv")["chosen"]) == {"random"}


def test_sheets_that_would_mislead(auditor, truth, workspace, auditor_of, tmp_path):
    first, second = review(auditor, truth, 2)
    only_errors = first.assign(
        verdict=first["verdict"].mask(first["verdict"] == first["given_label"])
    )
    found = auditor.audit(only_errors)
    assert found.noise_rate.high == 1 and "only where the label is wrong" in " ".join(found.remarks)
    auditor.audit(first, out=tmp_path)
    assert "on 50 nodes that these lack" in auditor.audit(second, out=tmp_path).remarks[0]
    # Row numbers are no ids, even where the ids are numbers.
    nameless = pd.DataFrame({"paper": [40, 50], "verdict": [0, 1]})
    with pytest.raises(UserError, match="ids in a column named node"):
        auditor_of(workspace.dataset).audit(nameless)


def test_one_verdict_leaves_the_flags(case, auditor_of):
    auditor = auditor_of(case.workspace.dataset, labels=case.labels)
    before, after = (
        auditor.audit(x).suspects["flagged"].sum() for x in (None, {99: case.labels[99]})
    )
    assert after == before > 50


def test_a_classifier_learns_from_the_corrected_labels(auditor, truth, monkeypatch):
    monkeypatch.setattr(classifier, "audit", lambda *_, verdicts, **__: auditor.audit(verdicts))
    model, dataset = Classifier("sgc", {"epochs": 30}), auditor.dataset
    before = model.fit(dataset).score(dataset, truth)
    assert (
        model.fit(dataset, verdicts=review(auditor, truth, 2)).score(dataset, truth) > before + 0.05
    )
