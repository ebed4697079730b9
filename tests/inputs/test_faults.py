"""Files that are easily misread, and formats beside CSV."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse

from glnoise import inputs, runtime
from glnoise.errors import UserError

NODES = "id,label,x\n1,a,0.5\n2,b,1.5\n3,a,2.5\n4,b,3.5\n"
EDGES = "source,target\n1,2\n2,3\n"
X = [[0.5], [1.5], [2.5], [3.5]]


@pytest.fixture
def read(tmp_path):
    def read(files=(), **options):
        files = dict(files)
        for stem, text in {"nodes": NODES, "edges": EDGES}.items():
            if not any(name.startswith(stem) for name in files) and stem not in options:
                files[f"{stem}.csv"] = text
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return inputs.read(tmp_path, **options)

    return read


def dense(dataset):
    return scipy.sparse.csr_array(dataset.features).toarray().tolist()


def assert_is_the_usual_graph(dataset):
    assert dataset.labels.tolist() == [0, 1, 0, 1] and dense(dataset) == X
    assert np.argwhere(np.triu(dataset.adjacency.toarray())).tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    "mark", ["unknown", "Unlabeled", "?", "-", "-1", "NaN", "NULL", r"\N", "#N/A", "NA"]
)
def test_a_usual_mark_for_no_label_is_settled_by_the_user(read, mark):
    files = {"nodes.csv": f"{NODES}5,{mark},1\n"}
    with pytest.raises(UserError, match=r"may be a class.*`unlabelled`"):
        read(files)
    assert read(files, unlabelled=[mark]).labels.tolist() == [0, 1, 0, 1, -1]
    assert mark in read(files, unlabelled=[]).class_names


def test_minus_one_beside_one_other_value_is_a_class(read):
    nodes = NODES.replace(",a,", ",-1,").replace(",b,", ",1,")
    assert read({"nodes.csv": nodes}).class_names == ("-1", "1")


def test_an_earlier_prediction_is_no_feature():
    labels = np.array(list("abc"))[np.arange(90) % 3]
    nodes = pd.DataFrame({"label": labels, "x": np.arange(90) / 10})
    nodes["old"] = np.where(np.arange(90) < 30, "a", labels)
    dataset = inputs.from_tables(nodes, [(0, 1)])
    assert dataset.features.shape[1] == 1
    assert "another source of labels: 'old'" in "".join(dataset.notes)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"nodes.tsv": 'id\tlabel\tt\n1\ta\t"x\n2\tb\ty\n3\ta\tz"\n4\tb\tw\n'},
            "a quote opens here",
        ),
        ({"edges.tsv": "1\t4\t2\n2\t4\t3\n3\t4\t1\n"}, "three columns could be the ends"),
        ({"nodes.csv": "id,:LABEL,class\n1,P,a\n2,Q,b\n3,P,b\n"}, "could both be the label"),
        ({"nodes.csv": "Id,Label,class\n1,Ann,a\n2,Bo,b\n3,Cy,b\n"}, "could both be the label"),
        ({"nodes.csv": "id,label\n1,a|b\n2,b|a\n3,a\n"}, "a node has one class"),
        ({"features.json": '{"1": ' + "[" * 100_000 + "]" * 100_000 + "}"}, "a flat list"),
    ],
)
def test_what_is_ambiguous_is_named(read, files, message):
    with pytest.raises(UserError, match=message):
        read(files)


@pytest.mark.parametrize(
    "cell", ['"[np.float64({}), np.float64(0.25)]"', '"[{}\n 0.25]"', '"array([{}, 0.25])"']
)
def test_printed_arrays_are_vectors(read, cell):
    rows = [f"{n + 1},{'ab'[n % 2]},{cell.format(n + 0.5)}" for n in range(4)]
    assert dense(read({"nodes.csv": "\n".join(["id,label,v", *rows])})) == [[*x, 0.25] for x in X]


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "спам"), ("shift_jis", "迷惑")])
def test_a_named_encoding(read, encoding, name):
    dataset = read(
        {"nodes.csv": NODES.replace(",b,", f",{name},").encode(encoding)}, encoding=encoding
    )
    assert dataset.class_names == ("a", name) and f"read as {encoding}" in "".join(dataset.notes)


def test_columns_of_a_split_are_the_public_split(read):
    nodes = "id,label,x,split,train_mask\n1,a,.5,train,1\n2,b,1.5,train,1\n3,a,2.5,val,0\n"
    dataset = read({"nodes.csv": nodes + "4,b,3.5,test,0\n"})
    assert dense(dataset) == X and dataset.public_split.argmax(axis=0).tolist() == [0, 0, 1, 2]


BARE = "id,label\n1,a\n2,b\n3,a\n4,b\n"
ORDINARY = {
    "footer": {"nodes.csv": NODES + "(4 rows)\n"},
    "gzip": {"edges.csv.gz": gzip.compress(EDGES.encode())},
    "extra rows": {"nodes.csv": BARE, "features.csv": "id,x\n9,7\n2,1.5\n1,.5\n3,2.5\n4,3.5\n"},
    "bare features": {"nodes.csv": BARE, "features.csv": "1,0.5\n2,1.5\n3,2.5\n4,3.5\n"},
    "no header": {"nodes.txt": "1\t0.5\ta\n2\t1.5\tb\n3\t2.5\ta\n4\t3.5\tb\n"},
}


@pytest.mark.parametrize("files", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_files(read, files):
    assert_is_the_usual_graph(read(files))


def test_a_very_long_cell(read):
    nodes = f"id,label,text\n1,a,{'word ' * 100_000}\n2,b,word more\n3,a,more words\n"
    assert read({"nodes.csv": nodes}).num_nodes == 3


def test_matrix_market(read, tmp_path):
    scipy.io.mmwrite(tmp_path / "g.mtx", scipy.sparse.coo_array(([1, 1], ([0, 1], [1, 2])), (4, 4)))
    assert_is_the_usual_graph(read(edges=tmp_path / "g.mtx"))


def test_the_raw_files_of_ogb(tmp_path):
    files = {"edge": "0,1\n1,2\n", "node-label": "0\n1\n0\n1\n", "node-feat": ".5\n1.5\n2.5\n3.5\n"}
    for stem, text in files.items():
        (tmp_path / f"{stem}.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert_is_the_usual_graph(inputs.read(tmp_path))


@pytest.fixture
def frame():
    return pd.DataFrame({"id": [1, 2, 3, 4], "label": list("abab"), "x": np.ravel(X)})


def test_a_workbook_with_a_title(read, frame, tmp_path):
    with pd.ExcelWriter(tmp_path / "people.xlsx") as book:
        frame.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "Our customers"
    assert_is_the_usual_graph(read(nodes=tmp_path / "people.xlsx"))


@pytest.mark.parametrize("kind", ["graphml", "gexf", "gml"])
def test_graph_files(kind, tmp_path):
    graph = nx.Graph()
    graph.add_nodes_from((f"n{n}", {"kind": "ab"[n % 2], "x": n + 0.5}) for n in range(4))
    graph.add_weighted_edges_from([("n0", "n1", 1.0), ("n1", "n2", 3.0)])
    getattr(nx, f"write_{kind}")(graph, tmp_path / f"g.{kind}")
    dataset = inputs.read(tmp_path / f"g.{kind}", label_column="kind")
    assert_is_the_usual_graph(dataset)
    assert dataset.records.weights.tolist() == [1, 3]


def test_parquet_in_parts_by_a_label_with_nulls(read, frame, tmp_path):
    frame.loc[3, "label"] = None
    frame.to_parquet(tmp_path / "parts.parquet", partition_cols=["label"])
    dataset = read(nodes=tmp_path / "parts.parquet")
    assert dict(zip(dataset.ids, dataset.labels, strict=True)) == {"1": 0, "2": 1, "3": 0, "4": -1}


def test_vectors_as_spark_writes_them(read, frame, tmp_path):
    vectors = [{"type": 1, "size": None, "indices": None, "values": [*x, 0.25]} for x in X[:3]]
    vectors.append({"type": 0, "size": 2, "indices": [0], "values": X[3]})
    table = pa.table({"id": frame["id"], "label": frame["label"], "v": vectors})
    pyarrow.parquet.write_table(table, tmp_path / "spark.parquet")
    expected = [[0.5, 0.25], [1.5, 0.25], [2.5, 0.25], [3.5, 0]]
    assert dense(read(nodes=tmp_path / "spark.parquet")) == expected


def test_an_archive_that_unpacks_beyond_the_memory_is_refused(tmp_path, monkeypatch):
    zeros = np.zeros((2000, 2000), np.int8)
    np.savez_compressed(tmp_path / "g.npz", edges=[[0, 1]], node_labels=[0, 1], node_features=zeros)
    monkeypatch.setattr(runtime, "free_host_memory", lambda: 20e6)
    with pytest.raises(UserError, match="needs about"):
        inputs.read(tmp_path / "g.npz")


def test_edges_keep_their_direction_weights_and_numbers(read):
    edges = "source,target,weight,day,kind\n1,2,1,2020-01-02,x\n2,1,2,2020-01-03,y\n3,2,9,,x\n"
    dataset = read({"edges.csv": edges})
    records = dataset.records
    assert records.is_directed and records.names == ("weight", "day")
    assert records.matrix(4).toarray()[:2].tolist() == [[0, 2, 0, 0], [1, 0, 9, 0]]
    assert dataset.weighted.toarray()[1].tolist() == [0.5, 0, 1.5, 0]
    assert not read({"edges.csv": edges}, directed=False).records.is_directed
