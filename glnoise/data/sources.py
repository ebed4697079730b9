# ruff: noqa: E501
"""Every dataset file: its place in a data folder, its address and its SHA-256."""

HOST = "https://raw.githubusercontent.com"

# Each folder comes from one commit of one repository.
_COMMITS = {
    "alignment": "neo4j/graph-data-science-client/aafe07f527a439ee4371601718a8aeffbda156f7",
    "feather": "benedekrozemberczki/FEATHER/045db7963fb367eb9aed6439ceea96320e8ac7cc",
    "gnn-benchmark": "shchur/gnn-benchmark/1e72912a0810cdf27ae54fd589a3b43358a2b161",
    "graphdata": "EdisonLeeeee/GraphData/f8022c26b917346f2a461ffec0ec5ae24b36de68",
    "heterophilous": "yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318",
    "musae": "benedekrozemberczki/MUSAE/5f901232957b6c9985d750aac48cda39a4b24285",
    "planetoid": "kimiyoung/planetoid/af6abf468a772cc055bec88c52e4d6f51b7c37e3",
    "tape": "XiaoxinHe/TAPE/26f1e43b6aa9de39a8f68ab79d1f2b607d8baf01",
    "wikics": "pmernyei/wiki-cs-dataset/f5207315d649377f936edb66d7d93f5342f01d81",
}

# A file's folder within its repository, where that is not `data`.
_REMOTE_FOLDERS = {
    "alignment": "src/graphdatascience/resources/cora",
    "feather/lastfm_asia_edges.csv": "new_node_level_dataset/edges",
    "feather/lastfm_asia_features.json": "new_node_level_dataset/features",
    "feather/lastfm_asia_target.csv": "new_node_level_dataset/target",
    "gnn-benchmark": "data/npz",
    "graphdata": "datasets",
    "musae/PTBR.json": "input/features",
    "musae/PTBR_edges.csv": "input/edges",
    "musae/PTBR_target.csv": "input/target",
    "tape": "gpt_preds",
    "wikics": "dataset",
}

# None where no checksum is known. No pickle is ever opened from such a file.
CHECKSUMS: dict[str, str | None] = {
    "alignment/cora_nodes.parquet.gzip": "c54c0625af98570287dcb25e9f29e0b229948352a8de1dbf202fa39f36bfe591",
    "feather/lastfm_asia_edges.csv": "548eacff61bff564ab5007831fa4a7a30e1a3956075ffd24e43310ed33555842",
    "feather/lastfm_asia_features.json": None,
    "feather/lastfm_asia_target.csv": "91f19215f6eca8321feec038bd32900cf13fd4f7e041a9976cf202807c72ac16",
    "gnn-benchmark/citeseer.npz": "280278b21b434c047922e8389518861416fb3ad39389c27865ff0e6bbb0aaab7",
    "gnn-benchmark/cora.npz": "068e22d90c3849b4057dfb05851741428992af058efcd4e7ebb4186f3d581de2",
    "gnn-benchmark/cora_full.npz": None,
    "graphdata/amazon_cs.npz": "a6942db609f196b53503d91b99a02ad8d052d5d9be8ef41db976fb65f66ed1f3",
    "graphdata/amazon_photo.npz": "bdb98b54cd3125bfa69b23ba0aae84fabcb770c6727175b8f6eb1d64f3be4b2b",
    "graphdata/blogcatalog.npz": "115be8c3396ae7db96c60df578c8c24ee46d2547ca62fa538ec9852c338df6c6",
    "graphdata/citeseer_full.npz": "403e8976b21eed58544dca956b6bd8b513779124c6f88da9538609b085ac8651",
    "graphdata/coauthor_cs.npz": "7b7b51bf270d341f1c4231834c58a526bb04db003fd76a6d2f51ad7d252005ed",
    "graphdata/coauthor_phy.npz": "1c930d99910763bc5f0c1aa90e8baa945f5ad6027663fe5332d0f08fde33cd7d",
    "graphdata/cora_ml.npz": "590d93689ec70aa0da17b3f1c6915dfd3c1b6306ad4f3286a2075599f7a85630",
    "graphdata/dblp.npz": "e1c460c864735b88158e230e715715b08a8f7bb7c94f7f6c3b5efc412558877d",
    "graphdata/flickr.npz": "8eebe3fa74d66818d1977af8e13f8697b9710a4485b43ef5cbea305ce2eabc6a",
    "heterophilous/actor.npz": "c350eef06b2c2a9bf8218be2b57cac6d4003d0922eb597a039e9123f75817816",
    "heterophilous/amazon_ratings.npz": None,
    "heterophilous/chameleon.npz": "4c640bd2877fc4f9f101531e2f977bc16445a54e09a5cb01178df608e552f3fd",
    "heterophilous/chameleon_filtered.npz": "bf46f07e1fb5249280447e5fe3100f3e82fc4b93ad1e13ffcfdec924b6ac0bb5",
    "heterophilous/cornell.npz": "684c54ba3daa13b0ba1f04a3d6dd1b1175c1ae9bdeb982851fd4ff96d3aac298",
    "heterophilous/minesweeper.npz": "e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3",
    "heterophilous/roman_empire.npz": None,
    "heterophilous/squirrel.npz": "d436e3b42c0546b105241c0ab0766097074e68e55f67b133eeb9b0162e55cbd9",
    "heterophilous/squirrel_filtered.npz": "f06370ffb3116c5de8b7a600005400b2293c025e0ce2f6916d8201a825505ac7",
    "heterophilous/texas.npz": "b164b99e6c3d43e4ab07488ec59bd8c815f90cbc1bd4cf425ce587d2b534d844",
    "heterophilous/tolokers.npz": "dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667",
    "heterophilous/wisconsin.npz": "2543c89838cfc75f737f7c4664cc1d097f8268602c20b2d1bd4f21407df9c074",
    "musae/PTBR.json": "5012dee29ca3ae57cbdb4f46279506e3b87ff79d8c43affcafd7576acb21f960",
    "musae/PTBR_edges.csv": "b72d93a3c8a82883771a2f3822fce229885fa0d40367fb105c0535fb36c773b9",
    "musae/PTBR_target.csv": "ecba7d1287e72ae7c3f42c922be475283288c0c67346245c72109690460444bd",
    "planetoid/ind.citeseer.allx": "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668",
    "planetoid/ind.citeseer.ally": "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95",
    "planetoid/ind.citeseer.graph": "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7",
    "planetoid/ind.citeseer.test.index": "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4",
    "planetoid/ind.citeseer.tx": "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21",
    "planetoid/ind.citeseer.ty": "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce",
    "planetoid/ind.citeseer.x": "d20de19150741e555de0ed037195630fc194114ebc7fd72ced62810148aa22f6",
    "planetoid/ind.citeseer.y": "8ba87e515d8e3ee3cf52f6d2c5b86aa73f11ecad825a808455209ec26cd54924",
    "planetoid/ind.cora.allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
    "planetoid/ind.cora.ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
    "planetoid/ind.cora.graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
    "planetoid/ind.cora.test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
    "planetoid/ind.cora.tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
    "planetoid/ind.cora.ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
    "planetoid/ind.cora.x": "23cfa55d91c6f624233f5eb7b6e3f141f1bd2b2ae39608a63cf5d084bb27baab",
    "planetoid/ind.cora.y": "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1",
    "planetoid/ind.pubmed.allx": "508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e",
    "planetoid/ind.pubmed.ally": "0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e",
    "planetoid/ind.pubmed.graph": "5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9",
    "planetoid/ind.pubmed.test.index": "b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5",
    "planetoid/ind.pubmed.tx": "4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d",
    "planetoid/ind.pubmed.ty": "ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd",
    "planetoid/ind.pubmed.x": "fbe9cb5c47200d1b7769a26e579be3b7130b556831f9d850e77c4c74f2599b33",
    "planetoid/ind.pubmed.y": "e6c807633307a07ed659249006536a147c7999c797f11a2560752990181b41b3",
    "tape/cora.csv": "25e630adc28842ba0e063aedd5aa9de85ac93e4ed748515cfa943c4381054947",
    "wikics/data.json": None,
}


def url(file: str) -> str:
    """Where a file of `CHECKSUMS` is downloaded from."""
    folder, name = file.split("/")
    remote_folder = _REMOTE_FOLDERS.get(file) or _REMOTE_FOLDERS.get(folder, "data")
    return f"{HOST}/{_COMMITS[folder]}/{remote_folder}/{name}"
