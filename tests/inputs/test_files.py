import dataclasses
import io
import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats

from glnoise import inputs
from glnoise.data.download import data_folder
from glnoise.errors import UserError

NODES = """id,label,score,city,tags
007,NA,0.5,Oslo,a|b
7,EU,1.25,Köln,b|c
=1+1,,-3.5,Oslo,a
<b>,EU,2,Köln,
"""
EDGES = "source,target,weight\n007,7,0.5\n7,=1+1,2\n7,007,1\n<b>,<b>,1\n<b>,007,0\n"
BARE_EDGES = EDGES.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def read(nodes=NODES, edges=EDGES, encoding="utf-8", **options):
        (tmp_path / "Nodes.CSV").write_bytes(nodes.encode(encoding))
        (tmp_path / "edges.csv").write_bytes(edges.encode(encoding))
        return inputs.read(tmp_path, **options)

    return read


def dense(dataset):
    return scipy.sparse.csr_array(dataset.features).toarray()


def content(dataset):
    return dataset.checksum, dataset.ids.tolist(), dataset.class_names


def test_a_clean_folder(read):
    dataset = read()
    assert dataset.ids.tolist() == ["007", "7", "=1+1", "<b>"]
    assert dataset.class_names == ("EU", "NA") and dataset.labels.tolist() == [1, 0, -1, 0]
    # The score, Köln and Oslo, and the tags a and b. One node alone has c.
    expected = [[0.5, 0, 1, 1, 1], [1.25, 1, 0, 0, 1], [-3.5, 0, 1, 1, 0], [2, 1, 0, 0, 0]]
    np.testing.assert_array_equal(dense(dataset), expected)
    assert np.argwhere(np.triu(dataset.adjacency.toarray())).tolist() == [[0, 1], [1, 2]]
    notes = "\n".join(dataset.notes)
    for fact in ["reverse: 1", "Self-loops dropped: 1", "zero dropped: 1", "as lists: 'tags'"]:
        assert fact in notes


def upper_header(text):
    header, _, body = text.partition("\n")
    return f"{header.upper()}\n{body}"


SAVINGS = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "mark": lambda text: "\ufeff" + text,
    "windows": lambda text: text.replace("\n", "\r\n"),
    "mac": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n  \n"),
    "title": lambda text: "My graph\n\n" + text,
    "padded title": lambda text: "My graph,,\n,,\n" + text,
    "title with a comma": lambda text: "Exported by me, today\n" + text,
    "title and semicolons": lambda text: "Export, May\n" + SAVINGS["semicolons"](text),
    "title with a name": lambda text: '"Node" data,labels\n' + text,
    "separator line": lambda text: "sep=,\n" + text,
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: "".join(f'"{x}"\n'.replace(",", '","') for x in text.splitlines()),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
}


@pytest.mark.parametrize("edges", [EDGES, BARE_EDGES], ids=["header", "bare"])
@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_files_as_people_save_them(read, save, edges):
    assert content(read(save(NODES), save(edges))) == content(read())


@pytest.mark.parametrize(
    "changes",
    [
        {"encoding": "utf-16"},
        {"encoding": "cp1252"},
        {"nodes": upper_header(NODES), "edges": upper_header(EDGES)},
        {
            "nodes": NODES.replace("id,label", "Who,Kind"),
            "id_column": "who",
            "label_column": "KIND",
        },
        {"nodes": NODES.replace("id,", ",").replace("Oslo,a\n", "OSLO,a\n")},
        {"edges": "Who knows whom\nleft,right\n007,7\n=1+1,7\n"},
        {"edges": "# Nodes: 4\n# From To\n007 7\n=1+1   7\n"},
        {"edges": ",weight,a,b\n0,1,007,7\n1,1,=1+1,7\n2,1,<B>,<b>\n"},
    ],
)
def test_other_names_and_encodings(read, changes):
    dataset, clean = read(**changes), read()
    assert (dataset.adjacency != clean.adjacency).nnz == 0
    assert (dense(dataset) == dense(clean)).all() and content(dataset)[1:] == content(clean)[1:]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": EDGES + "\n7,8,1\n"}, r"edges.csv, row 8: the node '8' is not in"),
        ({"edges": "8,9\n7,007\n"}, "row 1: the node '8'"),
        ({"edges": "007,7\n7\n"}, "row 2: the node ''"),
        ({"nodes": NODES + "7,EU,1,Oslo,a\n"}, "row 6: the id '7' is also in row 3"),
        ({"nodes": NODES + ",EU,1,Oslo,a\n"}, "row 6: the id .* is empty"),
        ({"nodes": NODES + "8,EU,1,5,Oslo,a\n"}, "row 6: cell 6 has no column name"),
        ({"nodes": NODES + "Total,,0.25,,\n"}, "row 6: .* totals"),
        ({"nodes": NODES + "8,eu,1,Oslo,a\n"}, r"'EU' \(row 3\) and 'eu' \(row 6\)"),
        ({"nodes": NODES + '8,"EU,1,Oslo,a\n'}, "row 6: a quote is not closed"),
        ({"nodes": NODES.replace("1.25", "about 1")}, "row 3: 'score' holds 'about 1'"),
        ({"nodes": NODES.replace("1.25", "inf")}, "row 3: 'score' is infinite"),
        ({"nodes": 'id,y,x\n007,a,"1,234"\n7,b,2\n=1+1,,3\n<b>,,4'}, "fraction or thousands"),
        ({"nodes": NODES.replace("label", "kind")}, "`label_column` to one of: 'kind'"),
        ({"nodes": NODES.replace("NA", "EU")}, "from 2 to 1,000 classes, not 1"),
        ({"nodes": NODES.replace("tags", "city")}, "two columns named 'city'"),
        ({"nodes": "id,label\n"}, "no rows"),
        ({"nodes": ""}, "is empty"),
        ({"edges": "007,7,7,<b>\n7,<b>,007,007\n"}, "ids beyond its second column"),
        ({"nodes": NODES.replace("1.25", "3 kg")}, "row 3: 'score' holds '3 kg'"),
        ({"nodes": NODES.replace(",NA,", ",1,").replace("7,EU", "7,1.0")}, "in their spelling"),
        (
            {"nodes": 'id,y,v\n007,a,"[0.5, 1.5]"\n7,b,[0.5]\n=1+1,,[1.5 2]\n<b>,,[.1 .2]'},
            "row 3: 'v'",
        ),
        ({"id_column": "who"}, "no column 'who'"),
        ({"features": "absent.csv"}, "Cannot read absent.csv"),
    ],
)
def test_a_fault_is_named(read, changes, message):
    with pytest.raises(UserError, match=message):
        read(**changes)


def test_columns_that_would_give_the_label_away_or_say_nothing_are_left_out(read):
    rows = [f"{n},{'ab'[n % 2]},{n % 2},{n + 90},who{n},2020-01-1{n},x,{n * 1e6}" for n in range(8)]
    nodes = "\n".join(["id,label,code,user_id,nick,joined,same,views", *rows])
    dataset = read(nodes, "0,1\n")
    # The day of joining and the views both rise evenly.
    np.testing.assert_allclose(dense(dataset).T, [scipy.stats.zscore(range(8))] * 2, rtol=1e-6)
    assert "the label, or nearly: 'code'" in "".join(dataset.notes)


def test_a_copy_of_the_label_stays_out_once_a_label_is_corrected():
    old = np.arange(150) % 3
    nodes = pd.DataFrame({"label": np.r_[1, old[1:]], "old": old, "is_two": old == 2})
    nodes["weak"] = np.where(np.arange(150) < 40, 0, old)
    assert inputs.from_tables(nodes, [(0, 1)]).features.shape[1] == 1


def test_a_column_of_ids_comes_before_the_row_numbers(read):
    nodes = pd.DataFrame({"paper_id": [2, 1, 0], "label": list("aab")})
    for dataset in (inputs.from_tables(nodes, [(2, 1)]), read(nodes.to_csv(), ",0,1\n0,2.0,1\n")):
        assert dataset.ids.tolist() == ["2", "1", "0"] and dataset.adjacency[0, 1] == 1


def test_an_edge_is_not_taken_for_a_header(read):
    assert read("id,label\na,x\nb,y\nu,x\nv,y\n", "a,b\nu,v\nb,u\n").num_edges == 3


def test_numbers_with_gaps_and_thousands(read):
    nodes = "id;label;x;y\n1;a;1.000,5;1,5\n2;b;n/a;\n3;a;−1\u00a0000,5;2,5\n"
    expected = [[1, 0, 1.5, 0], [0, 1, 2, 1], [-1, 0, 2.5, 0]]
    np.testing.assert_allclose(dense(read(nodes, "1;2\n")), expected, atol=1e-6)


def test_points_in_class_names_do_not_hide_decimal_commas(read):
    dataset = read("id;label;x\n1;1.1;0,5\n2;1.2;2,25\n3;1.1;1,5\n", "1;2\n")
    assert dense(dataset).ravel().tolist() == [0.5, 2.25, 1.5]


def test_feature_files_agree(read, tmp_path):
    nodes = "id,label\n007,NA\n7,EU\n=1+1,\n<b>,EU\n"
    assert (dense(read(nodes)) == np.eye(4)).all()
    matrix = np.array([[1, 1], [0, 1], [1, 0], [0, 0]])
    np.save(tmp_path / "x.npy", matrix)
    scipy.sparse.save_npz(tmp_path / "x.npz", scipy.sparse.csr_array(matrix))
    (tmp_path / "x.json").write_text(json.dumps({"7": [8], "=1+1": [5], "007": [5, 8, 5]}))
    (tmp_path / "x.tsv").write_text("node\tp\tq\n<b>\t0\t0\n7\t0\t1\n007\t1\t1\n=1+1\t1\t0\n")
    for suffix in ("npy", "npz", "json", "tsv"):
        assert (dense(read(nodes, features=tmp_path / f"x.{suffix}")) == matrix).all()


def test_parquet_and_dataframes_match_csv(read, tmp_path):
    texts = {"dtype": {"id": str, "source": str, "target": str}, "keep_default_na": False}
    nodes, edges = (pd.read_csv(io.StringIO(text), **texts) for text in (NODES, EDGES))
    nodes["tags"] = [["a", "b"], ["b", "c"], ["a"], []]
    nodes.to_parquet(tmp_path / "n.parquet")
    edges.to_parquet(tmp_path / "e.parquet")
    expected = content(read())
    stored = inputs.read(nodes=tmp_path / "n.parquet", edges=tmp_path / "e.parquet")
    assert content(stored) == expected
    for table in (nodes, nodes.set_index("id"), nodes.set_index("id").rename_axis(None)):
        assert content(inputs.from_tables(table, edges)) == expected


def test_a_folder_named_like_a_published_graph_is_not_taken_for_it(read, tmp_path, monkeypatch):
    read()
    (tmp_path / "csbm").mkdir()
    for file in list(tmp_path.glob("*.*")):
        file.rename(tmp_path / "csbm" / file.name)
    monkeypatch.chdir(tmp_path)
    assert inputs.load("./csbm").name == "own_csbm" and inputs.load("csbm").num_nodes == 2200


@pytest.mark.parametrize(
    ("name", "file"),
    [("texas", "heterophilous/texas.npz"), ("cora_gnn_benchmark", "gnn-benchmark/cora.npz")],
)
def test_both_npz_layouts(real_graph, name, file):
    own = inputs.read(data_folder() / file)
    assert real_graph(name).checksum == dataclasses.replace(own, records=None).checksum


def test_a_pickle_is_never_opened(tmp_path):
    np.savez(tmp_path / "g.npz", edges=[[0, 1]], node_labels=np.array([{}, {}], object))
    with pytest.raises(UserError, match="allow_pickle"):
        inputs.read(tmp_path / "g.npz")


def test_twitch_as_it_is_published(real_graph):
    known, folder = real_graph("twitch_pt"), data_folder() / "musae"
    with pytest.raises(UserError, match="'new_id' has them all: try it as `id_column`"):
        inputs.read(folder, label_column="mature")
    own = inputs.read(folder, id_column="new_id", label_column="mature")
    order = own.ids.astype(int)
    assert (own.labels == known.labels[order]).all()
    assert (own.adjacency != known.adjacency[order][:, order]).nnz == 0
    # Besides the shared feature ids: days, views, and two columns for partner.
    assert own.features.shape[1] == (known.features.sum(axis=0) > 1).sum() + 4
